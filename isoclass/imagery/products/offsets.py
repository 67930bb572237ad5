"""Check a catalogue's offset against the pixels, which some catalogues have already taken it off."""

from collections.abc import Sequence

import numpy as np

from isoclass.bands.info import BandInfo
from isoclass.blocks import Block
from isoclass.errors import FileError
from isoclass.imagery.products.product import Product
from isoclass.imagery.source import Source
from isoclass.imagery.wrappers.wrapper import Wrapper
from isoclass.io.raster.window import Window

BLOCKS = 4  # of those that have valid pixels
PIXELS_PER_BLOCK = 10_000
PIXELS_AT_A_GLANCE = 1000
MOST_IMPOSSIBLE = 0.5  # the share of the pixels
# The correction for the atmosphere leaves water and shadow a little below 0, and lit ground hardly ever.
LOWEST_WHERE_DARK = -0.3  # as shares of the offset's size
LOWEST_WHERE_LIT = -0.1
LIT_REFLECTANCE = 0.1  # in the pixel's brightest band


def check_offsets(product: Product, scene: Source, rows: Sequence[int]) -> None:
    """Refuse a product whose reflectance is well below 0 over most of the scene. Its bands lie at `rows`."""
    shifted = _shifted_rows(scene, rows)
    if not shifted:
        return
    bands = [scene.bands[row] for row in shifted]
    share = _impossible_share(_some_pixels(scene)[shifted], bands)
    if share > MOST_IMPOSSIBLE:
        units = bands[0].units
        assert units
        raise FileError(
            f"{product.path} declares an offset of {units.offset:g}, which makes reflectance negative in about "
            f"{share:.0%} of the scene, so its pixels seem to have lost that offset already; put "
            '"earthsearch:boa_offset_applied": true among the properties of the item, '
            "or name the band files, which are read as they are stored"
        )


class WatchingOffsets(Wrapper):
    """A scene whose offset is checked only if a block that is read anyway casts doubt on it.

    That spares each of a composite's many scenes the decoding of blocks for the check alone.
    """

    def __init__(self, inner: Source, product: Product) -> None:
        super().__init__(inner)
        self._product = product
        self._doubted_rows = _shifted_rows(inner, range(len(inner.bands)))

    def read_allowed(self, allowed: np.ndarray | None, window: Window, at: np.ndarray | None, keep: bool) -> Block:
        """Read a window, and check the whole scene if its reflectance is mostly impossible."""
        block = self.inner.read_allowed(allowed, window, at, keep)
        rows = self._doubted_rows
        if rows:
            step = len(block.valid) // PIXELS_AT_A_GLANCE | 1  # An odd step does not stay in a few columns of a tile.
            spread = np.arange(0, len(block.valid), step)
            numbers = block.pixels[:, spread[block.valid[spread]]]
            if _impossible_share(numbers[rows], [self.bands[row] for row in rows]) > MOST_IMPOSSIBLE:
                check_offsets(self._product, self.inner, rows)
                self._doubted_rows = []
        return block


def _shifted_rows(scene: Source, rows: Sequence[int]) -> list[int]:
    """Return those of the rows whose bands declare a negative offset."""
    shifted = []
    for row in rows:
        units = scene.bands[row].units
        if units and units.offset < 0:
            shifted.append(row)
    return shifted


def _impossible_share(numbers: np.ndarray, bands: Sequence[BandInfo]) -> float:
    """Return the share of some pixels whose reflectance is too far below 0 to be true, or 0 if there are none."""
    if not numbers.size:
        return 0
    scales = np.array([[band.units.scale] for band in bands if band.units])
    offsets = np.array([[band.units.offset] for band in bands if band.units])
    reflectance = numbers * scales + offsets
    lowest = (reflectance / np.abs(offsets)).min(axis=0)
    is_lit = reflectance.max(axis=0) > LIT_REFLECTANCE
    lowest_possible = np.where(is_lit, LOWEST_WHERE_LIT, LOWEST_WHERE_DARK)
    return float((lowest < lowest_possible).mean())


def _some_pixels(scene: Source) -> np.ndarray:
    """Return valid pixels from a few blocks across the scene, as (bands, pixels)."""
    windows = scene.windows()
    step = max(len(windows) // BLOCKS, 1)
    samples = [np.empty((len(scene.bands), 0))]
    # Each round takes evenly spaced blocks. Another, shifted by one, follows only if too few had valid pixels.
    for shift in range(step):
        first = (step // 2 + shift) % step
        for window in windows[first::step]:
            block = scene.read(window, keep=True)
            valid = np.flatnonzero(block.valid)
            if len(valid):
                every = len(valid) // PIXELS_PER_BLOCK + 1
                samples.append(block.pixels[:, valid[::every]])
        if len(samples) > BLOCKS:
            break
    return np.concatenate(samples, axis=1)
