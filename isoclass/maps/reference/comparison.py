"""Count how the classes of a map meet those of reference sites."""

from functools import partial

import numpy as np

from isoclass.errors import FileError
from isoclass.io.raster.window import Window
from isoclass.kernels.counts import count_pairs
from isoclass.legend.classes import check_class_count
from isoclass.legend.labels import Label, sorted_labels
from isoclass.limits import NODATA
from isoclass.maps.class_map import ClassMap
from isoclass.records import record
from isoclass.sites.patches import Sites
from isoclass.stats.moments import merge_into


@record
class Comparison:
    """How the labelled pixels and points of a reference meet a map."""

    counts: dict[Label, np.ndarray]  # for each reference label, in sorted order, its 256 counts by the map's ids
    contested: int  # pixels that two classes claim
    touching: int  # pixels of a label raster that have a labelled pixel to their right or below


def cross_tabulate(class_map: ClassMap, sites: Sites) -> Comparison:
    """Count the reference's samples by their label and by the map's class."""
    counts: dict[Label, np.ndarray] = {}
    contested = 0
    touching = 0
    for part in class_map.map(partial(_count_block, sites), "Comparing"):
        merge_into(counts, part.counts)
        contested += part.contested
        touching += part.touching
        check_class_count(len(counts), sites.path)

    meets_valid_pixel = any(by_id[:NODATA].any() for by_id in counts.values())
    # If the reference has a class with the map's nodata value, the caller may yet take that for a class.
    labels_nodata_value = any(label in class_map.nodata for label in counts)
    if not meets_valid_pixel and not labels_nodata_value:
        raise FileError(
            f"{sites.path} labels no valid pixel of {class_map.path}; check the sites, `mask` and the window"
        )
    sites.warn_of_contested(contested)
    return Comparison({label: counts[label] for label in sorted_labels(counts)}, contested, touching)


def _count_block(sites: Sites, class_map: ClassMap, window: Window) -> Comparison:
    """Count one block's reference pixels and points by their label and by the map's id."""
    patch = sites.read(window, every_point=True)
    if patch is None:
        return Comparison({}, contested=0, touching=0)
    ids = class_map.ids(window).take(patch.at)
    pairs, _ = np.moveaxis(count_pairs(ids, patch.codes), -1, 0)  # It gives hectares too.
    counts = {label: pairs[:, code].astype(np.int64) for code, label in patch.labels.items()}
    touching = 0
    if not sites.has_features:
        touching = _count_touching(window, patch.at)
    return Comparison(counts, len(patch.contested), touching)


def _count_touching(window: Window, at: np.ndarray) -> int:
    """Count the pixels at these positions that have another of them to their right or below."""
    is_labelled = np.zeros((window.height, window.width), bool)
    is_labelled.ravel()[at] = True
    has_neighbour = np.zeros_like(is_labelled)
    has_neighbour[:, :-1] = is_labelled[:, 1:]
    has_neighbour[:-1] |= is_labelled[1:]
    return int(np.count_nonzero(is_labelled & has_neighbour))
