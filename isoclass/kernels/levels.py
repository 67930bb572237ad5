"""A fine histogram of one band of any type, which keeps each bin's sum so that means stay exact."""

import math
from typing import NamedTuple

import numpy as np

from isoclass.kernels.jit.native import check_shapes, kernel

EVEN_BINS = 1 << 17
BINS_PER_FOLD = 256  # beyond the even bins, for each factor of e
TAIL_BINS = 64 * BINS_PER_FOLD
BINS = EVEN_BINS + 2 * TAIL_BINS


class Binning(NamedTuple):
    """Even bins around `middle`, and ever wider ones beyond, for the long tails of radar."""

    middle: float
    width: float

    @classmethod
    def spanning(cls, low: float, high: float) -> "Binning":
        """A power of two for the width gives each value of 16-bit data its own bin, however it is stored or scaled."""
        span = (high - low) or abs(high) or 1.0
        return cls((low + high) / 2, math.ldexp(1 / EVEN_BINS, math.frexp(span)[1] + 1))

    def occupied(self, values: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The occupied bins, and a row of count and sum for each."""
        check_shapes(n=(values, valid))
        totals, occupied = np.zeros((BINS, 2)), np.empty(BINS, np.int64)
        occupied = occupied[: _count(values, valid, self.middle, 1 / self.width, totals, occupied)].copy()
        return occupied, totals[occupied]


@kernel
def _count(
    values: np.ndarray, valid: np.ndarray, middle: float, per_unit: float, totals: np.ndarray, occupied: np.ndarray
) -> int:
    found, edge = 0, EVEN_BINS / 2
    for pixel in range(len(valid)):
        if valid[pixel]:
            value = np.float64(values[pixel])
            place = float(value - middle) * per_unit
            if abs(place) > edge:
                beyond = edge + min(BINS_PER_FOLD * math.log(abs(place) / edge), TAIL_BINS - 1.0)
                place = beyond if place > 0 else -beyond
            index = np.uint64(np.int64(place + BINS / 2))
            if totals[index, 0] == 0:
                occupied[found] = index
                found += 1
            totals[index, 0] += 1
            totals[index, 1] += value
    return found
