"""A scene alone knows about files, bands, windows and validity. It yields blocks."""

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from isoclass.errors import FileError
from isoclass.io.raster.dataset import Raster
from isoclass.io.raster.grid import Grid, Window, common_grid, corners, envelope, snapped
from isoclass.io.raster.layout import plan_blocks
from isoclass.io.request import SceneRequest
from isoclass.limits import MAX_BANDS
from isoclass.runtime import journal
from isoclass.runtime.parallel import AHEAD, Resources
from isoclass.scene.bands import Band, read_bands
from isoclass.scene.mask import Mask
from isoclass.scene.nodata import NodataRule
from isoclass.scene.stack import Raw, Stack
from isoclass.stats.signatures import BandName, band_titles

R = TypeVar("R")
KEPT_SHARE = 0.75  # of the memory budget; blocks under way take the rest


@dataclass(frozen=True)
class Block:
    pixels: np.ndarray  # (bands, n), C-contiguous, in the files' type
    valid: np.ndarray
    fill: int = 0  # pixels taken for undeclared fill

    def valid_pixels(self) -> np.ndarray:
        return self.pixels if self.valid.all() else self.pixels.compress(self.valid, axis=1)


class Scene:
    """Windows count from the corner of the requested part of the image, which `grid` describes."""

    def __init__(self, request: SceneRequest, resources: Resources) -> None:
        self.request, self.resources = request, resources
        self._rasters = [Raster(item.path) for item in request.inputs]
        by_file = [read_bands(raster) for raster in self._rasters]
        self._every_band = [band for bands in by_file for band in bands]
        self.bands = _chosen_bands(request, by_file)
        self.full_grid = common_grid({band.source.raster.path: band.source.grid for band in self.bands})
        self._mask = Mask(request.mask, self.full_grid) if request.mask else None
        self._kept = _Kept()
        self._set_up(self._requested_part())
        if any(band.source.grid.window != self.full_grid.window for band in self.bands):
            journal.note(
                "the inputs differ in resolution or extent; they are read onto the finest grid, nearest neighbour, "
                f"over their common {self.full_grid.width} x {self.full_grid.height} pixels"
            )

    def _set_up(self, part: Window) -> None:
        self.part = part
        self.grid: Grid = self.full_grid.crop(part)
        self._nodata_rule = NodataRule(self.bands, self._every_band, self.request.nodata, self.full_grid, part[:2])
        self._stack = Stack(self.bands, self.full_grid, part[:2], self._nodata_rule.nodata[0])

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
                raise FileError(f"{self.name} has no map grid for --bbox; use --window")
            if inside := whole.clipped(snapped(envelope(*self.full_grid.to_pixels(*corners(bbox))))):
                return inside
            raise FileError(f"{self.name}: --bbox lies outside the image; choose within {self.full_grid.describe()}")
        return whole

    @property
    def name(self) -> str:
        first, *others = (item.path for item in self.request.inputs)
        return f"{first} (and {len(others)} more)" if others else first

    @property
    def dtype(self) -> np.dtype:
        return self._stack.dtype

    @property
    def band_names(self) -> tuple[BandName, ...]:
        return tuple(band.name for band in self.bands)

    @property
    def band_titles(self) -> list[str]:
        return band_titles(self.band_names)

    @property
    def has_single_band_files(self) -> bool:
        return len(self._every_band) == len(self._rasters)

    def files(self) -> set[str]:
        return set().union(*(raster.files() for raster in self._rasters), self._mask.files() if self._mask else ())

    def no_valid_pixel(self) -> FileError:
        return FileError(f"{self.name} has no valid pixel to work on; check --nodata, --mask and the window")

    def reorder(self, order: Sequence[int]) -> None:
        self.bands = [self.bands[position] for position in order]
        self._kept = _Kept()
        self._set_up(self.part)

    def uncropped(self) -> "Scene":
        """The same bands and mask over the whole image."""
        if self.part == self.full_grid.window:
            return self
        whole = copy.copy(self)
        whole.request, whole._kept = replace(self.request, window=None, bbox=None), _Kept(closed=True)
        whole._set_up(self.full_grid.window)
        return whole

    def windows(self, extra_bytes: int = 0) -> list[Window]:
        """`extra_bytes` is the size of a block's result, for each pixel."""
        placements = self._stack.placements
        costly = {source: place for source, place in placements.items() if not source.is_plain} or placements
        shapes = [place.block_shape(source.block_shape, source.is_plain) for source, place in costly.items()]
        unit = max(rows for rows, _ in shapes), max(columns for _, columns in shapes)
        offset = next((place.shift for place in costly.values() if place.shift), self.part[:2])
        pixel_bytes = len(self.bands) * self.dtype.itemsize
        return plan_blocks(self.grid.window, unit, offset, pixel_bytes, self.resources, extra_bytes)

    def map(
        self,
        task: Callable[["Scene", Window], R],
        title: str,
        windows: Sequence[Window] | None = None,
        ahead: int = AHEAD,
    ) -> Iterator[R]:
        """The results of `task` in block order. It must pickle, to run on a cluster."""
        windows = self.windows() if windows is None else windows
        return journal.track(self.resources.blocks.map(partial(task, self), windows, ahead), title, len(windows))

    def read(self, window: Window, at: np.ndarray | None = None, keep: bool = False) -> Block:
        """The window's pixels in scan order, or those at positions `at`. `keep` spares a later pass the decoding."""
        raw = self._kept.get(window) or self._stack.read(window)
        pixels = raw.pixels(at)
        valid, fill = self._nodata_rule.check(pixels, window, at)
        if raw.unmasked is not None:
            valid &= raw.unmasked if at is None else raw.unmasked[at]
        if self._mask and valid.any():
            allowed = self._mask.read(
                window._replace(left=window.left + self.part.left, top=window.top + self.part.top)
            )
            valid &= allowed if at is None else allowed[at]
        # A block of fill decodes in no time.
        if keep and valid.any() and not all(band.source.is_plain for band in self.bands):
            self._kept.add(window, raw, KEPT_SHARE * self.resources.memory)
        return Block(pixels, valid, fill)

    def reserve(self, size: int) -> None:
        """Make room for `size` bytes that a method will hold."""
        self._kept.reserve(size, KEPT_SHARE * self.resources.memory)

    def __enter__(self) -> "Scene":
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


def _chosen_bands(request: SceneRequest, by_file: list[list[Band]]) -> list[Band]:
    stack: list[Band] = []
    for item, bands in zip(request.inputs, by_file):
        quality = next((band for band in bands if band.is_quality), None)
        if quality and not (item.bands or request.bands):
            raise FileError(
                f"{item.path} {'is' if len(bands) == 1 else f'has as band {quality.index}'} a quality layer, which "
                "would be classified as if it were light; leave it out, give it to --mask, or pick bands with --bands"
            )
        stack += _pick(bands, item.bands, item.path)
    chosen = _pick(stack, request.bands, request.inputs[0].path if len(by_file) == 1 else "the stack of inputs")
    if len(chosen) > MAX_BANDS:
        raise FileError(f"the inputs have {len(chosen)} bands, and the limit is {MAX_BANDS}; choose some with --bands")
    return chosen


def _pick(bands: list[Band], numbers: Sequence[int] | None, owner: str) -> list[Band]:
    if numbers and max(numbers) > len(bands):
        raise FileError(f"{owner} has no band {max(numbers)}; choose among bands 1 to {len(bands)}")
    return [bands[number - 1] for number in numbers] if numbers else bands
