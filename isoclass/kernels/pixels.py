"""Kernels that choose and rearrange pixels."""

import numpy as np

from isoclass.kernels.jit.native import Fixed, check_indices, check_shapes, helper, kernel
from isoclass.limits import MAX_MAGNITUDE

RUN = 64  # pixels moved together, so that both layouts stay in the cache


def deinterleave(interleaved: np.ndarray, planar: np.ndarray | None = None) -> np.ndarray:
    """(n, bands) to (bands, n)."""
    planar = np.empty(interleaved.shape[::-1], interleaved.dtype) if planar is None else planar
    check_shapes(nb=interleaved, bn=planar)
    _deinterleave(interleaved.reshape(-1), Fixed(len(planar)), planar)
    return planar


@kernel
def _deinterleave(values: np.ndarray, bands: int, planar: np.ndarray) -> None:
    count = planar.shape[1]
    whole = count - count % RUN
    for start in range(0, whole, RUN):
        run = values[start * bands :]
        for band in range(bands):
            target = planar[band, start:]
            for pixel in range(RUN):
                target[np.uint64(pixel)] = run[np.uint64(pixel * bands + band)]
    for pixel in range(whole, count):
        for band in range(bands):
            planar[band, pixel] = values[pixel * bands + band]


def undo_differences(rows: np.ndarray, step: int) -> None:
    """TIFF's horizontal predictor, in place: each value is stored less the one `step` before it in its row."""
    check_shapes(rc=rows)
    _accumulate(rows.view(f"u{rows.itemsize}"), Fixed(step))


@kernel
def _accumulate(rows: np.ndarray, step: int) -> None:
    for row in range(len(rows)):
        values = rows[row]
        for first in range(step):
            total = values[first]
            for place in range(1, len(values) // step):
                at = np.uint64(place * step + first)
                total += values[at]
                values[at] = total


def resample(source: np.ndarray, rows: np.ndarray, columns: np.ndarray, target: np.ndarray) -> None:
    """target[y, x] = source[rows[y], columns[x]]."""
    check_shapes(yx=target, y=rows, x=columns, rc=source)
    check_indices(rows, len(source))
    check_indices(columns, source.shape[1])
    _resample(source, rows, columns, int((columns == np.arange(len(columns)) // 2).all()), target)


@kernel
def _resample(source: np.ndarray, rows: np.ndarray, columns: np.ndarray, is_doubling: int, target: np.ndarray) -> None:
    for y in range(len(rows)):
        values, row = source[rows[y]], target[y]
        pairs = len(row) // 2 if is_doubling else 0
        for x in range(pairs):
            row[np.uint64(2 * x)] = row[np.uint64(2 * x + 1)] = values[np.uint64(x)]
        for x in range(2 * pairs, len(row)):
            row[np.uint64(x)] = values[np.uint64(columns[np.uint64(x)])]


def clear_nodata(pixels: np.ndarray, declared: np.ndarray, nodata: np.ndarray, valid: np.ndarray) -> None:
    """Clear `valid` where a band holds its `nodata`, if `declared`, or a float that is not a sane number."""
    check_shapes(bn=pixels, b=(declared, nodata), n=valid)
    if pixels.dtype.kind == "f" or declared.any():
        limit = np.array([MAX_MAGNITUDE], "f4")
        _clear_nodata(pixels, declared, nodata, limit, pixels.dtype.kind == "f", valid.view(np.uint8))


@kernel
def _clear_nodata(
    pixels: np.ndarray, declared: np.ndarray, nodata: np.ndarray, limit: np.ndarray, is_float: bool, valid: np.ndarray
) -> None:
    for start in range(0, len(valid), 64 * RUN):
        flags, largest = valid[start : start + 64 * RUN], limit[0]
        for band in range(len(pixels)):
            values, absent, is_free = pixels[band, start:], nodata[band], not declared[band]
            for pixel in range(len(flags)):
                is_sane = abs(values[pixel]) < largest if is_float else True
                flags[pixel] &= np.uint8((is_free | (values[pixel] != absent)) & is_sane)


def level_pixels(pixels: np.ndarray, rows: np.ndarray, valid: np.ndarray) -> np.ndarray | None:
    """The valid pixels that have one value in all these rows; None if there is none."""
    check_shapes(bn=pixels, n=valid)
    check_indices(rows, len(pixels))
    level = np.empty(len(valid), np.uint8)
    return level.view(bool) if _level(pixels, rows, valid.view(np.uint8), level) else None


@kernel
def _level(pixels: np.ndarray, rows: np.ndarray, valid: np.ndarray, level: np.ndarray) -> int:
    found = 0
    for start in range(0, len(valid), 16 * RUN):
        flags, first, before = level[start : start + 16 * RUN], pixels[rows[0], start:], valid[start:]
        for index in range(len(rows)):
            values, some = pixels[rows[len(rows) - 1 - index], start:], np.uint8(0)
            for pixel in range(len(flags)):
                flag = np.uint8((flags[pixel] if index else before[pixel]) & np.uint8(values[pixel] == first[pixel]))
                flags[pixel] = flag
                some = np.uint8(some | flag)
            if not some:
                break
        found |= int(some)
    return found


def jittered_positions(stride: float, image_width: int, rows: range, columns: range) -> np.ndarray:
    """One pseudo-random position from each `stride` pixels in scan order, as far as they lie in a block.

    Positions count through the whole image, so the choice does not depend on the blocks.
    """
    positions = np.empty(len(rows) * (int(len(columns) / stride) + 3), np.int64)
    found = _jittered(float(stride), image_width, rows.start, rows.stop, columns.start, columns.stop, positions)
    return positions[:found]


@helper
def scramble(value: np.uint64) -> np.uint64:
    """The SplitMix64 finaliser."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def _jittered(stride: float, width: int, top: int, bottom: int, left: int, right: int, positions: np.ndarray) -> int:
    found = 0
    for row in range(top, bottom):
        first, stop = row * width + left, row * width + right
        for run in range(int(first / stride), int(stop / stride) + 1):
            jitter = (scramble(np.uint64(run + 1)) >> np.uint64(40)) / 2.0**24
            position = int((run + jitter) * stride)
            if first <= position < stop:
                positions[found] = position
                found += 1
    return found
