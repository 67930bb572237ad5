"""Count how the classes of a map meet those of reference sites."""

from functools import partial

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


def _count_block(
    class_map: ClassMap, sites: Sites, scene: Scene, window: Window
) -> tuple[dict[Label, np.ndarray], int]:
    patch = sites.read(window, every_point=True)
    if patch is None:
        return {}, 0
    pairs = count_pairs(class_map.ids(window), patch.at, patch.codes)
    return {label: pairs[:, code].copy() for code, label in patch.labels.items()}, patch.contested
