"""Arithmetic on LANES pixels at once, for use inside kernels.

A value of type `Lanes` holds one number for each of LANES neighbouring pixels. It takes + - * /, abs() and
comparisons like a plain number, and compiles to the processor's vector registers. That keeps sums over bands out of
memory for any band count, which numba's automatic vectoriser does not. Lanes are float64, or float32 if "narrow".

All lanes run the same instructions. So a kernel chooses for each pixel by `where`, and uses `if any_set(...)` only to
skip work that no pixel needs. What does not fit in registers goes into a "tile", which is an array from `scratch` with
a row of lanes for each band or class.

`lanes_llvm` holds the compiled forms. The bodies here let a kernel also run as plain, bounds-checked Python.
"""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

LANES = 32
Lanes = Any
Flags = Any  # Comparing lanes gives a flag for each lane. Flags take & and |.

_CACHE_LINE_BYTES = 64


def aligned(shape: tuple[int, ...], dtype: "DTypeLike") -> np.ndarray:
    """Return an unfilled array that starts on a cache line, so that no register's load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    padded = np.empty(size + _CACHE_LINE_BYTES, np.uint8)
    start = -padded.ctypes.data % _CACHE_LINE_BYTES
    return padded[start : start + size].view(dtype).reshape(shape)


def scratch(rows: int, dtype: "DTypeLike" = np.float64) -> np.ndarray:
    """Return a tile of zeros."""
    tile = aligned((rows, LANES), dtype)
    tile.fill(0)
    return tile


def has_wide_registers() -> bool:
    """Return whether the processor has AVX-512, whose registers hold four times as much in all as most others do."""
    return False


def splat(value: float) -> Lanes:
    """Return the same number in every lane."""
    return np.full(LANES, value, np.float64)


def narrow(value: Lanes) -> Lanes:
    """Return lanes or a number as float32 lanes, which are twice as fast. The two precisions do not mix."""
    return np.full(LANES, value, np.float32)


def load(array: np.ndarray, start: int) -> Lanes:
    """Return array[start:start + LANES] of a 1-D array of any type. Lanes past its end are 0."""
    return _padded(array, start).astype(np.float64)


def peek(array: np.ndarray, index: int, start: int) -> Lanes:
    """Return array[index, start:start + LANES] of a 2-D float32 array, as narrow lanes.

    They may run on into the next row, but not past the last.
    """
    return array.ravel()[index * array.shape[1] + start + np.arange(LANES)]


def poke(array: np.ndarray, index: int, start: int, value: Lanes) -> None:
    """Write narrow lanes to array[index, start:start + LANES] of a 2-D float32 array. All must lie inside that row."""
    array[index, start + np.arange(LANES)] = value


def load_row(tile: np.ndarray, index: int, array: np.ndarray, start: int) -> None:
    """Replace a row of a tile by array[start:start + LANES], in their common type. Lanes past its end are 0."""
    tile[index] = _padded(array, start)


def between(tile: np.ndarray, index: int, low: Any, high: Any) -> Flags:
    """Return where low <= tile[index] <= high, compared in the tile's type, which the bounds must have."""
    return (low <= tile[index]) & (tile[index] <= high)


def store(array: np.ndarray, start: int, value: Lanes) -> None:
    """Write lanes into a 1-D array of any type. Lanes past its end are dropped."""
    count = len(_within(array, start))
    array[start : start + count] = np.broadcast_to(value, LANES)[:count]


def copy_lanes(source: np.ndarray, origin: int, target: np.ndarray, start: int) -> None:
    """Copy LANES values from one 1-D array to another of the same type. All must lie inside both."""
    target[start + np.arange(LANES)] = source[origin + np.arange(LANES)]


def row(tile: np.ndarray, index: int) -> Lanes:
    """Return a row of a tile."""
    return tile[index].copy()


def set_row(tile: np.ndarray, index: int, value: Lanes) -> None:
    """Replace a row of a tile."""
    tile[index] = value


def where(flags: Flags, if_set: Lanes, otherwise: Lanes) -> Lanes:
    """Choose lane by lane. Either choice may be a plain number."""
    chosen = np.asarray(np.where(flags, if_set, otherwise))
    for choice in (if_set, otherwise):
        if np.ndim(choice):
            return chosen.astype(choice.dtype)
    return chosen.astype(np.float64)


def sqrt(value: Lanes) -> Lanes:
    """Return the square root of each lane."""
    return np.sqrt(value)


def any_set(flags: Flags) -> Any:
    """Return whether any lane's flag is set."""
    return flags.any()


def _within(array: np.ndarray, start: int) -> np.ndarray:
    if not 0 <= start < len(array):
        raise IndexError(f"lanes from {start} lie outside {len(array)} values")
    return array[start : start + LANES]


def _padded(array: np.ndarray, start: int) -> np.ndarray:
    values = _within(array, start)
    padded = np.zeros(LANES, array.dtype)
    padded[: len(values)] = values
    return padded
