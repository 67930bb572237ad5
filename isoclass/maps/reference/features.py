"""What became of each feature of a reference, and the points that serve as a sample."""

from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from isoclass.errors import FileError
from isoclass.io.raster.window import Window
from isoclass.legend.labels import Label
from isoclass.limits import NODATA
from isoclass.maps.class_map import ClassMap
from isoclass.maps.reference.altered import refuse_moved_points, refuse_repeated_points
from isoclass.records import record
from isoclass.runtime import journal
from isoclass.sites.patches import Sites
from isoclass.sites.strata import POINT, REFERENCE, SHARE, STRATUM, Strata, find_title, find_unsure, read_strata
from isoclass.stats.assessment import SiteCounts

if TYPE_CHECKING:
    from isoclass.sites.vector_sites import VectorSites

UNCHECKED = -1  # the class that ArcGIS gives a point until someone checks it
ABSENT = -1  # in place of the map's id, for a feature with no pixel


@record
class SamplePoints:
    """The labelled points of a file that has a sample's design, or some of its fields."""

    path: str
    features: np.ndarray  # their indices in the file
    labels: list[Label]
    ids: np.ndarray  # of the map; that of nodata for a point off it
    pixels: np.ndarray  # each one's column and row, where it is on the map
    design: Strata | None


def account_for_features(
    class_map: ClassMap, sites: Sites, has_unchecked: bool
) -> tuple[SiteCounts, SamplePoints | None]:
    """Count the features that are used, and those left out for each cause. Return the points too if they are a sample.

    With `has_unchecked`, the class -1 marks a feature that nobody has checked yet.
    """
    sites = cast("VectorSites", sites)
    ids = _ids_under_features(class_map, sites)
    is_empty = sites.shapes.codes == 0
    is_unchecked = np.zeros(len(ids), bool)
    if has_unchecked:
        is_unchecked = _find_unchecked(sites)
    is_labelled = ~is_empty & ~is_unchecked
    is_used = is_labelled & (ids != ABSENT) & (ids != NODATA)
    meets_grid = np.zeros(len(ids), bool)
    meets_grid[sites.shapes.polygon_features] = True
    meets_grid[sites.shapes.point_features] = True

    design = None
    if not sites.has_polygons:
        design = read_strata(sites.path, sites.fields)
    deleted_count = 0
    is_unsure = np.zeros(len(ids), bool)
    if design:
        deleted_count = design.deleted_points
        is_unsure = is_empty & find_unsure(sites.fields, len(ids))
        refuse_repeated_points(sites.path, design, is_labelled)
        refuse_moved_points(sites.path, design, class_map, ids, is_used)
    counts = SiteCounts(
        used=int(is_used.sum()),
        empty=int(np.sum(is_empty & ~is_unsure)),
        unsure=int(is_unsure.sum()),
        unchecked=int(is_unchecked.sum()),
        outside=int(np.sum(is_labelled & ~meets_grid)),
        no_pixel=int(np.sum(is_labelled & meets_grid & (ids == ABSENT))),
        nodata=int(np.sum(is_labelled & (ids == NODATA))),
        deleted=deleted_count,
    )
    if sites.has_polygons:
        return counts, None
    if not design:
        _refuse_lost_design(sites, class_map.path)
        has_a_sample_field = any(find_title(sites.fields, title) for title in (POINT, REFERENCE, STRATUM, SHARE))
        if not has_a_sample_field:
            return counts, None
    return counts, _sample_points(sites, np.flatnonzero(is_labelled), ids, design)


def _find_unchecked(sites: "VectorSites") -> np.ndarray:
    """Return whether each feature is still at -1, and warn of those that are."""
    unchecked_codes = [code for code, label in sites.labels.items() if label == UNCHECKED]
    is_unchecked = np.isin(sites.shapes.codes, unchecked_codes)
    if is_unchecked.any():
        journal.warn(f"{sites.path}: {is_unchecked.sum()} features are still at {UNCHECKED}, and are left out")
    return is_unchecked


def _refuse_lost_design(sites: "VectorSites", map_path: str) -> None:
    """Refuse points without a design, if their other fields show that they once had one."""
    point_title = find_title(sites.fields, POINT)
    if point_title and find_title(sites.fields, REFERENCE):
        raise FileError(
            f"{sites.path} has the fields of a file from isoclass sample, but not its design; restore its field "
            f"{STRATUM}, or if the points were drawn at random from all that is assessed of {map_path}, "
            f"delete the field {point_title}"
        )


def _sample_points(sites: "VectorSites", features: np.ndarray, ids: np.ndarray, design: Strata | None) -> SamplePoints:
    """Return some features as a sample. `ids` gives the map's id under every feature."""
    shapes = sites.shapes
    labels = [sites.labels[code] for code in shapes.codes[features].tolist()]
    pixels = np.zeros((len(ids), 2), np.int64)
    pixels[shapes.point_features] = shapes.points
    ids = np.where(ids == ABSENT, NODATA, ids)
    return SamplePoints(sites.path, features, labels, ids[features], pixels[features], design)


def _ids_under_features(class_map: ClassMap, sites: "VectorSites") -> np.ndarray:
    """Return the map's id under each feature, or ABSENT for one with no pixel.

    A polygon gets the lowest id under it, which is NODATA only if all its pixels are.
    """
    above_every_id = NODATA + 1
    lowest = np.full(len(sites.shapes.codes), above_every_id)
    for features, ids in class_map.map(partial(_ids_in_block, sites), "Locating"):
        np.minimum.at(lowest, features, ids)
    return np.where(lowest == above_every_id, ABSENT, lowest)


def _ids_in_block(sites: "VectorSites", class_map: ClassMap, window: Window) -> tuple[np.ndarray, np.ndarray]:
    """Return the feature and the map's id at each point in a block, and at each pixel of a polygon."""
    at, features = sites.shapes.points_in(window)
    if sites.has_polygons:
        patch = sites.read(window)
        if patch is not None:
            at = np.append(at, patch.at)
            features = np.append(features, sites.features(window, patch.at))
    if not len(at):
        return features, np.empty(0, np.int64)
    return features, class_map.ids(window).take(at).astype(np.int64)
