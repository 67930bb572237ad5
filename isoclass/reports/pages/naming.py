"""The data of the page on which clusters are named."""

import base64
import zlib
from typing import Any

import numpy as np

from isoclass.legend.classes import MapClass
from isoclass.legend.colours import colour_text
from isoclass.legend.covers import NEGATIONS, vocabularies
from isoclass.legend.labels import name_key
from isoclass.limits import MAX_CLASSES
from isoclass.maps.class_map import ClassMap
from isoclass.reports.pages.document import workbench
from isoclass.reports.pages.encoding import jpeg_address, rounded
from isoclass.reports.pages.handover import handover, map_words, safe_stem, storage_key
from isoclass.reports.pictures.subject import Subject, View
from isoclass.stats.signatures import Signature

SCRIPTS = ("colours", "classes", "table", "viewer", "places", "gestures", "name-field", "lists", "page")
NEAREST_COUNT = 4  # A cluster is shown with this many of the most similar ones.
JPEG_QUALITY = 85
QUICK_COMPRESSION = 3


def naming_workbench(subject: Subject, view: View) -> str:
    """Return the part of a page that has the zoomable map, and the lists in which its clusters are named."""
    class_map = subject.class_map
    if np.isnan(class_map.areas.hectares).any():
        unit = "pixels"
        areas = class_map.areas.pixels.astype(float)
    else:
        unit = "ha"
        areas = class_map.areas.hectares
    renderings = []
    for title, rgba in view.composites.items():
        renderings.append({"title": title, "address": jpeg_address(rgba[..., :3], JPEG_QUALITY)})

    named_map = f"{safe_stem(subject.map_name)}.named.tif"
    command = ["recode", *map_words(class_map.request), named_map, "--table"]
    clustering = (class_map.classes, class_map.areas.pixels.tolist(), class_map.lineage.fingerprints)
    height, width = view.ids.shape
    data = {
        "storageKey": storage_key("names", clustering),
        "handover": handover(subject.map_name, "names", command),
        "unit": unit,
        "bands": subject.band_titles,
        "clusters": _clusters(subject, areas),
        "vocabularies": _vocabularies(),
        "negations": NEGATIONS,
        "height": height,
        "width": width,
        "ids": base64.b64encode(zlib.compress(view.ids.tobytes(), QUICK_COMPRESSION)).decode(),
        "renderings": renderings,
    }
    return workbench("naming", SCRIPTS, data)


def _clusters(subject: Subject, areas: np.ndarray) -> list[dict[str, Any]]:
    """Describe each class of the map. One that has a signature gets its spectrum and its nearest neighbours too."""
    class_map = subject.class_map
    fingerprints = class_map.lineage.cluster_fingerprints
    clusters: dict[int, dict[str, Any]] = {}
    for map_class in class_map.classes:
        clusters[map_class.id] = {
            "id": map_class.id,
            "code": class_map.codes[map_class.id],
            "fingerprint": fingerprints.get(map_class.id),
            "colour": colour_text(map_class.colour),
            "area": areas[map_class.id],
            "nearest": [],
            **_as_named(map_class, class_map),
        }
    if subject.signatures:
        members = [member for member in subject.signatures.members if member.map_class in class_map.classes]
        for member in members:
            cluster = clusters[member.map_class.id]
            cluster["nearest"] = _nearest_ids(member, members)
            cluster["spectrum"] = rounded(member.mean)
    return list(clusters.values())


def _as_named(map_class: MapClass, class_map: ClassMap) -> dict[str, Any]:
    """Return the name that the map gives a class, with the number and the label that the class is to keep.

    A name that is only a number is none. A code that no class image can hold is kept as the label instead.
    """
    if not name_key(map_class.name):
        return {"name": ""}
    named: dict[str, Any] = {"name": map_class.name}
    code = class_map.codes[map_class.id]
    if code in range(1, MAX_CLASSES + 1):
        named["number"] = code
    if isinstance(map_class.label, int) and map_class.label != named.get("number"):
        named["label"] = map_class.label
    return named


def _nearest_ids(member: Signature, members: list[Signature]) -> list[int]:
    """Return the ids of the other classes whose means lie nearest to this one's, the nearest first."""
    others = [other for other in members if other is not member]
    if not others:
        return []
    offsets = np.array([other.mean for other in others]) - member.mean
    order = np.argsort((offsets**2).sum(axis=1), kind="stable")
    return [others[index].map_class.id for index in order[:NEAREST_COUNT]]


def _vocabularies() -> list[dict[str, list[str]]]:
    """Return the usual shades that each word calls for, as text."""
    as_text = []
    for shades_by_word in vocabularies():
        as_text.append({word: list(map(colour_text, shades)) for word, shades in shades_by_word.items()})
    return as_text
