"""Which pixels of an image are data: none that is nodata in any chosen band, NaN, infinite, or fill."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from isoclass.io.raster.grid import Grid, Window
from isoclass.kernels.pixels import clear_nodata, level_pixels
from isoclass.scene.bands import Band
from isoclass.scene.fill import NEVER_MEASURED, SATURATED, border_values
from isoclass.scene.stack import Stack, stack_dtype, stored_nodata

WHOLE_IMAGE_BANDS = 3


class NodataRule:
    """`override` replaces the values that the files declare, and the search for fill."""

    def __init__(
        self,
        chosen: Sequence[Band],
        every_band: Sequence[Band],
        override: Sequence[float] | None,
        grid: Grid,
        origin: tuple[int, int],
    ) -> None:
        def table(values: Sequence[float | None]) -> tuple[np.ndarray, np.ndarray]:
            stored = [stored_nodata(value, band.dtype) for value, band in zip(values, chosen)]
            return np.array([each is not None for each in stored]), np.array([each or 0 for each in stored], dtype)

        dtype, count = stack_dtype(chosen), len(chosen)
        rows = [[band.nodata for band in chosen]] if override is None else [[each] * count for each in override]
        self._declared = [table(values) for values in rows or [[None] * count]]
        self.first_nodata = self._declared[0][1][0] if self._declared[0][0][0] else None
        self._markers = [table([each] * count) for each in NEVER_MEASURED if override is None and dtype.kind != "u"]
        groups = _fill_groups(every_band) if override is None else []
        self._fills = [_Fill(group, chosen, grid, origin) for group in groups if any(band in chosen for band in group)]

    def check(self, pixels: np.ndarray, window: Window, at: np.ndarray | None) -> tuple[np.ndarray, int]:
        """Which pixels are valid, and how many were taken for fill."""
        valid, fill = np.ones(pixels.shape[1], bool), 0
        for applies, values in self._declared:
            clear_nodata(pixels, applies, values, valid)
        if self._markers and np.fmin.reduce(pixels, None, initial=0) <= max(NEVER_MEASURED):
            before = np.count_nonzero(valid)
            for applies, values in self._markers:
                clear_nodata(pixels, applies, values, valid)
            fill = int(before - np.count_nonzero(valid))
        for each in self._fills:
            if (found := each.find(pixels, valid, window, at)) is not None:
                valid &= ~found
                fill += int(np.count_nonzero(found))
        return valid, fill


class _Fill:
    """Pixels with one fill value in every band of a group. Bands not chosen are read only where that could be so."""

    def __init__(self, group: Sequence[Band], chosen: Sequence[Band], grid: Grid, origin: tuple[int, int]) -> None:
        group = [band for band in group if _lies_on(band, grid)]
        self._group, self._grid = group, grid
        self._rows = np.array([position for position, band in enumerate(chosen) if band in group])
        unchosen = [band for band in group if band not in chosen]
        self._unchosen = Stack(unchosen, grid, origin) if unchosen else None
        # 0 is a real value in a height model or a picture, and may be one where a file says what is not.
        self._zero_may_be_fill = len(group) > 1 or (grid.is_georeferenced and group[0].dtype.kind == "u")
        self._anywhere: list[float] = [*SATURATED] if len(group) > 1 else []
        self._anywhere += [0] if self._zero_may_be_fill and not any(band.declares_validity for band in group) else []
        self._at_border: list[float] | None = [] if any(band.has_mask for band in group) else None

    def find(self, pixels: np.ndarray, valid: np.ndarray, window: Window, at: np.ndarray | None) -> np.ndarray | None:
        if (level := level_pixels(pixels, self._rows, valid)) is None:
            return None
        values = pixels[self._rows[0]]
        fill = level & _among(values, self._anywhere)
        if (level ^ fill).any():  # only now is the border worth reading
            fill |= level & _among(values, self._border())
        if not fill.any():
            return None
        if self._unchosen:
            fill &= (self._unchosen.read(window, with_masks=False).pixels(at) == values).all(0)
        return fill

    def _border(self) -> list[float]:
        if self._at_border is None:
            declared = {band.nodata for band in self._group if band.nodata is not None}
            found = border_values(Stack(self._group, self._grid, (0, 0)), self._grid, declared)
            self._at_border = [value for value in found if value or self._zero_may_be_fill]
        return self._at_border


def _among(values: np.ndarray, wanted: Sequence[float]) -> np.ndarray:
    found = np.zeros(len(values), bool)
    for value in wanted:
        if (stored := stored_nodata(value, values.dtype)) is not None:
            found |= values == stored
    return found


def _fill_groups(every_band: Sequence[Band]) -> list[list[Band]]:
    """A whole image keeps its fill when heights, an index or another date are stacked beside it."""
    bands = [band for band in every_band if not band.quality]
    images: dict[object, list[Band]] = {}
    seen = Counter[object]()
    for band in bands:
        file, colour = band.source if band.info.place else None, band.info.number or band.info.common_name
        if file or colour:  # a colour that comes again begins another date
            seen[file, colour] += 1
            images.setdefault((file, seen[file, colour] if colour else 1), []).append(band)
    whole = [group for group in images.values() if len(group) >= WHOLE_IMAGE_BANDS]
    silent = [band for band in bands if not band.declares_validity]
    return whole or ([silent] if len(silent) > 1 else [bands] if bands else [])


def _lies_on(band: Band, grid: Grid) -> bool:
    own = band.source.grid
    return own.window == grid.window or (own.transform is not None and grid.transform is not None)
