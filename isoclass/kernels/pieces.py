"""Kernels that bring a piece of a scene onto a composite's grid, into its units, and into its stack."""

import numpy as np

from isoclass.kernels.jit.lanes import LANES, copy_lanes
from isoclass.kernels.jit.native import check_shapes, kernel


def find_runs(columns: np.ndarray, rows: np.ndarray, block: tuple[int, int, int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Turn a warp into runs of pixels that follow each other both in a block and in the piece that is cut from it.

    `columns` and `rows` are where the piece's pixels lie, and `block` is the left, top, width and height in the same
    terms. Return the start in the piece and in the block of each run, as (runs, 2), and which pixels lie in the block.
    """
    check_shapes(yx=(columns, rows))
    runs = np.empty((columns.size, 2), np.uint32)
    is_inside = np.empty(columns.shape, bool)
    count = _find_runs(columns.reshape(-1), rows.reshape(-1), *block, runs, is_inside.reshape(-1).view(np.uint8))
    return runs[:count].copy(), is_inside


@kernel
def _find_runs(
    columns: np.ndarray,
    rows: np.ndarray,
    left: int,
    top: int,
    width: int,
    height: int,
    runs: np.ndarray,
    is_inside: np.ndarray,
) -> int:
    count = 0
    length = LANES
    following = -1  # the position in the block that would continue the run
    for index in range(len(columns)):
        pixel = np.uint64(index)
        column = columns[pixel]
        row = rows[pixel]
        inside = (column >= left) & (column < left + width) & (row >= top) & (row < top + height)
        is_inside[pixel] = inside
        if not inside:
            following = -1
            continue
        position = (int(row) - top) * width + int(column) - left
        if position != following or length == LANES:
            runs[count, 0] = index
            runs[count, 1] = position
            count += 1
            length = 0
        length += 1
        following = position + 1
    return count


def gather(planes: np.ndarray, runs: np.ndarray, size: int) -> np.ndarray:
    """Copy the runs of each of a block's (planes, n) into a piece of `size` pixels. Its other pixels hold anything."""
    check_shapes(bn=planes, rt=runs)
    gathered = np.empty((len(planes), size), planes.dtype)
    as_bits = f"u{planes.itemsize}"  # One variant of the kernel then serves all the types of a size.
    _gather(planes.view(as_bits), runs, gathered.view(as_bits))
    return gathered


@kernel
def _gather(planes: np.ndarray, runs: np.ndarray, gathered: np.ndarray) -> None:
    """Copy whole lanes for each run. What lies beyond a shorter run is overwritten by those that follow."""
    for band in range(len(planes)):
        values = planes[band]
        target = gathered[band]
        for run in range(len(runs)):
            start = int(runs[run, 0])
            origin = int(runs[run, 1])
            room = min(len(target) - start, len(values) - origin)
            if room >= LANES:
                copy_lanes(values, origin, target, start)
            else:
                for index in range(room):
                    target[start + index] = values[origin + index]


def convert(pixels: np.ndarray, gains: np.ndarray, biases: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return pixels * gains + biases in a type. For integers, that is rounded, and clipped to the type's range."""
    check_shapes(bn=pixels, b=(gains, biases))
    converted = np.empty(pixels.shape, dtype)
    if dtype.kind == "f":
        _convert(pixels, gains, biases, False, 0.0, 0.0, converted)
    else:
        limits = np.iinfo(dtype)
        _convert(pixels, gains, biases, True, float(limits.min), float(limits.max), converted)
    return converted


@kernel
def _convert(
    pixels: np.ndarray,
    gains: np.ndarray,
    biases: np.ndarray,
    is_integer: bool,
    lowest: float,
    highest: float,
    converted: np.ndarray,
) -> None:
    for band in range(len(pixels)):
        values = pixels[band]
        target = converted[band]
        gain = gains[band]
        bias = biases[band]
        for pixel in range(len(values)):
            value = values[np.uint64(pixel)] * gain + bias
            if is_integer:
                value = min(max(np.rint(value), lowest), highest)
            target[np.uint64(pixel)] = value


def paste(
    pixels: np.ndarray, first_row: int, is_clear: np.ndarray, stack: np.ndarray, layer: int, corner: tuple[int, int]
) -> None:
    """Copy the clear pixels of some rows of a piece into one layer of a stack, from a row and a column on.

    `pixels` is (bands, rows, columns), and `is_clear` covers those from `first_row` on that are wanted. `stack` is
    (bands, layers, rows, columns).
    """
    check_shapes(bpx=pixels, yx=is_clear, blrc=stack)
    top, left = corner
    height, width = is_clear.shape
    _, layer_count, stack_height, stack_width = stack.shape
    fits = 0 <= top <= stack_height - height and 0 <= left <= stack_width - width and 0 <= layer < layer_count
    if not fits or not 0 <= first_row <= pixels.shape[1] - height or pixels.dtype != stack.dtype:
        raise ValueError("the piece does not fit the stack")
    as_bits = f"u{stack.itemsize}"
    _paste(pixels.view(as_bits), first_row, is_clear.view(np.uint8), stack.view(as_bits), layer, top, left)


@kernel
def _paste(
    pixels: np.ndarray, first_row: int, flags: np.ndarray, stack: np.ndarray, layer: int, top: int, left: int
) -> None:
    for band in range(len(pixels)):
        for row in range(len(flags)):
            values = pixels[band, first_row + row]
            row_flags = flags[row]
            target = stack[band, layer, top + row, left:]
            for index in range(len(values)):
                column = np.uint64(index)
                value = values[column]
                kept = target[column]
                if row_flags[column]:
                    kept = value
                target[column] = kept
