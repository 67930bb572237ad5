"""A rectangular part of a source, as `window` or `bbox` asks for."""

from typing import TYPE_CHECKING

import numpy as np

from isoclass.blocks import Block
from isoclass.errors import FileError
from isoclass.imagery.source import Gap, Source, Tiling
from isoclass.imagery.wrappers.wrapper import Wrapper
from isoclass.io.raster.grid import Grid, corners, envelope, snapped
from isoclass.io.raster.window import Window
from isoclass.io.request import ImageRequest

if TYPE_CHECKING:
    from isoclass.imagery.area import Area


class Cropped(Wrapper):
    """A source that shows one window of another. What lies around the window can still be read, as a halo needs."""

    def __init__(self, inner: Source, window: Window) -> None:
        self._window = window
        super().__init__(inner.focused_on(window))

    def _describe(self, inner: Source) -> None:
        """Take on the inner source's description, but count all positions from the corner of the window."""
        super()._describe(inner)
        window = self._window
        self.grid = inner.grid.crop(window)
        self.extent = self.grid.window
        self.whole = inner.whole.moved(-window.left, -window.top)
        column, row = inner.tiling.offset
        self.tiling = Tiling(inner.tiling.shape, (column + window.left, row + window.top))

    def _in_inner(self, window: Window) -> Window:
        return window.moved(self._window.left, self._window.top)

    def read_allowed(self, allowed: np.ndarray | None, window: Window, at: np.ndarray | None, keep: bool) -> Block:
        """Read a window that counts from the corner of the part."""
        return self.inner.read_allowed(allowed, self._in_inner(window), at, keep)

    def gaps(self, window: Window, at: np.ndarray | None) -> list[Gap]:
        """Return the gaps in a window that counts from the corner of the part."""
        return self.inner.gaps(self._in_inner(window), at)

    def count_cloud(self, allowed: np.ndarray | None, window: Window) -> tuple[int, int]:
        """Count the cloudy and the clear pixels in a window that counts from the corner of the part."""
        return self.inner.count_cloud(allowed, self._in_inner(window))

    def must_fetch(self, window: Window) -> bool:
        """Return whether a server has yet to send some of a window that counts from the corner of the part."""
        return self.inner.must_fetch(self._in_inner(window))

    def focused_on(self, part: Window) -> Source:
        """Return the same part, prepared for work on a smaller one."""
        return self.around(self.inner.focused_on(self._in_inner(part)))

    def uncropped(self) -> Source:
        """Return the whole image."""
        whole = self.inner.uncropped()
        return whole.focused_on(whole.extent)


def cropped(source: Source, window: Window) -> Source:
    """Return a window of a source as a source."""
    if window == source.extent:
        return source
    return Cropped(source, window)


def requested_window(name: str, grid: Grid, request: ImageRequest, area: "Area | None") -> Window:
    """Return the part of an image's grid that `window` or `bbox` asks for, within the box of any area."""
    window = _given_window(name, grid, request)
    if area is None:
        return window
    inside = window.intersection(area.box_on(grid))
    if not inside.size:
        raise FileError(
            f"{area.describe()}, does not overlap {name}, at {grid.crop(window).describe()}; "
            "check the files and the CRS"
        )
    return inside


def _given_window(name: str, grid: Grid, request: ImageRequest) -> Window:
    """Return the part of a grid that a request's `window` or `bbox` asks for; without either, all of it."""
    extent = grid.window
    if request.window:
        window = Window(*request.window)
        if not extent.contains(window):
            raise FileError(
                f"{name}: the window of {window.width} x {window.height} pixels from column {window.left}, row "
                f"{window.top} (counted from 0) lies outside its {extent.width} x {extent.height} pixels; shrink it"
            )
        return window
    if request.bbox:
        if grid.transform is None:
            raise FileError(f"{name} has no map grid for `bbox`; use `window`")
        columns, rows = grid.to_pixels(*corners(request.bbox))
        bbox_window = snapped(envelope(columns, rows))
        inside = extent.clipped(bbox_window)
        if inside is None:
            raise FileError(f"{name}: `bbox` lies outside the image; choose within {grid.describe()}")
        return inside
    return extent
