"""Greedy k-means++ (Arthur and Vassilvitskii)."""

import math

import numpy as np

from isoclass.kernels.decide import fill_tile, squared_distance
from isoclass.kernels.jit.lanes import LANES, load, row, scratch, set_row, store, where
from isoclass.kernels.jit.native import check_shapes, kernel


def spread_out(pixels: np.ndarray, scales: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """The positions of `count` starting pixels.

    Each is the best of a few candidates, drawn in proportion to their squared distance from those before.
    """
    check_shapes(bn=pixels, b=scales)
    bands, size = pixels.shape
    trials = 2 + int(math.log(count))
    chosen = np.empty(count, np.int64)
    draws = np.sort(random.random((count, trials)), axis=1)
    draws[0] = draws[0, random.integers(trials)]  # the first pixel is any pixel
    work = np.empty(trials, np.int64), np.empty((trials, bands)), np.empty((trials, size))
    _spread_out(pixels, scales, draws, np.ones(size), *work, scratch(bands), scratch(trials), chosen)
    return chosen


@kernel
def _spread_out(
    pixels: np.ndarray,
    scales: np.ndarray,
    draws: np.ndarray,
    closest: np.ndarray,
    places: np.ndarray,
    candidates: np.ndarray,
    trial_closest: np.ndarray,
    tile: np.ndarray,
    potentials: np.ndarray,
    chosen: np.ndarray,
) -> None:
    size, trials = len(closest), len(places)
    potential = float(size)
    for step in range(len(chosen)):
        place, passed = 0, closest[0]
        for trial in range(trials):
            while passed <= draws[step, trial] * potential and place < size - 1:
                place += 1
                passed += closest[place]
            places[trial] = place
            for band in range(len(pixels)):
                candidates[trial, band] = pixels[band, place] * scales[band]
            set_row(potentials, trial, 0.0)

        for start in range(0, size, LANES):
            fill_tile(tile, pixels, start, scales)
            before = load(closest, start)  # 0 past the end, which keeps those lanes out of the sums
            if step == 0:
                before = where(before > 0, np.inf, 0.0)
            for trial in range(trials):
                distance = squared_distance(tile, candidates[trial], len(pixels))
                distance = where(distance < before, distance, before)
                store(trial_closest[trial], start, distance)
                set_row(potentials, trial, row(potentials, trial) + distance)

        best, potential = 0, np.inf
        for trial in range(trials):
            total = 0.0
            for lane in range(LANES):
                total += potentials[trial, lane]
            if total < potential:
                best, potential = trial, total
        chosen[step] = places[best]
        for start in range(0, size, LANES):
            store(closest, start, load(trial_closest[best], start))
