"""Put a composite together from its parts, and share the memory out among its blocks, its strips and its threads."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from isoclass.bands.info import BandInfo
from isoclass.bands.summary import dates_text
from isoclass.imagery.composite.cell_grid import CellGrid
from isoclass.imagery.composite.cells import Work
from isoclass.imagery.composite.common_bands import composite_bands
from isoclass.imagery.composite.members import Member
from isoclass.imagery.composite.merging import Plan
from isoclass.imagery.composite.pieces import REACH_MARGIN
from isoclass.imagery.composite.scene import Scene
from isoclass.imagery.composite.season import Season, passes
from isoclass.imagery.composite.source import Composite
from isoclass.imagery.composite.supply import Layouts, Target
from isoclass.imagery.composite.units import refuse_incomparable
from isoclass.imagery.masks.user import Mask
from isoclass.imagery.provenance import MergedScene, Merger, Provenance, joint_name
from isoclass.imagery.source import Source
from isoclass.io.crs import is_on_a_globe, reproject
from isoclass.io.raster.grid import Grid, apply
from isoclass.io.raster.layout import MEMORY_PARTS
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.raster.window import Window
from isoclass.records import record
from isoclass.runtime.parallel import Resources

SPARE_BYTES = 64 << 20  # of the program's own allowance
BLOCK_COPIES = 2  # as it is read, and as pieces
WORKING_BYTES_PER_PIXEL = 12  # masks, states and positions
FEWEST_READERS = 2  # Blocks are made small enough for so many to be read at once.
READERS_OF_SERVERS = 16  # Most of them wait.


@record
class Parts:
    """All that has been settled about a composite."""

    listed: Sequence[Scene]  # all that were given
    used: Sequence[Scene]  # in the order of time
    spare: dict[Scene, Grid]  # those that miss the area, and about where they lie
    opened: dict[Scene, Source]
    open_scene: Callable[[Scene], Source]
    season: Season
    bands: tuple[BandInfo, ...]  # of each scene, once it is in the composite's units
    dtype: np.dtype
    grid: Grid
    focus: Window  # the part of the grid that is to be mapped
    masks: Sequence[Mask]  # those of the whole composite, with the area

    @property
    def sources(self) -> list[Source]:
        """The sources of the scenes that are used."""
        return [self.opened[scene] for scene in self.used]


def assemble(parts: Parts, resources: Resources, stores: tuple[TileStore, TileStore]) -> Source:
    """Return the composite."""
    season = parts.season
    bands = composite_bands(parts.bands, season)
    working_bytes = resources.memory // MEMORY_PARTS + SPARE_BYTES
    pixel_bytes = BLOCK_COPIES * len(parts.bands) * parts.dtype.itemsize + WORKING_BYTES_PER_PIXEL
    target = Target(parts.grid, parts.bands, parts.dtype, working_bytes // FEWEST_READERS // pixel_bytes)
    layouts = Layouts(target)
    members = _members(parts)
    in_use = [member for member in members if member.report_row is not None]
    used_layouts = [layouts.of(member) for member in in_use]

    readers = resources.local.workers
    if any(scene.is_on_servers for scene in parts.used):
        readers = max(readers, READERS_OF_SERVERS)
    largest_block = max(math.prod(layout.tiling.shape) for layout in used_layouts)
    readers = min(readers, max(working_bytes // (largest_block * pixel_bytes), 1))

    shares = np.array(season.percents) / 100
    plan = Plan(len(parts.bands), parts.dtype, shares, len(season.periods) or 1, len(parts.used))
    cell_grid = CellGrid(used_layouts, parts.grid.window, parts.focus)
    stack_bytes = working_bytes // readers // 2  # The blocks that are labelled meanwhile take the other half.
    listed_files = {path for scene in parts.listed for path in scene.files()}
    work = Work(members, layouts, target, plan, cell_grid, parts.focus, parts.masks, stack_bytes, listed_files)

    provenance = _provenance(parts, observation_count=len({member.observation for member in in_use}))
    composite = Composite(f"the composite of {joint_name(provenance.inputs)}", bands, work, resources, stores, readers)
    composite.provenance = provenance
    first = parts.sources[0]
    if first.full_grid.identity == parts.grid.identity:
        composite.coordinates = first.coordinates
    return composite


def _members(parts: Parts) -> list[Member]:
    """Place each scene on the grid and in time. In a pass, the tiles that are in the grid's CRS come first."""
    grid = parts.grid
    grids = {scene: parts.opened[scene].grid for scene in parts.used} | parts.spare
    distinct = {own.identity: own for own in grids.values()}
    reaches = {key: grid.window_of(own, REACH_MARGIN) for key, own in distinct.items()}
    is_warped = {key: not grid.shares_crs(own.crs) for key, own in distinct.items()}
    rows = {scene: row for row, scene in enumerate(parts.used)}

    members = []
    in_time = sorted(grids, key=lambda scene: scene.sort_key)
    for observation, tiles in enumerate(passes(in_time, _longitude(grid, parts.focus))):
        period = parts.season.period_of(tiles[0])
        for scene in sorted(tiles, key=lambda scene: (scene not in rows, is_warped[grids[scene].identity])):
            reach = reaches[grids[scene].identity]
            if scene in rows:
                members.append(Member(reach, observation, period, rows[scene], parts.opened[scene]))
            else:
                opener = partial(_open_spare, parts.open_scene, scene, parts.sources[0], parts.used[0].title)
                members.append(Member(reach, observation, period, None, None, opener))
    return members


def _open_spare(open_scene: Callable[[Scene], Source], scene: Scene, other: Source, other_title: str) -> Source:
    """Open a scene that misses the area, and refuse it unless its numbers compare with those of one that is used."""
    source = open_scene(scene)
    refuse_incomparable([other, source], [other_title, scene.title])
    return source


def _longitude(grid: Grid, focus: Window) -> float:
    """Return the longitude in the middle of the focus, or 0 if the grid has no place on Earth.

    One longitude serves all the scenes, since tiles on the two sides of 180 degrees would differ by a day.
    """
    if not is_on_a_globe(grid.crs):
        return 0
    middle = apply(grid.affine, np.array([focus.left + focus.width / 2]), np.array([focus.top + focus.height / 2]))
    (longitude,), _ = reproject(*middle, grid.crs, "EPSG:4326")
    return float(np.nan_to_num(longitude))


def _provenance(parts: Parts, observation_count: int) -> Provenance:
    """Return what reports and tags say of the composite."""
    season = parts.season
    scenes = tuple(MergedScene(scene.title, scene.date) for scene in parts.used)
    days = [scene.moment.day for scene in parts.used if scene.moment]
    dates = ""
    if days:
        dates = dates_text(season.dates or (min(days), max(days)))
    merger = Merger(season.rule, dates, len(season.periods), scenes, observation_count, _shared_nodata(parts))

    inputs = dict.fromkeys(scene.input_name for scene in parts.used)
    products = tuple(product for source in parts.sources for product in source.provenance.products)
    units = dict.fromkeys(words for source in parts.sources for words in source.provenance.units)
    return Provenance(tuple(inputs), products, tuple(units), merger=merger)


def _shared_nodata(parts: Parts) -> float | None:
    """Return the number that every band of every scene has for nodata, if there is one and no scene is converted."""
    values = {value for scene in parts.used for value in scene.nodata_values}
    own_units = {tuple(band.units for band in source.bands) for source in parts.sources}
    if len(values) == 1 and len(own_units) == 1:
        return values.pop()
    return None
