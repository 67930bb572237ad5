"""Signatures from the pixels under training sites."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from isoclass.errors import FileError, NoValidPixel
from isoclass.imagery.source import Source
from isoclass.legend.classes import MapClass, choose_class
from isoclass.legend.labels import Label
from isoclass.runtime import journal, system
from isoclass.sites.gathering import Gathered, gather
from isoclass.sites.patches import Sites
from isoclass.stats.signatures import Signature, Signatures, as_weights

ADVISED_PIXELS_PER_BAND = 10


class ClassAccount(NamedTuple):
    """What became of one class's sites. A label raster has pixels, but no sites to count."""

    id: int
    name: str
    sites_used: int | None
    sites_lost: int | None
    pixels_used: int
    pixels_lost: int


class TrainingAccount(NamedTuple):
    """What became of the training sites."""

    classes: list[ClassAccount]
    pixels_lost: dict[str, int]  # by cause


class Training(NamedTuple):
    """The signatures that sites give, and what else was learnt on the way."""

    signatures: Signatures
    members: dict[Label, int]  # each label's place among the signatures
    account: TrainingAccount


def train(source: Source, sites: Sites, exclude: Sequence[str] = (), keep: bool = False, advised: int = 0) -> Training:
    """Compute each class's statistics from its valid pixels.

    `keep` caches the decoded tiles for a later pass. A class with fewer than `advised` pixels gets a warning; by
    default that is ADVISED_PIXELS_PER_BAND for each band.
    """
    gathered = gather(source, sites, keep)
    classes = without_excluded(sites.classes(gathered.seen, source.resources), exclude, sites.path)
    _refuse_lost_classes(gathered, classes, source, sites.path)
    _warn_of_losses(gathered, classes, source, sites.path)
    counts = {map_class: gathered.used(label) for label, map_class in classes.items()}
    check_sizes(counts, source, sites.path, advised=advised)

    members = []
    for label, map_class in classes.items():
        members.append(Signature.of(map_class, gathered.moments[label]))
    signatures = Signatures(source.bands, (), as_weights(source.gains), sites.digest)
    signatures = signatures.with_members(members)
    places = {label: signatures.classes.index(map_class) for label, map_class in classes.items()}
    return Training(signatures, places, _account(gathered, classes, sites))


def without_excluded(classes: dict[Label, MapClass], exclude: Sequence[str], path: str) -> dict[Label, MapClass]:
    """Leave out the classes that the user named."""
    all_classes = list(classes.values())
    excluded = {choose_class(all_classes, typed, path) for typed in exclude}
    return {label: map_class for label, map_class in classes.items() if map_class not in excluded}


def check_sizes(counts: Mapping[MapClass, int], source: Source, path: str, remedy: str = "", advised: int = 0) -> None:
    """Refuse a class that has no pixel, and warn of one that has few."""
    if not any(counts.values()):
        raise FileError(f"{path} labels no valid pixel of {source.name}; check the sites, `mask` and `exclude`")
    empty = [map_class for map_class, count in counts.items() if not count]
    if empty:
        raise FileError(
            f"{path}: no valid pixel of {source.name} lies in {_listed(empty)}; "
            f"draw other sites, or go without by {_excluding(empty)}"
        )
    advised = advised or ADVISED_PIXELS_PER_BAND * len(source.bands)
    small = [f"{map_class} has {count}" for map_class, count in counts.items() if count < advised]
    if small:
        journal.warn(f"{path}: {advised} training pixels a class are advised, but {', '.join(small)}{remedy}")


def _excluding(classes: Sequence[MapClass]) -> str:
    """Return the parameters that would leave these classes out."""
    names = [map_class.name or str(map_class.id) for map_class in classes]
    return " ".join(f"`exclude={system.quoted(name)}`" for name in names)


def _listed(classes: Sequence[MapClass]) -> str:
    return ", ".join(str(map_class) for map_class in classes)


def _refuse_lost_classes(gathered: Gathered, classes: Mapping[Label, MapClass], source: Source, path: str) -> None:
    """Refuse classes that have lost all their pixels. Name the cause, so that sound sites are not blamed."""
    labels = [label for label in classes if gathered.lost[label] and not gathered.used(label)]
    if not labels:
        return
    lost_classes = [classes[label] for label in labels]
    cause = gathered.cause_of_loss(labels, source)
    remedy = "go without that, or draw sites elsewhere"
    a_class_is_left = any(gathered.used(label) for label in classes)
    if a_class_is_left:
        remedy += f", or leave the class out by {_excluding(lost_classes)}"
    raise NoValidPixel(
        f"{path}: no valid pixel of {source.name} lies in {_listed(lost_classes)}, because of {cause}; {remedy}"
    )


def _warn_of_losses(gathered: Gathered, classes: Mapping[Label, MapClass], source: Source, path: str) -> None:
    """Warn of classes that have lost most of their pixels, and name the cause."""
    labels = [label for label in classes if gathered.is_mostly_lost(label)]
    if not labels:
        return
    thinned_classes = [classes[label] for label in labels]
    cause = gathered.cause_of_loss(labels, source)
    journal.warn(
        f"{path}: most pixels of {_listed(thinned_classes)} are lost to {cause}; "
        "check that the rest are typical, or draw more sites"
    )


def _account(gathered: Gathered, classes: Mapping[Label, MapClass], sites: Sites) -> TrainingAccount:
    """Count for each class the sites and the pixels that were used, and those that were lost."""
    all_sites = sites.count_features(None)
    used_sites = {}
    if gathered.features:
        used_sites = sites.count_features(np.concatenate(gathered.features))

    rows = []
    for label, map_class in classes.items():
        sites_used = None
        sites_lost = None
        if sites.has_features:
            sites_used = used_sites[label]
            sites_lost = all_sites[label] - sites_used
        row = ClassAccount(
            id=map_class.id,
            name=map_class.name,
            sites_used=sites_used,
            sites_lost=sites_lost,
            pixels_used=gathered.used(label),
            pixels_lost=gathered.lost[label],
        )
        rows.append(row)
    rows.sort(key=attrgetter("id"))
    causes = {cause: count for cause, count in gathered.causes.items() if count > 0}
    return TrainingAccount(rows, causes)
