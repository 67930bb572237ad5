"""The map, beside a colour composite."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from isoclass.io.raster.grid import Grid
from isoclass.reports.pictures.sheet import Entry, Frame, Panel

TICK_SPACING = 150


def map_panel(pictures: Sequence[tuple[str, np.ndarray]], grid: Grid, size: int, legend: Sequence[Entry]) -> Panel:
    """`pictures` are titles with RGBA arrays that cover `grid`. Small ones are enlarged by a whole factor."""
    height, width = pictures[0][1].shape[:2]
    zoom = max(size // max(width, height), 1)
    frames = [Frame(title, partial(_draw, colours, grid, zoom)) for title, colours in pictures]
    return Panel(frames, zoom * width, zoom * height, legend)


def _draw(colours: np.ndarray, grid: Grid, zoom: int, axes: Axes) -> None:
    placed = grid.affine
    if placed.b or placed.d:  # a rotated grid has no coordinates along its edges
        extent = (0.0, grid.width, grid.height, 0.0)
    else:
        extent = (placed.c, placed.c + placed.a * grid.width, placed.f + placed.e * grid.height, placed.f)
    axes.imshow(colours, extent=extent, aspect="auto", interpolation="none")
    for axis, dots in ((axes.xaxis, colours.shape[1]), (axes.yaxis, colours.shape[0])):
        axis.set_major_locator(MaxNLocator(zoom * dots // TICK_SPACING + 1, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.tick_params(labelsize=8)
