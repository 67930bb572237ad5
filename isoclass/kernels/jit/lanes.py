"""Arithmetic on LANES pixels at once, in float64, for use inside kernels.

A value from `load`, `row` or `splat` takes + - * /, abs() and comparisons like a number, and
compiles to the processor's vector registers. That keeps sums over bands out of memory, for any
band count, which numba's automatic vectoriser does not. `lanes_llvm` holds the implementations.
"""

from typing import Any

import numpy as np

LANES = 32
Lanes = Any
Flags = Any  # what comparing lanes gives; takes & and |


def scratch(rows: int) -> np.ndarray:
    """Zeroed rows of lanes, aligned so that none straddles a cache line."""
    padded = np.zeros(rows * LANES + 8)
    offset = -padded.ctypes.data % 64 // 8
    return padded[offset : offset + rows * LANES].reshape(rows, LANES)


def splat(value: float) -> Lanes:
    """The same number in every lane."""


def load(array: np.ndarray, start: int) -> Lanes:
    """array[start:start + LANES] of a 1-D array of any type; lanes past its end are 0."""


def between(array: np.ndarray, start: int, low: Any, high: Any) -> Flags:
    """low <= load(array, start) <= high, compared in the array's type, which the bounds must have."""


def store(array: np.ndarray, start: int, value: Lanes) -> None:
    """Write into a 1-D array of any type; lanes past its end are dropped."""


def row(tile: np.ndarray, index: int) -> Lanes:
    """A row of `scratch`."""


def set_row(tile: np.ndarray, index: int, value: Lanes) -> None:
    """Replace a row of `scratch`."""


def where(flags: Flags, if_set: Lanes, otherwise: Lanes) -> Lanes:
    """Choose lane by lane; either choice may be a plain number."""


def sqrt(value: Lanes) -> Lanes:
    """The square root of each lane."""


def any_set(flags: Flags) -> Any:
    """Whether any lane's flag is set."""
