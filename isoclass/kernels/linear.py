"""Linear maps of pixels."""

import numpy as np

from isoclass.kernels.decide import dot, fill_tile
from isoclass.kernels.jit.lanes import LANES, load, scratch, store, where
from isoclass.kernels.jit.native import check_shapes, kernel


def stretch(pixels: np.ndarray, valid: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Each band's low to high becomes 1 to 255, rounded and clipped; nodata becomes 0."""
    check_shapes(bn=pixels, n=valid, b=(lows, highs))
    stretched = np.empty(pixels.shape, np.uint8)
    _stretch(pixels, valid, lows, 254 / np.where(highs > lows, highs - lows, np.inf), stretched)
    return stretched


@kernel
def _stretch(pixels: np.ndarray, valid: np.ndarray, lows: np.ndarray, gains: np.ndarray, stretched: np.ndarray) -> None:
    for band in range(len(pixels)):
        for start in range(0, len(valid), LANES):
            level = (load(pixels[band], start) - lows[band]) * gains[band] + 1.5
            level = where(level > 1, where(level < 255, level, 255), 1)
            store(stretched[band], start, where(load(valid, start) > 0, level, 0))


def project(pixels: np.ndarray, valid: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """axes @ (pixel - mean) as float32; nodata becomes NaN."""
    check_shapes(bn=pixels, n=valid, b=mean, kb=axes)
    projected = np.empty((len(axes), len(valid)), np.float32)
    _project(pixels, valid, np.ones(len(mean)), np.ascontiguousarray(axes), -axes @ mean, scratch(len(mean)), projected)
    return projected


@kernel
def _project(
    pixels: np.ndarray,
    valid: np.ndarray,
    ones: np.ndarray,
    axes: np.ndarray,
    offsets: np.ndarray,
    tile: np.ndarray,
    projected: np.ndarray,
) -> None:
    for start in range(0, len(valid), LANES):
        fill_tile(tile, pixels, start, ones)
        present = load(valid, start) > 0
        for axis in range(len(axes)):
            store(projected[axis], start, where(present, dot(tile, axes[axis], len(pixels), offsets[axis]), np.nan))
