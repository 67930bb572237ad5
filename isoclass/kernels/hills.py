"""A histogram as a landscape: cells climb to peaks, and hills join across the passes between them."""

from typing import NamedTuple

import numpy as np

from isoclass.kernels.adjacency import Adjacency
from isoclass.kernels.jit.native import check_indices, check_shapes, helper, kernel

REMEMBERED = 1 << 16  # borders, so that most repeats are left out early


class Hills(NamedTuple):
    of_cell: np.ndarray
    peaks: np.ndarray  # each hill's highest count
    sizes: np.ndarray
    borders: np.ndarray  # rows of two hills and the count at a pass between them, highest first


class Joined(NamedTuple):
    leaders: np.ndarray  # for each hill, the one that now stands for it
    passes: np.ndarray  # the count at which each hill joined another; 0 if it did not


def find_hills(coordinates: np.ndarray, counts: np.ndarray) -> Hills:
    """Each cell points to the neighbour with the steepest rise, and each tree of pointers is a hill."""
    check_shapes(cb=coordinates, c=counts)
    adjacency, counts = Adjacency(coordinates), counts.astype(np.int64)
    pointers, slopes = np.arange(len(counts)), np.zeros(len(counts))
    for pairs in adjacency.pairs():
        _climb(pairs, counts, pointers, slopes)
    is_top = pointers == np.arange(len(counts))
    of_cell = (np.cumsum(is_top) - 1)[_roots(pointers)]
    recent = np.zeros((REMEMBERED, 3), np.int64)
    borders = np.concatenate([pairs[: _borders(pairs, counts, of_cell, recent)].copy() for pairs in adjacency.pairs()])
    return Hills(
        of_cell, counts[is_top], np.bincount(of_cell, counts), borders[np.argsort(-borders[:, 2], kind="stable")]
    )


def join_hills(hills: Hills, is_distinct: np.ndarray, least_size: int) -> Joined:
    """From the highest pass down, hills join unless both are distinct and have `least_size` pixels."""
    check_shapes(h=(hills.peaks, hills.sizes, is_distinct))
    check_indices(hills.borders[:, :2], len(hills.peaks))
    leaders, passes = np.arange(len(hills.peaks)), np.zeros(len(hills.peaks))
    _join(hills.borders, hills.peaks, hills.sizes.copy(), is_distinct, least_size, leaders, passes)
    return Joined(_roots(leaders), passes)


def _roots(pointers: np.ndarray) -> np.ndarray:
    while not np.array_equal(further := pointers[pointers], pointers):
        pointers = further
    return pointers


@kernel
def _climb(pairs: np.ndarray, counts: np.ndarray, pointers: np.ndarray, slopes: np.ndarray) -> None:
    """Ties go to the earlier cell. On a plateau, pointers thus lead only backward, and make no cycle."""
    for index in range(len(pairs)):
        earlier, later = pairs[index, 0], pairs[index, 1]
        rise = float(counts[later] - counts[earlier])
        low, high = (earlier, later) if rise > 0 else (later, earlier)
        slope = rise * rise / pairs[index, 2]  # squared
        if slope > slopes[low] or (slope == slopes[low] and high < pointers[low]):
            pointers[low], slopes[low] = high, slope


@kernel
def _borders(pairs: np.ndarray, counts: np.ndarray, of_cell: np.ndarray, recent: np.ndarray) -> int:
    """Overwrites the first pairs with borders, and returns how many."""
    found = 0
    for index in range(len(pairs)):
        one, other = of_cell[pairs[index, 0]], of_cell[pairs[index, 1]]
        if one != other:
            height = min(counts[pairs[index, 0]], counts[pairs[index, 1]])
            seen = recent[(one * 40503 + other) & (REMEMBERED - 1)]
            if seen[0] != one or seen[1] != other or seen[2] < height:
                seen[0], seen[1], seen[2] = one, other, height
                pairs[found, 0], pairs[found, 1], pairs[found, 2] = one, other, height
                found += 1
    return found


@helper
def _leader(leaders: np.ndarray, hill: int) -> int:
    while leaders[hill] != hill:
        leaders[hill] = leaders[leaders[hill]]
        hill = leaders[hill]
    return hill


@kernel
def _join(
    borders: np.ndarray,
    peaks: np.ndarray,
    sizes: np.ndarray,
    is_distinct: np.ndarray,
    least_size: int,
    leaders: np.ndarray,
    passes: np.ndarray,
) -> None:
    for index in range(len(borders)):
        low, high = _leader(leaders, borders[index, 0]), _leader(leaders, borders[index, 1])
        if (int(is_distinct[low]), peaks[low], high) > (int(is_distinct[high]), peaks[high], low):
            low, high = high, low
        if low != high and not (is_distinct[low] and min(sizes[low], sizes[high]) >= least_size):
            leaders[low], passes[low] = high, borders[index, 2]
            sizes[high] += sizes[low]
