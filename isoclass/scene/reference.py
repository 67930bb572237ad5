"""Count how the classes of a map meet those of reference sites."""

from functools import partial
from typing import NamedTuple

import numpy as np

from isoclass.errors import FileError
from isoclass.io.raster.window import Window
from isoclass.kernels.counts import count_pairs
from isoclass.limits import NODATA
from isoclass.runtime import journal
from isoclass.scene.class_map import ClassMap
from isoclass.scene.patches import Sites
from isoclass.scene.scene import Scene
from isoclass.stats.legend import Label, check_class_count, sorted_labels
from isoclass.stats.moments import merge_into


def cross_tabulate(class_map: ClassMap, sites: Sites) -> dict[Label, np.ndarray]:
    """For each reference label, in sorted order, its 256 counts by the map's ids."""
    counts: dict[Label, np.ndarray] = {}
    contested = 0
    for part, left_out in class_map.scene.map(partial(_count_block, class_map, sites), "Comparing"):
        merge_into(counts, part)
        contested += left_out
        check_class_count(len(counts), sites.path)
    if not any(each[:NODATA].any() or label in class_map.nodata for label, each in counts.items()):
        raise FileError(
            f"{sites.path} labels no valid pixel of {class_map.path}; check the sites, `mask` and the window"
        )
    if contested:
        journal.warn(f"{sites.path}: {contested} pixels lie in sites of two classes, and are left out")
    return {label: counts[label] for label in sorted_labels(counts)}


class StratifiedPoints(NamedTuple):
    """The labelled points of a file from `sample`. Those off the map have the id of nodata."""

    labels: list[Label]
    ids: np.ndarray
    strata: np.ndarray
    areas: np.ndarray  # of the strata


def stratified_points(class_map: ClassMap, sites: Sites) -> StratifiedPoints | None:
    if not sites.has_features or sites.has_polygons:
        return None
    from isoclass.scene.vector_sites import VectorSites

    if not isinstance(sites, VectorSites) or not sites.strata:
        return None
    shapes = sites.shapes
    ids = np.full(len(shapes.codes), NODATA, np.uint8)
    for window in class_map.windows():
        at, features = shapes.points_in(window)
        if len(at):
            ids[features] = class_map.ids(window).take(at)
    labelled = np.flatnonzero(shapes.codes)
    labels = [sites.labels[code] for code in shapes.codes[labelled].tolist()]
    return StratifiedPoints(labels, ids[labelled], sites.strata.of_features[labelled], sites.strata.areas)


def _count_block(
    class_map: ClassMap, sites: Sites, scene: Scene, window: Window
) -> tuple[dict[Label, np.ndarray], int]:
    patch = sites.read(window, every_point=True)
    if patch is None:
        return {}, 0
    pairs = count_pairs(class_map.ids(window).take(patch.at), patch.codes)[..., 0]
    return {label: pairs[:, code].astype(np.int64) for code, label in patch.labels.items()}, patch.contested
