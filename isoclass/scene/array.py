"""An array of (bands, rows, columns) as an image, and one of (rows, columns) as its sites."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from isoclass.errors import UsageError
from isoclass.io.raster.layout import plan_blocks
from isoclass.io.raster.window import Window
from isoclass.limits import MAX_BANDS
from isoclass.runtime.parallel import Resources, Threads, available_cores
from isoclass.scene.fill import corner_values
from isoclass.scene.nodata import Fill, NodataRule, common_dtype
from isoclass.scene.patches import Patch, Sites, factorize
from isoclass.scene.source import Source
from isoclass.stats.bands import BandInfo
from isoclass.stats.legend import Label, MapClass, number_classes
from isoclass.stats.rules import Block


class ArraySource(Source):
    """Masked pixels are nodata, and fill is found as in a file."""

    name = "the array"

    def __init__(self, pixels: np.ndarray) -> None:
        pixels = np.asanyarray(pixels)
        if pixels.ndim != 3 or not pixels.size or len(pixels) > MAX_BANDS or pixels.dtype.kind not in "iuf":
            raise UsageError(
                f"`pixels` is {pixels.dtype} of shape {pixels.shape}; give what isoclass.open returns, "
                f"or numbers as (bands, rows, columns), with at most {MAX_BANDS} bands"
            )
        bands, height, width = pixels.shape
        self._pixels, self._mask = np.ma.getdata(pixels), np.ma.getmask(pixels)
        self.extent = self.whole = Window(0, 0, width, height)
        self.dtype, self.band_infos = common_dtype([pixels.dtype]), (BandInfo(),) * bands
        self.resources = Resources.serial()
        fill = Fill(np.arange(bands), self._values, self.whole, bands > 1, has_mask=bool(np.any(self._mask)))
        self._nodata_rule = NodataRule([self.dtype] * bands, (), [fill])

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with closing(Threads(available_cores())) as threads:
            self.resources = replace(self.resources, blocks=threads, local=threads)
            yield

    def _values(self, window: Window) -> np.ndarray:
        return np.ascontiguousarray(self._pixels[:, *window.slices_in(self.whole)], self.dtype).reshape(-1, window.size)

    def windows(self, extra_bytes: int = 0) -> list[Window]:
        pixel_bytes = len(self.band_infos) * self.dtype.itemsize
        return plan_blocks(self.extent, (1, self.extent.width), (0, 0), pixel_bytes, self.resources, extra_bytes)

    def read(self, window: Window, at: np.ndarray | None = None, keep: bool = False) -> Block:
        rows, columns = window.slices_in(self.whole)
        places = (rows, columns) if at is None else (at // window.width + window.top, at % window.width + window.left)
        pixels = np.ascontiguousarray(self._pixels[:, *places], self.dtype).reshape(len(self._pixels), -1)
        valid, fill = self._nodata_rule.check(pixels, window, at)
        if isinstance(self._mask, np.ndarray):
            valid &= ~self._mask[:, *places].any(0).ravel()
        return Block(pixels, valid, {"fill": fill})


class ArraySites(Sites):
    """0, NaN, masked pixels and a fill value that lines the corners are background."""

    path = "`training`"

    def __init__(self, labels: np.ndarray, whole: Window) -> None:
        labels = np.ma.filled(labels, 0)
        if (
            labels.shape[-2:] != (whole.height, whole.width)
            or labels.size != whole.size
            or labels.dtype.kind not in "biuf"
        ):
            raise UsageError(
                f"`training` is {labels.dtype} of shape {labels.shape}; give a number for each pixel of the image"
            )
        self._labels, self._whole = (
            np.nan_to_num(labels).reshape(whole.height, whole.width),
            whole._replace(left=0, top=0),
        )
        self._background = next(iter(corner_values(self._values, self._whole, ())), 0)

    def _values(self, window: Window) -> np.ndarray:
        return self._labels[window.slices_in(self._whole)].reshape(1, -1)

    def read(self, window: Window, every_point: bool = False) -> Patch | None:
        (values,) = self._values(window)
        at = np.flatnonzero(values != self._background)
        return Patch(at, *factorize(values[at], self.path)) if len(at) else None

    def classes(self, seen: Iterable[Label], resources: Resources) -> dict[Label, MapClass]:
        return number_classes(seen, {}, self.path)
