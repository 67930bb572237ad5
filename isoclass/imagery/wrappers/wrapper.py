"""The base of the wrappers, which passes every question on to the source inside."""

import copy
from typing import Self

import numpy as np

from isoclass.bands.info import BandInfo
from isoclass.blocks import Block
from isoclass.imagery.source import Gap, Source
from isoclass.io.raster.window import Window


class Wrapper(Source):
    """Shows `inner` unchanged. A subclass overrides what it changes. Closing a wrapper closes what it wraps."""

    def __init__(self, inner: Source) -> None:
        self._describe(inner)

    def _describe(self, inner: Source) -> None:
        """Take on the description of the source inside."""
        self.inner = inner
        self.name = inner.name
        self.bands = inner.bands
        self.dtype = inner.dtype
        self.extent = inner.extent
        self.whole = inner.whole
        self.grid = inner.grid
        self.full_grid = inner.full_grid
        self.resources = inner.resources
        self.provenance = inner.provenance
        self.tiling = inner.tiling
        self.coordinates = inner.coordinates
        self.is_surely_matched = inner.is_surely_matched

    def around(self, inner: Source) -> Self:
        """Return the same wrapper around another view of the image; itself, if that is what it wraps."""
        if inner is self.inner:
            return self
        other = copy.copy(self)
        other._describe(inner)
        return other

    def _in_image(self, window: Window) -> Window:
        """Return where a window lies on the full grid."""
        return window.moved(self.part.left, self.part.top)

    def read(self, window: Window, at: np.ndarray | None = None, keep: bool = False) -> Block:
        """Return a window's stored numbers, or those at the positions `at`."""
        return self.read_allowed(None, window, at, keep)

    def read_allowed(self, allowed: np.ndarray | None, window: Window, at: np.ndarray | None, keep: bool) -> Block:
        """Read the source inside."""
        return self.inner.read_allowed(allowed, window, at, keep)

    @property
    def physical_bands(self) -> tuple[BandInfo, ...]:
        """The physical bands of the source inside."""
        return self.inner.physical_bands

    def uncropped(self) -> Source:
        """Return the same wrapper around the whole image."""
        return self.around(self.inner.uncropped())

    def unmasked(self) -> Source:
        """Return the same wrapper around the unmasked image."""
        return self.around(self.inner.unmasked())

    def with_clouds_kept(self) -> Source:
        """Return the same wrapper around the image with its clouds."""
        return self.around(self.inner.with_clouds_kept())

    def focused_on(self, part: Window) -> Source:
        """Return the same wrapper around the image prepared for that part."""
        return self.around(self.inner.focused_on(part))

    def gaps(self, window: Window, at: np.ndarray | None) -> list[Gap]:
        """Return the gaps of the source inside."""
        return self.inner.gaps(window, at)

    def count_cloud(self, allowed: np.ndarray | None, window: Window) -> tuple[int, int]:
        """Count the cloudy and the clear pixels of the source inside."""
        return self.inner.count_cloud(allowed, window)

    def empty_bands(self) -> list[int]:
        """Return the empty bands of the source inside."""
        return self.inner.empty_bands()

    def how_to_scale(self) -> str:
        """Return the advice of the source inside."""
        return self.inner.how_to_scale()

    def is_on_servers(self) -> bool:
        """Return whether the source inside reads from a server."""
        return self.inner.is_on_servers()

    def must_fetch(self, window: Window) -> bool:
        """Return whether the source inside has yet to fetch some of a window."""
        return self.inner.must_fetch(window)

    def files(self) -> set[str]:
        """Return the files of the source inside."""
        return self.inner.files()

    def reserve(self, size: int) -> None:
        """Have the source inside make room."""
        self.inner.reserve(size)

    def close(self) -> None:
        """Close the source inside."""
        self.inner.close()
