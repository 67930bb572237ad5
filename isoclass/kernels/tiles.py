"""Arithmetic that several kernels do on a tile, which holds LANES pixels with a row for each band."""

import numpy as np

from isoclass.kernels.jit.lanes import (
    Flags,
    Lanes,
    any_set,
    between,
    has_wide_registers,
    load,
    narrow,
    row,
    set_row,
    splat,
    where,
)
from isoclass.kernels.jit.native import helper

BANDS_PER_CHECK = 16  # After so many bands, it pays to ask whether a class can still win any pixel.


@helper
def fill_tile(tile: np.ndarray, pixels: np.ndarray, start: int, scales: np.ndarray) -> None:
    """Fill the tile with the pixels from `start` on, multiplied by `scales`."""
    for band in range(len(pixels)):
        set_row(tile, band, load(pixels[band], start) * scales[band])


@helper
def squared_distance(tile: np.ndarray, centre: np.ndarray, bands: int) -> Lanes:
    """Return |x - centre|^2 for each pixel x of the tile."""
    total = splat(0.0)
    for band in range(bands):
        difference = row(tile, band) - centre[band]
        total += difference * difference
    return total


@helper
def dot(tile: np.ndarray, weights: np.ndarray, bands: int, offset: float) -> Lanes:
    """Return weights @ x + offset for each pixel x of the tile, over the first `bands` bands."""
    total = splat(offset)
    for band in range(bands):
        total += row(tile, band) * weights[band]
    return total


@helper
def two_dots(tile: np.ndarray, weights: np.ndarray, biases: np.ndarray, first: int, bands: int) -> tuple[Lanes, Lanes]:
    """Return rows `first` and `first + 1` of weights @ x + biases, in float32, over the first `bands` bands.

    Taking two rows at once loads each band half as often.
    """
    first_total = narrow(biases[first])
    second_total = narrow(biases[first + 1])
    first_weights = weights[first]
    second_weights = weights[first + 1]
    for band in range(bands):
        values = row(tile, band)
        first_total += values * first_weights[band]
        second_total += values * second_weights[band]
    return first_total, second_total


@helper
def four_dots(
    tile: np.ndarray, weights: np.ndarray, biases: np.ndarray, first: int, bands: int, later_bands: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Return `two_dots` from row `first`, and the next two over `later_bands`, which are no fewer, or 0 past the end.

    The more sums are under way at once, the less each waits for its last term. Only wide registers can hold four.
    """
    if first + 2 >= len(weights):
        first_total, second_total = two_dots(tile, weights, biases, first, bands)
        return first_total, second_total, narrow(0), narrow(0)
    if not has_wide_registers():
        first_total, second_total = two_dots(tile, weights, biases, first, bands)
        third_total, fourth_total = two_dots(tile, weights, biases, first + 2, later_bands)
        return first_total, second_total, third_total, fourth_total

    rows = weights[first:]
    first_total = narrow(biases[first])
    second_total = narrow(biases[first + 1])
    third_total = narrow(biases[first + 2])
    fourth_total = narrow(biases[first + 3])
    for band in range(bands):
        values = row(tile, band)
        first_total += values * rows[0, band]
        second_total += values * rows[1, band]
        third_total += values * rows[2, band]
        fourth_total += values * rows[3, band]
    for band in range(bands, later_bands):
        third_total += row(tile, band) * rows[2, band]
        fourth_total += row(tile, band) * rows[3, band]
    return first_total, second_total, third_total, fourth_total


@helper
def clipped(value: Lanes, low: float, high: float) -> Lanes:
    """Return the value, brought between `low` and `high`. NaN becomes `low`."""
    return where(value > low, where(value < high, value, high), low)


@helper
def in_box(stored: np.ndarray, box: np.ndarray, bands: int, inside: Flags) -> Flags:
    """Return which of the flagged pixels of a tile lie in the box, which has each band's low and high bound.

    The tile is in the image's own type, in which a register compares the most pixels at once.
    """
    for band in range(bands):
        inside = inside & between(stored, band, box[band, 0], box[band, 1])
        if band % BANDS_PER_CHECK == BANDS_PER_CHECK - 1 and not any_set(inside):
            break
    return inside
