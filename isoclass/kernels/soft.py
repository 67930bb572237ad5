"""Soft assignment: every pixel pulls on every centre, the nearest hardest.

With d the distance to a centre and D that to the nearest, a pixel's affinity to the centre is
a = (D^2 / d^2)^falloff, and its membership a / sum(a). Ratios keep any power from overflowing.
"""

from typing import NamedTuple

import numpy as np

from isoclass.kernels.decide import fill_tile, squared_distance
from isoclass.kernels.jit.lanes import LANES, Lanes, any_set, load, row, scratch, set_row, splat, sqrt, store, where
from isoclass.kernels.jit.native import check_shapes, helper, kernel

FRACTION_BITS = 44  # of an exponent; the rest would change a power by under 1e-10


class Weighting(NamedTuple):
    """A pixel pulls with the weight a * (D^2 / d^2) * (D^2)^boost / sum(a)^sharing."""

    falloff: float
    boost: float
    sharing: float


def pull(
    pixels: np.ndarray, valid: np.ndarray, centres: np.ndarray, scales: np.ndarray, weighting: Weighting
) -> tuple[np.ndarray, np.ndarray, float]:
    """Per centre the total weight and the weighted sum of pixels; then the sum of all weight * d^2."""
    check_shapes(bn=pixels, n=valid, kb=centres, b=scales)
    classes, bands = centres.shape
    sums = scratch(classes * (bands + 1) + 1)
    work = scratch(bands), scratch(classes), scratch(classes)
    falloff, boost, sharing = map(float, weighting)
    _pull(pixels, valid, np.ascontiguousarray(centres * scales), scales, falloff, boost, sharing, *work, sums)
    totals = sums[:-1].sum(1).reshape(classes, bands + 1)
    return totals[:, -1], totals[:, :-1] / scales, float(sums[-1].sum())


def memberships(
    pixels: np.ndarray, valid: np.ndarray, centres: np.ndarray, scales: np.ndarray, falloff: float
) -> np.ndarray:
    """float32 (classes, n); NaN where the pixel is not valid."""
    classes, bands = centres.shape
    check_shapes(bn=pixels, n=valid, kb=centres, b=scales)
    shares = np.empty((classes, len(valid)), np.float32)
    work = scratch(bands), scratch(classes), scratch(classes)
    _memberships(pixels, valid, np.ascontiguousarray(centres * scales), scales, float(falloff), *work, shares)
    return shares


@helper
def _power(base: Lanes, exponent: float) -> Lanes:
    """By the exponent's binary digits: squares for the whole part, and roots for the fraction."""
    result, square, whole = splat(1.0), base, int(exponent)
    fraction = exponent - whole
    while whole:
        if whole & 1:
            result = result * square
        square = square * square
        whole >>= 1
    for _ in range(FRACTION_BITS):
        if fraction == 0:
            break
        base = sqrt(base)
        fraction *= 2
        if fraction >= 1:
            result = result * base
            fraction -= 1
    return result


@helper
def _distances(tile: np.ndarray, centres: np.ndarray, squares: np.ndarray) -> Lanes:
    """Fills `squares`, and returns the least."""
    least = splat(np.inf)
    for index in range(len(centres)):
        squared = squared_distance(tile, centres[index], len(tile))
        set_row(squares, index, squared)
        least = where(squared < least, squared, least)
    return least


@helper
def _affinities(least: Lanes, falloff: float, ratios: np.ndarray, affinities: np.ndarray) -> Lanes:
    """Turns squared distances in `ratios` into D^2 / d^2, fills `affinities`, and returns their sum."""
    total = splat(0.0)
    for index in range(len(ratios)):
        squared = row(ratios, index)
        ratio = where(squared > least, least / squared, 1.0)  # a pixel may lie on a centre
        affinity = _power(ratio, falloff)
        set_row(ratios, index, ratio)
        set_row(affinities, index, affinity)
        total += affinity
    return total


@kernel
def _pull(
    pixels: np.ndarray,
    valid: np.ndarray,
    centres: np.ndarray,
    scales: np.ndarray,
    falloff: float,
    boost: float,
    sharing: float,
    tile: np.ndarray,
    ratios: np.ndarray,
    affinities: np.ndarray,
    sums: np.ndarray,
) -> None:
    bands, last = len(pixels), len(sums) - 1
    for start in range(0, len(valid), LANES):
        present = load(valid, start) > 0
        if not any_set(present):
            continue
        for band in range(bands):  # nodata may be NaN, which no weight of 0 would cancel
            set_row(tile, band, where(present, load(pixels[band], start) * scales[band], 0.0))
        least = _distances(tile, centres, ratios)
        total = _affinities(least, falloff, ratios, affinities)
        factor = where(present, _power(least, boost) / _power(total, sharing), 0.0)
        set_row(sums, last, row(sums, last) + factor * least * total)
        for index in range(len(centres)):
            weight, first = row(affinities, index) * row(ratios, index) * factor, index * (bands + 1)
            for band in range(bands):
                set_row(sums, first + band, row(sums, first + band) + weight * row(tile, band))
            set_row(sums, first + bands, row(sums, first + bands) + weight)


@kernel
def _memberships(
    pixels: np.ndarray,
    valid: np.ndarray,
    centres: np.ndarray,
    scales: np.ndarray,
    falloff: float,
    tile: np.ndarray,
    ratios: np.ndarray,
    affinities: np.ndarray,
    shares: np.ndarray,
) -> None:
    for start in range(0, len(valid), LANES):
        fill_tile(tile, pixels, start, scales)
        total = _affinities(_distances(tile, centres, ratios), falloff, ratios, affinities)
        inverse = where(load(valid, start) > 0, 1.0 / total, np.nan)
        for index in range(len(centres)):
            store(shares[index], start, row(affinities, index) * inverse)
