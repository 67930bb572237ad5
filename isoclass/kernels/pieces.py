"""Kernels that bring a piece of a scene onto a composite's grid, into its units, and into its stack."""

import numpy as np

from isoclass.kernels.jit.native import check_shapes, kernel

# What a scene has at a pixel.
ABSENT = 0
HIDDEN = 1  # by cloud or by the scene's own mask
CLEAR = 2


def gather(planes: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return planes[:, positions]. `planes` is (bands, n), and `positions` is of uint32 and must lie below n."""
    gathered = np.empty((len(planes), positions.size), planes.dtype)
    if positions.max() >= planes.shape[1]:
        raise ValueError("a position lies outside the planes")
    as_bits = f"u{planes.itemsize}"  # One variant of the kernel then serves all the types of a size.
    _gather(planes.view(as_bits), positions.reshape(-1), gathered.view(as_bits))
    return gathered.reshape(len(planes), *positions.shape)


@kernel
def _gather(planes: np.ndarray, positions: np.ndarray, gathered: np.ndarray) -> None:
    for band in range(len(planes)):
        values = planes[band]
        target = gathered[band]
        for pixel in range(len(positions)):
            target[np.uint64(pixel)] = values[positions[np.uint64(pixel)]]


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


def paste(pixels: np.ndarray, is_clear: np.ndarray, target: np.ndarray, top: int, left: int) -> None:
    """Copy the clear pixels of a piece into `target`, from a row and a column on.

    Both arrays are (bands, rows, columns), and each of their bands must be contiguous.
    """
    check_shapes(byx=pixels, yx=is_clear, brc=target)
    height, width = is_clear.shape
    _, target_height, target_width = target.shape
    fits = 0 <= top <= target_height - height and 0 <= left <= target_width - width
    if not fits or pixels.dtype != target.dtype:
        raise ValueError("the piece does not fit its target")
    as_bits = f"u{target.itemsize}"
    flags = is_clear.view(np.uint8)
    for values, band in zip(pixels.view(as_bits), target.view(as_bits)):
        _paste(values, flags, band, top, left)


@kernel
def _paste(values: np.ndarray, flags: np.ndarray, target: np.ndarray, top: int, left: int) -> None:
    for row in range(len(values)):
        row_values = values[row]
        row_flags = flags[row]
        row_target = target[top + row, left:]
        for index in range(len(row_values)):
            column = np.uint64(index)
            value = row_values[column]
            kept = row_target[column]
            if row_flags[column]:
                kept = value
            row_target[column] = kept
