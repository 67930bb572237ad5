"""Which pixels of an image are data: none that is nodata in any chosen band, NaN, infinite, or fill."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from isoclass.io.raster.window import Window
from isoclass.kernels.pixels import clear_nodata, level_pixels
from isoclass.scene.fill import NEVER_MEASURED, SATURATED, Reader, border_values, is_marker


@dataclass
class Fill:
    """Finds the pixels that have one fill value in every band of a group."""

    rows: np.ndarray  # where the group's bands lie among the chosen ones
    read_whole: Reader  # all of the group, in the windows of `whole`
    whole: Window
    zero_may_be_fill: bool  # it is a real value in a height model or a picture
    declared: Collection[float] = ()
    has_mask: bool = False
    read_unchosen: Reader | None = None  # in the windows of the blocks; only where a pixel could be fill
    _at_border: list[float] | None = None

    def find(self, pixels: np.ndarray, valid: np.ndarray, window: Window, at: np.ndarray | None) -> np.ndarray | None:
        if (level := level_pixels(pixels, self.rows, valid)) is None:
            return None
        values = pixels[self.rows[0]]
        anywhere = SATURATED * (len(self.rows) > 1 or bool(self.read_unchosen))
        anywhere += (0,) * (self.zero_may_be_fill and not (self.declared or self.has_mask))
        fill = level & _among(values, anywhere)
        if not self.has_mask:
            if self._at_border is None and _may_hold_marker(values[level ^ fill]):
                found = border_values(self.read_whole, self.whole, self.declared)
                self._at_border = [value for value in found if value or self.zero_may_be_fill]
            fill |= level & _among(values, self._at_border or ())
        if not fill.any():
            return None
        if self.read_unchosen:
            fill &= (self.read_unchosen(window)[:, slice(None) if at is None else at] == values).all(0)
        return fill


class NodataRule:
    def __init__(
        self, dtypes: Sequence[np.dtype], declared: Sequence[Sequence[float | None]], fills: Sequence[Fill] | None
    ) -> None:
        """Each row of `declared` has a value or None for each band. With `fills` of None, no fill is looked for."""

        def table(values: Sequence[float | None]) -> tuple[np.ndarray, np.ndarray]:
            stored = list(map(stored_nodata, values, dtypes))
            return np.array([each is not None for each in stored]), np.array([each or 0 for each in stored], dtype)

        dtype, count = common_dtype(dtypes), len(dtypes)
        self._declared = [table(values) for values in declared or [[None] * count]]
        self._markers = [table([each] * count) for each in NEVER_MEASURED if fills is not None and dtype.kind != "u"]
        self._fills = fills or ()

    def check(
        self, pixels: np.ndarray, window: Window, at: np.ndarray | None, allowed: np.ndarray | None = None
    ) -> tuple[np.ndarray, int]:
        """Which of the allowed pixels are valid, and how many were taken for fill."""
        valid, fill = np.ones(pixels.shape[1], bool) if allowed is None else allowed, 0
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


def _may_hold_marker(values: np.ndarray) -> bool:
    """Only then is the border worth reading."""
    return len(values) > 4096 or any(not value or is_marker(value) for value in set(values.tolist()))


def _among(values: np.ndarray, wanted: Sequence[float]) -> np.ndarray:
    found = np.zeros(len(values), bool)
    for value in wanted:
        if (stored := stored_nodata(value, values.dtype)) is not None:
            found |= values == stored
    return found


def common_dtype(dtypes: Sequence[np.dtype]) -> np.dtype:
    """One that holds them all, and that the kernels take."""
    dtype = np.result_type(*dtypes)
    return np.dtype(np.float64) if dtype.itemsize >= 8 or dtype == np.float16 else dtype


def stored_nodata(value: float | None, dtype: np.dtype) -> np.generic | None:
    """`value` as a band of this type would hold it; None if it cannot, or if it is never valid anyway."""
    if value is None or not np.isfinite(value):
        return None
    if dtype.kind == "f":
        return dtype.type(value) if abs(value) <= np.finfo(dtype).max else None
    limits = np.iinfo(dtype)
    if value != int(value) or not float(limits.min) <= value <= float(limits.max):
        return None
    return dtype.type(min(int(value), limits.max))
