"""A scene alone knows about files, bands, windows and validity. It yields blocks."""

import copy
import os
import shlex
import threading
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Self

import numpy as np

from isoclass.errors import FileError
from isoclass.io.raster.dataset import Raster, gdal_environment
from isoclass.io.raster.grid import Grid, common_grid, corners, envelope, snapped
from isoclass.io.raster.layout import plan_blocks
from isoclass.io.raster.window import Window
from isoclass.io.request import SceneRequest
from isoclass.runtime import journal
from isoclass.runtime.parallel import Resources
from isoclass.scene.bands import Band, named_by_files, read_bands
from isoclass.scene.file_nodata import nodata_rule
from isoclass.scene.mask import open_masks
from isoclass.scene.selection import refuse_neighbouring_scenes, requested_bands, without
from isoclass.scene.source import KEPT_SHARE, Source
from isoclass.scene.stack import Raw, Stack
from isoclass.stats.band_matching import StoredBands
from isoclass.stats.bands import band_titles
from isoclass.stats.rules import Block


class Scene(Source):
    """`grid` describes the requested part of the image, which lies at `part` in `full_grid`."""

    full_grid: Grid

    def __init__(self, request: SceneRequest, resources: Resources, stored: StoredBands | None = None) -> None:
        """With `stored`, the scene has those bands, in their order."""
        self.request, self.resources = request, resources
        first, *others = (item.path for item in request.inputs)
        self.name = f"{first} (and {len(others)} more)" if others else first
        self._rasters = [Raster(item.path) for item in request.inputs]
        self._every_band = named_by_files([band for raster in self._rasters for band in read_bands(raster)])
        by_input = [[band for band in self._every_band if band.source.raster is raster] for raster in self._rasters]
        self.bands = requested_bands(request, by_input)
        may_set_aside = not (stored or request.bands or any(item.bands for item in request.inputs))
        if stored:
            self._take(stored)
        elif may_set_aside:
            self.bands = without(self.bands, [band for band in self.bands if band.is_bad], "bad by the ENVI header")
        self.full_grid = common_grid({band.source.raster.path: band.source.grid for band in self.bands})
        if not (request.bbox or request.window):
            refuse_neighbouring_scenes(self.bands)
        self._masks = open_masks(request.masks, self.full_grid)
        self._set_up(self._requested_part())
        if may_set_aside and (empty := self.empty_bands()):
            self.bands = without(self.bands, empty, "all nodata")
            self._set_up(self.part)
        if any(band.source.grid.window != self.full_grid.window for band in self.bands):
            journal.note(
                "the inputs differ in resolution or extent; they are read onto the finest grid, nearest neighbour, "
                f"over their common {self.full_grid.width} x {self.full_grid.height} pixels"
            )

    def _take(self, stored: StoredBands) -> None:
        infos = [band.info for band in self.bands]
        good = [at for at, band in enumerate(self.bands) if not band.is_bad]
        usual = good if len(good) == len(stored.bands) else list(range(len(infos)))
        order, self.is_surely_matched = stored.match(infos, usual, self.name)
        self.bands = [self.bands[at] for at in order]
        titles, theirs = band_titles([band.info for band in self.bands]), band_titles(stored.bands)
        if order != usual or titles != theirs:
            pairs = (own if own == other else f"{own} as {other}" for own, other in zip(titles, theirs))
            journal.note(f"the bands are matched to those of {stored.source}: {', '.join(pairs)}")

    def _set_up(self, part: Window) -> None:
        self.part, self._kept = part, _Kept()
        self.grid: Grid = self.full_grid.crop(part)
        self._nodata_rule = nodata_rule(self.bands, self._every_band, self.request.nodata, self.full_grid, part[:2])
        self._stack = Stack(self.bands, self.full_grid, part[:2], self._nodata_rule.first_nodata)
        self.extent, self.whole = self.grid.window, self.full_grid.window.moved(-part.left, -part.top)
        self.dtype, self.band_infos = self._stack.dtype, tuple(band.info for band in self.bands)

    def _requested_part(self) -> Window:
        whole, window, bbox = self.full_grid.window, self.request.window, self.request.bbox
        if window:
            part = Window(*window)
            if whole.clipped(part.grown(0)) != part:
                raise FileError(
                    f"{self.name}: the window of {part.width} x {part.height} pixels from column {part.left}, row "
                    f"{part.top} (counted from 0) lies outside its {whole.width} x {whole.height} pixels; shrink it"
                )
            return part
        if bbox:
            if self.full_grid.transform is None:
                raise FileError(f"{self.name} has no map grid for `bbox`; use `window`")
            if inside := whole.clipped(snapped(envelope(*self.full_grid.to_pixels(*corners(bbox))))):
                return inside
            raise FileError(f"{self.name}: `bbox` lies outside the image; choose within {self.full_grid.describe()}")
        return whole

    def matched_to(self, stored: StoredBands) -> Self:
        if stored.bands == self.band_infos:
            return self
        return type(self)(self.request, self.resources, stored)

    def in_use(self) -> AbstractContextManager[object]:
        return gdal_environment(self.resources.memory)

    def how_to_scale(self) -> str:
        request = self.request
        words = [item.path + (f"(:{','.join(map(str, item.bands))})" if item.bands else "") for item in request.inputs]
        stem = os.path.splitext(os.path.basename(request.inputs[0].path.rstrip("/")))[0]
        words.append(f"{stem}_byte.tif" if len(words) == 1 else "stack_byte.tif")
        if request.bands:
            words += ["--bands", ",".join(map(str, request.bands))]
        if request.nodata is not None:
            words.append(f"--nodata={','.join(map(str, request.nodata)) or 'none'}")
        return f"first run: {shlex.join(['isoclass', 'scale', *words])}"

    @property
    def has_single_band_files(self) -> bool:
        return len(self._every_band) == len(self._rasters)

    def files(self) -> set[str]:
        return {file for each in (*self._rasters, *self._masks) for file in each.files()}

    def no_valid_pixel(self) -> FileError:
        if 0 < len(empty := self.empty_bands()) < len(self.bands):
            titles = ", ".join(title for band, title in zip(self.bands, self.band_titles) if band in empty)
            return FileError(f"{self.name} has no valid pixel in {titles}; classify and train without, by `bands`")
        return FileError(f"{self.name} has no valid pixel to work on; check `nodata`, `mask` and the window")

    def has_valid_pixel(self, is_masked: bool = True) -> bool:
        masks, self._masks = self._masks, self._masks if is_masked else []
        try:
            return any(self.read(window, keep=True).valid.any() for window in self.from_the_middle())
        finally:
            self._masks = masks

    def is_wholly_masked(self) -> bool:
        return bool(self._masks) and not self.has_valid_pixel() and self.has_valid_pixel(is_masked=False)

    def empty_bands(self) -> list[Band]:
        """Those that are nodata over the whole image. One block usually shows that there is none."""
        can_be_empty = (
            any(band.declares_validity or band.dtype.kind != "u" for band in self.bands) or self.request.nodata
        )
        if len(self.bands) == 1 or not can_be_empty or self.has_valid_pixel(is_masked=False):
            return []
        whole = self.uncropped()

        def is_empty(band: Band) -> bool:
            stack = Stack([band], self.full_grid, (0, 0))
            rule = nodata_rule([band], (), self.request.nodata, self.full_grid, (0, 0))
            for window in whole.from_the_middle():
                raw = stack.read(window)
                if (rule.check(raw.pixels(), window, None)[0] & (True if raw.unmasked is None else raw.unmasked)).any():
                    return False
            return True

        return list(filter(is_empty, self.bands))

    def uncropped(self) -> Self:
        """The same bands and mask over the whole image."""
        if self.part == self.full_grid.window:
            return self
        whole = copy.copy(self)
        whole.request = replace(self.request, window=None, bbox=None)
        whole._set_up(self.full_grid.window)
        whole._kept = _Kept(closed=True)
        return whole

    def windows(self, extra_bytes: int = 0) -> list[Window]:
        placements = self._stack.placements
        costly = {source: place for source, place in placements.items() if not source.is_plain} or placements
        shapes = [place.block_shape(source.block_shape, source.is_plain) for source, place in costly.items()]
        unit = max(rows for rows, _ in shapes), max(columns for _, columns in shapes)
        offset = next((place.shift for place in costly.values() if place.shift), self.part[:2])
        pixel_bytes = len(self.bands) * self.dtype.itemsize
        return plan_blocks(self.grid.window, unit, offset, pixel_bytes, self.resources, extra_bytes)

    def read(self, window: Window, at: np.ndarray | None = None, keep: bool = False) -> Block:
        raw = self._kept.get(window) or self._stack.read(window)
        pixels = raw.pixels(at)
        valid, fill = self._nodata_rule.check(pixels, window, at)
        if raw.unmasked is not None:
            valid &= raw.unmasked if at is None else raw.unmasked[at]
        for mask in self._masks:
            if valid.any():
                allowed = mask.read(window.moved(*self.part[:2]))
                valid &= allowed if at is None else allowed[at]
        # A block of fill decodes in no time.
        if keep and valid.any() and not all(band.source.is_plain for band in self.bands):
            self._kept.add(window, raw, KEPT_SHARE * self.resources.memory)
        return Block(pixels, valid, fill)

    def reserve(self, size: int) -> None:
        self._kept.reserve(size, KEPT_SHARE * self.resources.memory)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._kept = _Kept()
        for raster in self._rasters:
            raster.close()


class _Kept:
    """Decoded blocks, kept while they fit."""

    def __init__(self, closed: bool = False) -> None:
        self._blocks: dict[Window, Raw] = {}
        self._used = np.inf if closed else 0.0
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Kept, (True,)  # workers get windows, never pixels

    def get(self, window: Window) -> Raw | None:
        return self._blocks.get(window)

    def add(self, window: Window, raw: Raw, budget: float) -> None:
        with self._lock:
            if window not in self._blocks and self._used + raw.size <= budget:
                self._blocks[window] = raw
                self._used += raw.size

    def reserve(self, size: int, budget: float) -> None:
        with self._lock:
            self._used += size
            while self._blocks and self._used > budget:
                self._used -= self._blocks.popitem()[1].size
