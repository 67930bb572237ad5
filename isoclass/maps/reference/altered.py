"""Refuse a sample whose points are no longer as they were drawn, as can happen to a table in a spreadsheet."""

import numpy as np

from isoclass.errors import FileError
from isoclass.limits import NODATA
from isoclass.maps.class_map import ClassMap
from isoclass.sites.strata import AREA_PRECISION, Strata


def refuse_repeated_points(path: str, design: Strata, is_labelled: np.ndarray) -> None:
    """Refuse a point that is labelled in several rows, since it would count as several and narrow the margins."""
    if design.numbers is None:
        return
    numbers, row_counts = np.unique(design.numbers[is_labelled], return_counts=True)
    repeated = numbers[row_counts > 1]
    if len(repeated):
        raise FileError(
            f"{path} labels {len(repeated)} of its points more than once, such as point {repeated[0]}; "
            "keep one label for each point"
        )


def refuse_moved_points(path: str, design: Strata, class_map: ClassMap, ids: np.ndarray, is_used: np.ndarray) -> None:
    """Refuse points that lie outside the classes that they were drawn from. `ids` are the map's, under each feature.

    This can be told only on the map that the sample was drawn from, which is known by the areas of its classes.
    """
    if design.frame is None or design.numbers is None:
        return
    stratum_ids = np.flatnonzero(class_map.areas.pixels[:NODATA])
    if design.frame.is_in_hectares:
        areas = class_map.areas.hectares[stratum_ids]
    else:
        areas = class_map.areas.pixels[stratum_ids]
    is_same_map = len(areas) == len(design.areas) and np.allclose(areas, design.areas, rtol=AREA_PRECISION, atol=0)
    if not is_same_map:
        return

    has_moved = is_used & (ids != stratum_ids[design.of_features])
    moved = design.numbers[has_moved]
    if len(moved):
        raise FileError(
            f"{path} has {len(moved)} of its points elsewhere on {class_map.name} than where they were drawn, such as "
            f"point {moved[0]}; restore their coordinates, which a spreadsheet saves with only the decimals it shows"
        )
