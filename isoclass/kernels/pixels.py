"""Kernels that choose and rearrange pixels. jit/native.py says why their indices are wrapped in np.uint64."""

import numpy as np

from isoclass.kernels.jit.native import check_indices, check_shapes, helper, kernel
from isoclass.limits import MAX_MAGNITUDE

NODATA_RUN = 4096  # pixels whose flags stay in the cache while every band is tested
LEVEL_RUN = 1024  # pixels tested together; their other bands are skipped once none of them can be level
JITTER_BITS = 24


def resample(source: np.ndarray, rows: np.ndarray, columns: np.ndarray, target: np.ndarray) -> None:
    """Set target[y, x] to source[rows[y], columns[x]]."""
    check_shapes(yx=target, y=rows, x=columns, rc=source)
    check_indices(rows, len(source))
    check_indices(columns, source.shape[1])
    is_doubling = np.array_equal(columns, np.arange(len(columns)) // 2)
    _resample(source, rows, columns, int(is_doubling), target)  # As a bool, it would compile a second variant.


@kernel
def _resample(source: np.ndarray, rows: np.ndarray, columns: np.ndarray, is_doubling: int, target: np.ndarray) -> None:
    """Copy row by row. Doubling, as from 20 m to 10 m, needs no look-up, so it has a vectorised loop of its own."""
    for y in range(len(rows)):
        values = source[rows[y]]
        row = target[y]
        pairs = 0
        if is_doubling:
            pairs = len(row) // 2
        for x in range(pairs):
            value = values[np.uint64(x)]
            row[np.uint64(2 * x)] = value
            row[np.uint64(2 * x + 1)] = value
        for x in range(2 * pairs, len(row)):
            column = columns[np.uint64(x)]
            row[np.uint64(x)] = values[np.uint64(column)]


def clear_nodata(pixels: np.ndarray, declared: np.ndarray, nodata: np.ndarray, valid: np.ndarray) -> None:
    """Clear `valid` where any band holds its `nodata`, or a float that is NaN or beyond MAX_MAGNITUDE.

    `declared` says for each band whether it has a nodata value at all.
    """
    check_shapes(bn=pixels, b=(declared, nodata), n=valid)
    is_float = pixels.dtype.kind == "f"
    if is_float or declared.any():
        limit = np.array([MAX_MAGNITUDE], np.float32)  # A plain float would widen every comparison to float64.
        _clear_nodata(pixels, declared, nodata, limit, is_float, valid.view(np.uint8))


@kernel
def _clear_nodata(
    pixels: np.ndarray, declared: np.ndarray, nodata: np.ndarray, limit: np.ndarray, is_float: bool, valid: np.ndarray
) -> None:
    """Clear `valid` where a band holds its declared nodata, or a float that is NaN or as large as `limit`.

    Test a run of pixels in every band before the next run. Flags are joined by & and |, which need no branch.
    """
    for start in range(0, len(valid), NODATA_RUN):
        flags = valid[start : start + NODATA_RUN]
        largest = limit[0]
        for band in range(len(pixels)):
            values = pixels[band, start:]
            band_nodata = nodata[band]
            has_no_nodata = not declared[band]
            for pixel in range(len(flags)):
                is_sane = True
                if is_float:
                    is_sane = abs(values[pixel]) < largest  # This is false for NaN too.
                is_data = has_no_nodata | (values[pixel] != band_nodata)
                flags[pixel] &= np.uint8(is_data & is_sane)


def level_pixels(pixels: np.ndarray, rows: np.ndarray, valid: np.ndarray) -> np.ndarray | None:
    """Return which valid pixels are level, or None if none is.

    A pixel is level if it has the same value in all the bands at the positions `rows`, as fill does.
    """
    check_shapes(bn=pixels, n=valid)
    check_indices(rows, len(pixels))
    level = np.empty(len(valid), np.uint8)
    if _level(pixels, rows, valid.view(np.uint8), level):
        return level.view(bool)
    return None


@kernel
def _level(pixels: np.ndarray, rows: np.ndarray, valid: np.ndarray, level: np.ndarray) -> int:
    """Flag in `level` the valid pixels that have one value in all the bands `rows`. Return 1 if any has, or else 0.

    Each band is compared with the first, from the last one back.
    """
    found = 0
    for start in range(0, len(valid), LEVEL_RUN):
        flags = level[start : start + LEVEL_RUN]
        first_values = pixels[rows[0], start:]
        run_valid = valid[start:]
        for index in range(len(rows)):
            values = pixels[rows[len(rows) - 1 - index], start:]
            any_level = np.uint8(0)
            for pixel in range(len(flags)):
                if index:
                    level_so_far = flags[pixel]
                else:
                    level_so_far = run_valid[pixel]
                flag = np.uint8(level_so_far & np.uint8(values[pixel] == first_values[pixel]))
                flags[pixel] = flag
                any_level = np.uint8(any_level | flag)
            if not any_level:
                break
        found |= int(any_level)
    return found


def jittered_positions(stride: float, image_width: int, rows: range, columns: range) -> np.ndarray:
    """Return one pseudo-random position from each `stride` pixels in scan order, as far as they lie in a block.

    Positions count through the whole image, so the choice does not depend on the blocks.
    """
    most_in_a_row = int(len(columns) / stride) + 3  # A row may cut a stride at either end.
    positions = np.empty(len(rows) * most_in_a_row, np.int64)
    found = _jittered(float(stride), image_width, rows.start, rows.stop, columns.start, columns.stop, positions)
    return positions[:found]


@helper
def _scramble(value: np.uint64) -> np.uint64:
    """Return pseudo-random bits that depend only on the value, by the finaliser of SplitMix64."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def _jittered(stride: float, width: int, top: int, bottom: int, left: int, right: int, positions: np.ndarray) -> int:
    """Number the strides through the whole image, draw a position in each, and keep those inside the block."""
    found = 0
    for row in range(top, bottom):
        first = row * width + left
        stop = row * width + right
        for stride_number in range(int(first / stride), int(stop / stride) + 1):
            random_bits = _scramble(np.uint64(stride_number + 1)) >> np.uint64(64 - JITTER_BITS)
            jitter = random_bits / 2.0**JITTER_BITS  # from 0 to 1
            position = int((stride_number + jitter) * stride)
            if first <= position < stop:
                positions[found] = position
                found += 1
    return found
