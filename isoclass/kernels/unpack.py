"""Part pixels that are stored one after another into bands. jit/native.py says why indices are wrapped in np.uint64."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

from isoclass.kernels.jit.native import Fixed, kernel

RUN_VALUES = 1 << 12  # of a stored row, which stay in the nearest cache while every band is taken from them
SHORTEST_RUN = 64  # pixels


def unpack(stored: np.ndarray, bands: Sequence[int], target: np.ndarray, are_differences: bool = False) -> None:
    """Fill `target`, which is (bands, rows, columns), from the upper left of `stored`, which is (rows, columns, bands).

    `bands` are the positions of the wanted bands in a stored pixel. The target may be part of a larger array.
    If the values `are_differences`, each is stored less the one on its left, as TIFF's horizontal predictor has it.
    """
    if not target.size:
        return
    band_count, height, width = target.shape
    stored_rows, stored_columns, stored_bands = stored.shape
    value_bytes = stored.itemsize
    has_bands = len(bands) == band_count and 0 <= min(bands) <= max(bands) < stored_bands
    has_pixels = height <= stored_rows and width <= stored_columns
    has_plain_rows = width == 1 or target.strides[2] == value_bytes
    if not (has_bands and has_pixels and has_plain_rows and min(target.strides) >= 0 and target.dtype == stored.dtype):
        raise ValueError(f"an array of shape {stored.shape} cannot fill this one of shape {target.shape}")

    bits = f"u{value_bytes}"  # The differences are of the bits, and wrap around.
    band_step = target.strides[0] // value_bytes
    row_step = target.strides[1] // value_bytes
    span = (band_count - 1) * band_step + (height - 1) * row_step + width
    flat = as_strided(target, (span,), (value_bytes,)).view(bits)
    rows = stored[:height].reshape(height, -1).view(bits)
    _unpack(rows, Fixed(stored_bands), np.array(bands), are_differences, band_step, row_step, width, flat)


@kernel
def _unpack(
    rows: np.ndarray,
    stored_bands: int,
    bands: np.ndarray,
    are_differences: bool,
    band_step: int,
    row_step: int,
    width: int,
    target: np.ndarray,
) -> None:
    """Copy a run of pixels band by band, in two rows at once, since a running sum must wait for its last term."""
    run = max(RUN_VALUES // stored_bands, SHORTEST_RUN)
    for upper in range(0, len(rows), 2):
        lower = min(upper + 1, len(rows) - 1)
        for start in range(0, width, run):
            count = min(run, width - start)
            for place in range(len(bands)):
                upper_values = rows[upper, start * stored_bands + bands[place] :]
                lower_values = rows[lower, start * stored_bands + bands[place] :]
                upper_start = place * band_step + upper * row_step + start
                lower_start = place * band_step + lower * row_step + start
                upper_target = target[upper_start:]
                lower_target = target[lower_start:]
                if not are_differences:
                    for x in range(count):
                        upper_target[np.uint64(x)] = upper_values[np.uint64(x * stored_bands)]
                    for x in range(count):
                        lower_target[np.uint64(x)] = lower_values[np.uint64(x * stored_bands)]
                    continue

                upper_sum = np.uint64(0)
                lower_sum = np.uint64(0)
                if start:
                    upper_sum += target[upper_start - 1]
                    lower_sum += target[lower_start - 1]
                for x in range(count):
                    upper_sum += upper_values[np.uint64(x * stored_bands)]
                    lower_sum += lower_values[np.uint64(x * stored_bands)]
                    upper_target[np.uint64(x)] = upper_sum
                    lower_target[np.uint64(x)] = lower_sum
