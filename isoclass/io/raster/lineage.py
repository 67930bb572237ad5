"""Where a class image came from, as its tags record it. Maps made from it inherit this."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass

from isoclass.io.raster.formats import COMMAND_TAG
from isoclass.legend.labels import Label
from isoclass.stats.fingerprints import by_class_number

NOT_CLUSTERERS = ("mindist", "parallelepiped", "maxlik", "recode", "majority", "grow")
KIND_TAG = "ISOCLASS_KIND"
LIST_TAGS = {  # by the field of Lineage
    "training": "ISOCLASS_TRAINING",
    "products": "ISOCLASS_PRODUCT",
    "dates": "ISOCLASS_DATE",
    "fingerprints": "ISOCLASS_FINGERPRINTS",
    "composite": "ISOCLASS_COMPOSITE",
}
DIGESTED_BYTES = 16 << 20
DIGEST_LENGTH = 16  # hexadecimal digits


@dataclass(frozen=True)
class Lineage:
    """What went into a class image."""

    is_clusters: bool = False  # its numbers mean nothing outside it
    training: tuple[str, ...] = ()  # digests of the files of sites that made its classes
    products: tuple[str, ...] = ()
    dates: tuple[str, ...] = ()
    fingerprints: tuple[str, ...] = ()  # of the signatures that gave its classes
    composite: tuple[str, ...] = ()  # the rule by which its scenes were merged, and their dates

    @classmethod
    def of(cls, tags: Mapping[str, str]) -> "Lineage":
        """Return the lineage that an image's tags record."""
        if tags.get(KIND_TAG):
            is_clusters = tags[KIND_TAG] == "clusters"
        else:  # An older image tells only its command.
            _program, _, command = tags.get(COMMAND_TAG, "").partition(" ")
            is_clusters = bool(command) and command not in NOT_CLUSTERERS
        lists = {field: tuple(tags.get(tag, "").split()) for field, tag in LIST_TAGS.items()}
        return cls(is_clusters, **lists)

    @property
    def cluster_fingerprints(self) -> dict[Label, str]:
        """The fingerprint of each cluster, by its number. It is empty unless the image holds clusters.

        A table of names keeps these, to show which clusters it was written for.
        """
        if not self.is_clusters:
            return {}
        return by_class_number(self.fingerprints)

    def tags(self) -> dict[str, str]:
        """Return the tags that record this lineage."""
        tags = {}
        for field, tag in LIST_TAGS.items():
            words = getattr(self, field)
            if words:
                tags[tag] = " ".join(words)
        return tags

    def map_tags(self) -> dict[str, str]:
        """Return the tags that record this lineage and the kind of a class image."""
        kind = "classes"
        if self.is_clusters:
            kind = "clusters"
        return self.tags() | {KIND_TAG: kind}


def digest_of_sites(path: str, layer: str | None) -> tuple[str, ...]:
    """Return a tuple of one digest that identifies a file of sites and its layer, whatever the file is called.

    The tuple is empty if the path is not a local file.
    """
    if not os.path.isfile(path):
        return ()
    with open(path, "rb") as file:
        digest = hashlib.sha256(file.read(DIGESTED_BYTES))
    layer_name = (layer or "").casefold()
    digest.update(f"{os.path.getsize(path)} {layer_name}".encode())
    return (digest.hexdigest()[:DIGEST_LENGTH],)
