"""A rectangle of pixels."""

import math
from collections.abc import Sequence
from typing import NamedTuple

Bounds = tuple[float, float, float, float]


class Window(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def rows(self) -> range:
        return range(self.top, self.top + self.height)

    @property
    def columns(self) -> range:
        return range(self.left, self.left + self.width)

    @property
    def size(self) -> int:
        return self.width * self.height

    @property
    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """As rasterio takes a window."""
        return (self.top, self.top + self.height), (self.left, self.left + self.width)

    def slices_in(self, outer: "Window") -> tuple[slice, slice]:
        top, left = self.top - outer.top, self.left - outer.left
        return slice(top, top + self.height), slice(left, left + self.width)

    def clipped(self, bounds: Sequence[float]) -> "Window | None":
        """The part that pixel coordinates left, top, right, bottom touch."""
        left, top = math.floor(max(bounds[0], self.left)), math.floor(max(bounds[1], self.top))
        right, bottom = math.ceil(min(bounds[2], self.columns.stop)), math.ceil(min(bounds[3], self.rows.stop))
        return Window(left, top, right - left, bottom - top) if left < right and top < bottom else None

    def moved(self, columns: int, rows: int) -> "Window":
        return self._replace(left=self.left + columns, top=self.top + rows)

    def grown(self, margin: int) -> Bounds:
        return self.left - margin, self.top - margin, self.columns.stop + margin, self.rows.stop + margin
