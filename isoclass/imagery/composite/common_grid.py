"""The grid of a composite: the CRS that holds most of the area, the finest pixel, and the edges of the scenes."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np
from affine import Affine

from isoclass.errors import FileError
from isoclass.imagery.source import Source
from isoclass.io.raster.grid import Grid, centres_within, compose
from isoclass.io.raster.window import Window

if TYPE_CHECKING:
    from isoclass.imagery.area import Area

TIED_AREA_SHARE = 0.98  # CRSs that hold this share of the largest area tie with it, and the first by name is taken.
# A pixel in degrees is only roughly a size on the ground, so one counts as finer only below this ratio of sides.
FINER_PIXEL_RATIO = 0.9
SITES_REACH = 30_000  # pixels around the scenes in use, within which others may hold training sites
MOST_GRID_TO_SCENES = 30  # times as many pixels as the scenes have, above which a large grid is not meant
LARGE_GRID = 1 << 28  # pixels
REMEDY = "leave out what does not belong, or say what to map with `area` or `like`"


def grid_over(sources: Sequence[Source], others: Sequence[Grid], area: "Area | None") -> Grid:
    """Return the grid that covers the scenes. It takes in the grids of `others` too, as far as they lie near."""
    grids = _distinct_grids(sources)
    if any(grid.transform is None for grid in grids):
        return _grid_without_map(sources)
    if len(grids) == 1 and not others:
        return grids[0]

    leading = _leading_grid(_largest_group(_by_crs(grids), area), sources)
    base = _refined(leading, grids)
    for source in sources:
        if not source.grid.shares_crs(base.crs) and base.bounds_of(source.grid) is None:
            raise FileError(f"{source.name} lies too far from the scenes at {base.describe()} for one grid; {REMEDY}")
    window = _union(base, grids)
    near = window.padded(SITES_REACH)
    for other in others:
        part = _window_on(base, other).intersection(near)
        if part.size:
            window = window.union(part)
    return base.crop(window)


def refuse_oversized_grid(window: Window, grid: Grid, sources: Sequence[Source]) -> None:
    """Refuse to map a window that is both large and far larger than the scenes, as when one of them lies far off."""
    own_pixels = sum(own.window.size for own in _distinct_grids(sources))
    if window.size <= max(LARGE_GRID, MOST_GRID_TO_SCENES * own_pixels):
        return
    finest = min(sources, key=lambda source: source.grid.pixel_area_on(grid))
    coarsest = max(sources, key=lambda source: source.grid.pixel_area_on(grid))
    if coarsest.grid.pixel_area_on(grid) > MOST_GRID_TO_SCENES:
        cause = f"{finest.name} has far finer pixels than {coarsest.name}"
    else:
        corners = np.array([_window_on(grid, source.grid)[:2] for source in sources])
        distances = np.abs(corners - np.median(corners, axis=0)).sum(axis=1)
        cause = f"{sources[distances.argmax()].name} lies far from the others"
    raise FileError(
        f"the scenes would make a grid of {window.width:,} x {window.height:,} pixels, since {cause}; {REMEDY}"
    )


def _distinct_grids(sources: Sequence[Source]) -> list[Grid]:
    by_identity = {source.grid.identity: source.grid for source in sources}
    return list(by_identity.values())


def _grid_without_map(sources: Sequence[Source]) -> Grid:
    """Return the one grid of scenes that have no place on a map, and so can be merged only pixel for pixel."""
    unplaced = next(source for source in sources if source.grid.transform is None)
    for source in sources:
        if source.grid.is_georeferenced or source.grid.window != unplaced.grid.window:
            raise FileError(
                f"{unplaced.name} has no map grid, so it cannot be aligned with the other scenes; "
                "put it on one, with gdalwarp"
            )
    return unplaced.grid


def _by_crs(grids: Sequence[Grid]) -> list[list[Grid]]:
    """Group the grids by their CRS, in the order of its name. Those that have none join the first group."""
    without_crs = [grid for grid in grids if not grid.crs]
    with_crs = [grid for grid in grids if grid.crs]
    groups: list[list[Grid]] = []
    for grid in sorted(with_crs, key=lambda grid: grid.crs.to_wkt()):
        alike = [group for group in groups if group[0].shares_crs(grid.crs)]
        if alike:
            alike[0].append(grid)
        else:
            groups.append([grid])
    if not groups:
        return [without_crs]
    groups[0] += [replace(grid, crs=groups[0][0].crs) for grid in without_crs]
    return groups


def _largest_group(groups: Sequence[list[Grid]], area: "Area | None") -> list[Grid]:
    """Return the grids of the CRS in which the scenes cover most ground, or most of the area's box."""
    if len(groups) == 1:
        return groups[0]
    sizes = [_square_metres(group, area) for group in groups]
    return next(group for group, size in zip(groups, sizes) if size >= TIED_AREA_SHARE * max(sizes))


def _square_metres(grids: Sequence[Grid], area: "Area | None") -> float:
    """Return the ground that grids of one CRS cover together."""
    base = grids[0].crop(_union(grids[0], grids))
    box = base.window
    if area:
        box = area.box_on(base)
    windows = [_window_on(base, grid).intersection(box) for grid in grids]
    # The windows' edges cut the box into rectangles, each of which is wholly covered or not at all.
    columns = np.unique([(window.left, window.right) for window in windows])
    rows = np.unique([(window.top, window.bottom) for window in windows])
    is_covered = np.zeros((len(rows) - 1, len(columns) - 1), bool)
    for window in windows:
        is_covered |= window.holds(rows[:-1, None], columns[:-1])
    pixel_count = np.outer(np.diff(rows), np.diff(columns))[is_covered].sum()
    return float(pixel_count) * base.square_metres()


def _leading_grid(grids: Sequence[Grid], sources: Sequence[Source]) -> Grid:
    """Return the grid whose pixel edges are taken: of the finest, that of most scenes, and then the westernmost."""
    scene_counts = Counter(source.grid.identity for source in sources)

    def rank(grid: Grid) -> tuple[float, ...]:
        pixel_area = float(np.float32(abs(grid.affine.determinant)))  # Rounding lets equals tie.
        west, _, _, north = grid.bounds()
        return pixel_area, -scene_counts[grid.identity], west, -north

    return min(grids, key=rank)


def _refined(leading: Grid, grids: Sequence[Grid]) -> Grid:
    """Return the leading grid with the pixel size of the finest of all, which may be in another CRS."""
    side = math.sqrt(min(grid.pixel_area_on(leading) for grid in grids))
    if side > FINER_PIXEL_RATIO:
        return leading
    transform = compose(leading.affine, Affine.scale(side))
    return Grid(math.ceil(leading.width / side), math.ceil(leading.height / side), transform, leading.crs)


def _union(base: Grid, grids: Sequence[Grid]) -> Window:
    """Return the window, which may reach beyond `base`, that holds the pixel centres under any of the grids."""
    return reduce(Window.union, [_window_on(base, grid) for grid in grids])


def _window_on(base: Grid, grid: Grid) -> Window:
    """Return the pixels of `base`, inside it or beyond, whose centres lie within the bounds of a grid."""
    bounds = base.bounds_of(grid)
    if bounds is None:
        return Window(0, 0, 0, 0)
    left, top, right, bottom = centres_within(bounds)
    return Window(left, top, right - left, bottom - top)
