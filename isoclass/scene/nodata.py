"""The one rule of validity: a pixel is nodata when any chosen band is nodata, NaN or infinite, or all are fill."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from isoclass.io.raster.grid import Grid, Window
from isoclass.kernels.pixels import without_nodata
from isoclass.scene.bands import Band
from isoclass.scene.stack import Stack, stack_dtype, stored_nodata

WHOLE_IMAGE_BANDS = 3


class NodataRule:
    def __init__(
        self,
        chosen: Sequence[Band],
        every_band: Sequence[Band],
        override: float | str | None,
        grid: Grid,
        origin: tuple[int, int],
    ) -> None:
        declared = [
            band.nodata if override is None else None if isinstance(override, str) else override for band in chosen
        ]
        self.nodata = [stored_nodata(value, band.dtype) for value, band in zip(declared, chosen)]
        self._declared = np.array([value is not None for value in self.nodata])
        self._values = np.array([value or 0 for value in self.nodata], stack_dtype(chosen))
        groups = _fill_groups(every_band, grid) if override is None else []
        self._fills = [_Fill(group, chosen, grid, origin) for group in groups if any(band in chosen for band in group)]

    def check(self, pixels: np.ndarray, window: Window, at: np.ndarray | None) -> tuple[np.ndarray, int]:
        """Which pixels are valid, and how many were taken for fill."""
        valid = without_nodata(pixels, self._declared, self._values)
        found = [fill for each in self._fills if (fill := each.find(pixels, window, at)) is not None]
        if not found:
            return valid, 0
        fill = reduce(np.logical_or, found)
        return valid & ~fill, int(np.count_nonzero(fill))


class _Fill:
    """Pixels that are 0 in every band of a group. The bands not chosen are read only where that could be so."""

    def __init__(self, group: Sequence[Band], chosen: Sequence[Band], grid: Grid, origin: tuple[int, int]) -> None:
        self._rows = [position for position, band in enumerate(chosen) if band in group]
        unchosen = [band for band in group if band not in chosen and _lies_on(band, grid)]
        self._unchosen = Stack(unchosen, grid, origin) if unchosen else None

    def find(self, pixels: np.ndarray, window: Window, at: np.ndarray | None) -> np.ndarray | None:
        fill = np.ones(pixels.shape[1], bool)
        for position in self._rows:
            fill &= pixels[position] == 0
            if not fill.any():
                return None
        if self._unchosen:
            fill &= ~self._unchosen.read(window, with_masks=False).pixels(at).any(0)
        return fill


def _fill_groups(every_band: Sequence[Band], grid: Grid) -> list[list[Band]]:
    """The sets of bands in which 0 throughout means fill, among those that declare nothing about validity."""
    bands = [band for band in every_band if not band.is_quality]
    silent = [band for band in bands if not band.declares_validity]
    if len(bands) == 1:  # 0 is a real value in a height model or a picture
        return [silent] if silent and grid.is_georeferenced and bands[0].dtype.kind == "u" else []
    # A whole image keeps its fill when heights or an index are stacked beside it.
    images: dict[object, list[Band]] = {}
    for band in silent:
        if band.source.count > 1 or band.is_numbered:
            images.setdefault(band.source if band.source.count > 1 else "band files", []).append(band)
    whole = [group for group in images.values() if len(group) >= WHOLE_IMAGE_BANDS]
    return whole or ([silent] if len(silent) > 1 else [])


def _lies_on(band: Band, grid: Grid) -> bool:
    own = band.source.grid
    return own.window == grid.window or (own.transform is not None and grid.transform is not None)
