"""A rectangle of pixels."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

Bounds = tuple[float, float, float, float]  # the least x and y, then the greatest x and y


class Window(NamedTuple):
    """A rectangle of whole pixels, counted from the top left corner of an image."""

    left: int
    top: int
    width: int
    height: int

    @property
    def right(self) -> int:
        """The first column beyond the window."""
        return self.left + self.width

    @property
    def bottom(self) -> int:
        """The first row below the window."""
        return self.top + self.height

    @property
    def rows(self) -> range:
        """The rows that the window covers."""
        return range(self.top, self.bottom)

    @property
    def columns(self) -> range:
        """The columns that the window covers."""
        return range(self.left, self.right)

    @property
    def size(self) -> int:
        """The number of pixels."""
        return self.width * self.height

    @property
    def bounds(self) -> Bounds:
        """The left, top, right and bottom edges, in pixel coordinates."""
        return self.left, self.top, self.right, self.bottom

    @property
    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The start and stop of the rows and of the columns, which is how rasterio takes a window."""
        return (self.top, self.bottom), (self.left, self.right)

    def slices_in(self, outer: "Window") -> tuple[slice, slice]:
        """Return the slices of rows and columns that cut this window from an array of `outer`."""
        top = self.top - outer.top
        left = self.left - outer.left
        return slice(top, top + self.height), slice(left, left + self.width)

    def contains(self, other: "Window") -> bool:
        """Return whether the other window has pixels, and all of them lie in this one."""
        spans_columns = self.left <= other.left < other.right <= self.right
        return spans_columns and self.top <= other.top < other.bottom <= self.bottom

    def holds(self, rows: Any, columns: Any) -> Any:
        """Return which of the pixels in these arrays of rows and columns lie in the window."""
        return (rows >= self.top) & (rows < self.bottom) & (columns >= self.left) & (columns < self.right)

    def union(self, other: "Window") -> "Window":
        """Return the smallest window that holds both."""
        left = min(self.left, other.left)
        top = min(self.top, other.top)
        return Window(left, top, max(self.right, other.right) - left, max(self.bottom, other.bottom) - top)

    def intersection(self, other: "Window") -> "Window":
        """Return the pixels that lie in both windows. The result has size 0 if there are none."""
        left = max(self.left, other.left)
        top = max(self.top, other.top)
        width = min(self.right, other.right) - left
        height = min(self.bottom, other.bottom) - top
        return Window(left, top, max(width, 0), max(height, 0))

    def clipped(self, bounds: Sequence[float]) -> "Window | None":
        """Return the part that some bounds in pixel coordinates touch, or None if they miss the window."""
        least_x, least_y, greatest_x, greatest_y = bounds
        left = math.floor(max(least_x, self.left))
        top = math.floor(max(least_y, self.top))
        right = math.ceil(min(greatest_x, self.right))
        bottom = math.ceil(min(greatest_y, self.bottom))
        if left >= right or top >= bottom:
            return None
        return Window(left, top, right - left, bottom - top)

    def strips(self, most_rows: int) -> list["Window"]:
        """Return the window in strips from the top down, each of at most that many rows, but of at least one."""
        height = max(most_rows, 1)
        return [Window(self.left, top, self.width, min(height, self.bottom - top)) for top in self.rows[::height]]

    def moved(self, columns: int, rows: int) -> "Window":
        """Return the window shifted to the right and down."""
        return Window(self.left + columns, self.top + rows, self.width, self.height)

    def padded(self, margin: int) -> "Window":
        """Return the window with `margin` more pixels on every side."""
        return Window(self.left - margin, self.top - margin, self.width + 2 * margin, self.height + 2 * margin)
