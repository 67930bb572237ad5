"""Draw a map beside a colour composite, with coordinates and a scale bar."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from isoclass.errors import FileError
from isoclass.io.crs import is_on_a_globe
from isoclass.io.raster.grid import Grid
from isoclass.maps.ellipsoid import on_ellipsoid
from isoclass.reports.pictures.panels import INK, Frame, LegendEntry, Panel

TICK_SPACING = 150  # dots
SCALE_BAR_DROP = 35  # This many dots below the frame, the bar is under the coordinates and hides nothing.
LONGEST_SCALE_BAR = 0.25  # of the map's width


def map_panel(
    pictures: Sequence[tuple[str, np.ndarray]], grid: Grid, size: int, legend: Sequence[LegendEntry]
) -> Panel:
    """Return a panel of pictures, each a title and an RGBA array that covers the grid.

    Pictures that are much smaller than `size` are enlarged by a whole factor.
    """
    _, first_picture = pictures[0]
    height, width, _ = first_picture.shape
    zoom = max(size // max(width, height), 1)
    frames = [Frame(title, partial(_draw_picture, rgba, grid, zoom)) for title, rgba in pictures]
    return Panel(frames, zoom * width, zoom * height, legend)


def _draw_picture(rgba: np.ndarray, grid: Grid, zoom: int, axes: Axes) -> None:
    """Draw an RGBA array with coordinates along its edges, and a scale bar if the grid's scale is known."""
    axes.imshow(rgba, extent=_edges(grid), aspect="auto", interpolation="none")
    height, width, _ = rgba.shape
    axes.xaxis.set_major_locator(_round_ticks(zoom * width))
    axes.yaxis.set_major_locator(_round_ticks(zoom * height))
    axes.tick_params(labelsize=8)
    map_metres = _metres_across(grid)
    if map_metres:
        _draw_scale_bar(map_metres, axes)


def _edges(grid: Grid) -> tuple[float, float, float, float]:
    """Return the left, right, bottom and top of a grid's picture: in its coordinates, or else in pixels."""
    if grid.is_rotated or grid.transform is None:
        return 0.0, grid.width, grid.height, 0.0
    west, south, east, north = grid.bounds()
    return west, east, south, north


def _round_ticks(dots: int) -> MaxNLocator:
    """Return a locator of as many round coordinates as fit along an axis of this length."""
    return MaxNLocator(dots // TICK_SPACING + 1, steps=[1, 2, 5, 10], min_n_ticks=1)


def _metres_across(grid: Grid) -> float | None:
    """Return the map's width on the ground, at the scale of its middle pixel, or None if that is unknown."""
    if grid.transform is None or not is_on_a_globe(grid.crs):
        return None
    columns = grid.width / 2 + np.array([-0.5, 0.5])
    rows = np.full(2, grid.height / 2)
    try:
        left_edge, right_edge = on_ellipsoid(grid, columns, rows)
    except FileError:
        return None  # The map is of another planet.
    pixel_metres = float(np.linalg.norm(right_edge - left_edge))
    if not math.isfinite(pixel_metres):
        return None
    return pixel_metres * grid.width


def _draw_scale_bar(map_metres: float, axes: Axes) -> None:
    """Draw a bar of a round length under a map that is `map_metres` wide."""
    bar_metres = _round_length(LONGEST_SCALE_BAR * map_metres)
    if bar_metres >= 1000:
        label = f" {bar_metres / 1000:g} km"
    else:
        label = f" {bar_metres:g} m"

    # These are fractions of the frame, from its bottom left corner.
    right = bar_metres / map_metres
    level = -SCALE_BAR_DROP / axes.bbox.height
    axes.plot(
        [0, right],
        [level, level],
        transform=axes.transAxes,
        scalex=False,
        scaley=False,
        clip_on=False,
        color=INK,
        linewidth=2.5,
        solid_capstyle="butt",
    )
    axes.text(right, level, label, transform=axes.transAxes, fontsize=8, verticalalignment="center")


def _round_length(longest: float) -> float:
    """Return the greatest length up to `longest` that is 1, 2 or 5 times a power of ten."""
    power = 10 ** math.floor(math.log10(longest))
    for multiple in (5, 2):
        if multiple * power <= longest:
            return multiple * power
    return power
