"""Test whether points could be a random sample of a whole map, if their file does not record where they were drawn."""

import math

import numpy as np

from isoclass.io.raster.window import Window
from isoclass.limits import NODATA
from isoclass.maps.class_map import ClassMap
from isoclass.maps.reference.features import SamplePoints
from isoclass.sites.strata import Strata

CELLS = 8  # along each side of the map
RECTANGLES = (CELLS * (CELLS + 1) // 2) ** 2  # that can be made of whole cells
FALSE_ALARM = 1e-5  # the most that a true sample's chance of failing may be
MOST_IN_RUNS = 0.5  # the share of points next to the one before, from which they are no random sample


def is_spread_over_map(class_map: ClassMap, points: SamplePoints, missed_share: float) -> bool:
    """Return whether each part of the map holds about as much of the points' weight as of the map's area.

    Strata with `missed_share` of the area have no point.
    """
    is_on_map = points.ids != NODATA
    pixels = points.pixels[is_on_map]
    ids = points.ids[is_on_map]
    pixel_shares = _shares(class_map.areas.pixels)
    slack = missed_share  # the excess that is explained otherwise than by chance
    if points.design:
        strata = points.design.of_features[points.features]
        area_shares = _shares(class_map.areas.sizes)
        if is_on_map.all() and _contradicts_classes(points.design, strata, ids, area_shares):
            return False
        weights = _point_weights(points.design.areas, strata)[is_on_map]
        slack += np.abs(area_shares - pixel_shares).sum() / 2  # The design goes by area, and the cells by pixels.
    elif _lie_in_runs(pixels):
        return True  # They were laid out and not drawn, so the report's caution applies.
    else:
        weights = _point_weights(pixel_shares, ids)
    weights = weights / weights.sum()

    excess = _most_in_a_rectangle(_excess_by_cell(class_map, pixels, weights))
    return excess <= _excess_by_chance(weights) + slack


def _excess_by_chance(weights: np.ndarray) -> float:
    """Return how far chance alone may take a rectangle's share of the weight from its share of the map.

    By Hoeffding's inequality, a random sample goes further with a probability of at most FALSE_ALARM.
    """
    chance_of_each = FALSE_ALARM / (2 * RECTANGLES)  # for each rectangle, each way
    sum_of_squares = (weights**2).sum()
    return math.sqrt(-math.log(chance_of_each) * sum_of_squares / 2)


def _point_weights(stratum_sizes: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """Return each point's equal part of the size of its stratum."""
    point_counts = np.bincount(strata)
    return stratum_sizes[strata] / point_counts[strata]


def _shares(by_id: np.ndarray) -> np.ndarray:
    """Return each id's share of all that is not nodata."""
    return by_id[:NODATA] / by_id[:NODATA].sum()


def _excess_by_cell(class_map: ClassMap, pixels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each cell's share of the points' weights, less its share of the map's valid pixels."""
    columns, rows = pixels.T
    point_shares = np.bincount(_cells(class_map, columns, rows), weights, CELLS**2)
    valid_counts = np.zeros(CELLS**2)
    for block_counts in class_map.map(_count_by_cell, "Checking the sample"):
        valid_counts += block_counts
    excess = point_shares - valid_counts / valid_counts.sum()
    return excess.reshape(CELLS, CELLS)


def _contradicts_classes(design: Strata, strata: np.ndarray, ids: np.ndarray, area_shares: np.ndarray) -> bool:
    """Return whether the design gives the strata more of the area than their classes have on this map.

    The sample was then drawn from other ground. This can be told only if each stratum's points lie in one class.
    """
    pairs = np.unique(np.column_stack([strata, ids]), axis=0)
    if len(pairs) > len(np.unique(strata)):
        return False  # The map was changed since.
    shares = design.areas / (design.areas.sum() + design.deleted_area)
    pair_strata, pair_ids = pairs.T
    claimed = np.bincount(pair_ids, shares[pair_strata], len(area_shares))
    excess = np.maximum(claimed - area_shares, 0).sum()
    # A change to the map can escape every point only if it is smaller than this.
    heaviest = _point_weights(shares, strata).max()
    return bool(excess > heaviest * math.log(1 / FALSE_ALARM))


def _lie_in_runs(pixels: np.ndarray) -> bool:
    """Return whether most points lie next to the point before them, as those of a shuffled sample never do."""
    steps = np.abs(np.diff(pixels, axis=0)).max(axis=1, initial=0)
    return bool(np.sum(steps <= 1) >= MOST_IN_RUNS * len(steps))


def _cells(class_map: ClassMap, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the cell of each pixel. Cells are numbered in scan order."""
    cell_rows = rows * CELLS // class_map.extent.height
    cell_columns = columns * CELLS // class_map.extent.width
    return cell_rows * CELLS + cell_columns


def _count_by_cell(class_map: ClassMap, window: Window) -> np.ndarray:
    """Count the valid pixels of a block in each cell, a run of columns at a time."""
    columns = np.array(window.columns)
    rows = np.array(window.rows)
    cell_columns = columns * CELLS // class_map.extent.width
    run_starts = np.flatnonzero(np.diff(cell_columns, prepend=-1))
    is_valid = class_map.ids(window) != NODATA
    counts = np.add.reduceat(is_valid, run_starts, axis=1, dtype=np.int64)
    cells = _cells(class_map, columns[run_starts], rows[:, None])
    return np.bincount(cells.ravel(), counts.ravel(), CELLS**2)


def _most_in_a_rectangle(values: np.ndarray) -> float:
    """Return the largest absolute sum over any rectangle of the cells."""
    largest = 0.0
    for top in range(CELLS):
        for bottom in range(top + 1, CELLS + 1):
            # The sum between any two columns is a difference of these running sums.
            running = np.append(0, values[top:bottom].sum(axis=0).cumsum())
            largest = max(largest, float(running.max() - running.min()))
    return largest
