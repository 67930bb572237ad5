"""Arithmetic on LANES pixels at once, in float64 unless narrowed, for use inside kernels.

A value from `load`, `row` or `splat` takes + - * /, abs() and comparisons like a number, and
compiles to the processor's vector registers. That keeps sums over bands out of memory, for any
band count, which numba's automatic vectoriser does not. `lanes_llvm` holds the compiled forms, and the
bodies here let a kernel also run as plain, bounds-checked Python.
"""

from typing import Any

import numpy as np

LANES = 32
Lanes = Any
Flags = Any  # what comparing lanes gives; takes & and |


def scratch(rows: int, dtype: type = np.float64) -> np.ndarray:
    """Zeroed rows of lanes, aligned so that none straddles a cache line."""
    padded: np.ndarray = np.zeros(rows * LANES + 16, dtype)
    offset = -padded.ctypes.data % 64 // padded.itemsize
    return padded[offset : offset + rows * LANES].reshape(rows, LANES)


def splat(value: float) -> Lanes:
    """The same number in every lane."""
    return np.full(LANES, value, np.float64)


def narrow(value: Lanes) -> Lanes:
    """Lanes or a number in float32, of which a register holds twice as many. The two precisions do not mix."""
    return np.full(LANES, value, np.float32)


def load(array: np.ndarray, start: int) -> Lanes:
    """array[start:start + LANES] of a 1-D array of any type; lanes past its end are 0."""
    return _padded(array, start).astype(np.float64)


def peek(array: np.ndarray, start: int) -> Lanes:
    """As `load`, but from float32 to narrow lanes, and with no test for the end, which must lie beyond them."""
    return array[start + np.arange(LANES)]


def between(array: np.ndarray, start: int, low: Any, high: Any) -> Flags:
    """low <= load(array, start) <= high, compared in the array's type, which the bounds must have."""
    return (low <= _padded(array, start)) & (_padded(array, start) <= high)


def store(array: np.ndarray, start: int, value: Lanes) -> None:
    """Write into a 1-D array of any type; lanes past its end are dropped."""
    count = len(_within(array, start))
    array[start : start + count] = np.broadcast_to(value, LANES)[:count]


def row(tile: np.ndarray, index: int) -> Lanes:
    """A row of `scratch`."""
    return tile[index].copy()


def set_row(tile: np.ndarray, index: int, value: Lanes) -> None:
    """Replace a row of `scratch`."""
    tile[index] = value


def where(flags: Flags, if_set: Lanes, otherwise: Lanes) -> Lanes:
    """Choose lane by lane; either choice may be a plain number."""
    kinds = [each.dtype for each in (if_set, otherwise) if np.ndim(each)]
    return np.asarray(np.where(flags, if_set, otherwise), kinds[0] if kinds else np.float64)


def sqrt(value: Lanes) -> Lanes:
    """The square root of each lane."""
    return np.sqrt(value)


def any_set(flags: Flags) -> Any:
    """Whether any lane's flag is set."""
    return flags.any()


def _within(array: np.ndarray, start: int) -> np.ndarray:
    if not 0 <= start < len(array):
        raise IndexError(f"lanes from {start} lie outside {len(array)} values")
    return array[start : start + LANES]


def _padded(array: np.ndarray, start: int) -> np.ndarray:
    return np.concatenate([_within(array, start), np.zeros(LANES, array.dtype)])[:LANES]
