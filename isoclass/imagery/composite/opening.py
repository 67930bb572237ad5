"""Open a composite: choose its scenes, its bands, its units and its grid, and refuse whatever cannot be merged."""

from collections.abc import Sequence
from operator import methodcaller
from typing import TYPE_CHECKING

from isoclass.bands.info import BandInfo
from isoclass.bands.matching import StoredBands
from isoclass.bands.summary import MEDIAN
from isoclass.errors import FileError
from isoclass.imagery.composite.assembly import Parts, assemble
from isoclass.imagery.composite.common_bands import bands_behind, common_bands
from isoclass.imagery.composite.common_grid import grid_over, refuse_oversized_grid
from isoclass.imagery.composite.listing import list_scenes, share_out_masks, without_results
from isoclass.imagery.composite.recipe import needs_merging, with_recipe_of
from isoclass.imagery.composite.scene import Scene
from isoclass.imagery.composite.season import Season, season_of, within_dates
from isoclass.imagery.composite.units import common_units
from isoclass.imagery.masks.user import Mask, open_masks
from isoclass.imagery.source import Source
from isoclass.imagery.wrappers.borrowed import Selected
from isoclass.imagery.wrappers.cropped import requested_window
from isoclass.imagery.wrappers.masked import Masked
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.placement import Placement
from isoclass.io.raster.tile_store import PassingStore, TileStore
from isoclass.io.request import ImageRequest
from isoclass.runtime import journal
from isoclass.runtime.parallel import CONNECTIONS, Resources, map_with_messages
from isoclass.runtime.text import counted

if TYPE_CHECKING:
    from isoclass.imagery.area import Area

SCENE_TILES_SHARE = 1 / 4  # of the store's budget, for tiles that several blocks of a scene share


def open_composite(
    request: ImageRequest,
    resources: Resources,
    store: TileStore,
    stored: StoredBands | None,
    area: "Area | None",
    like: Grid | None,
) -> Source | None:
    """Open the composite of a request's scenes, over its whole grid and under the masks that all the scenes share.

    A request without a rule takes that of the `stored` bands. The result is then None if its inputs are not scenes, but
    an image that has those bands already.
    """
    threads = resources.local.workers
    listed = list_scenes(request, threads)
    if stored and not request.composite and not needs_merging(stored, listed):
        return None
    listed = without_results(listed)
    if stored:
        request = with_recipe_of(stored, request, listed)
    rule = request.composite
    assert rule
    scenes = listed
    if request.dates:
        scenes = within_dates(listed, request.dates)

    # Footprints spare most scenes that miss the area from being opened. The others show their own grids.
    near = _reaching({scene: scene.footprint for scene in scenes}, area, like)
    shared_masks = share_out_masks(request.masks, near, scenes)
    wanted = _wanted_bands(near, rule, stored)
    scene_store = PassingStore(store, SCENE_TILES_SHARE)
    open_scene = methodcaller("open", wanted, Resources.serial(resources.memory), scene_store)
    if any(scene.is_on_servers for scene in near):
        threads = CONNECTIONS
    opened = dict(zip(near, map_with_messages(open_scene, near, threads)))
    used = _reaching({scene: source.grid for scene, source in opened.items()}, area, like)
    if len(used) < len(scenes):
        journal.note(f"left out for lying elsewhere: {counted(len(scenes) - len(used), 'scene')}")

    sources = [opened[scene] for scene in used]
    season = season_of(rule, request.dates, used)
    bands, dtype = common_units(_described(wanted, sources), sources, [scene.title for scene in used])
    spare = {}
    if not like:
        spare = _spare_scenes(scenes, used, opened, season)
    grid = like or grid_over(sources, list(spare.values()), area)
    focus = requested_window("the scenes", grid, request, area)
    if not like:
        refuse_oversized_grid(focus, grid, sources)

    masks = open_masks(shared_masks, grid, store)
    counting: list[Mask] = list(masks)
    if area:
        counting.append(area.mask_on(grid))
    parts = Parts(listed, used, spare, opened, open_scene, season, bands, dtype, grid, focus, counting)
    composite = assemble(parts, resources, (store, scene_store))
    season.tell_of_empty_periods(used)
    if stored:
        composite = _with_stored_bands(composite, stored, sources)
    if masks:
        return Masked(composite, masks, ())
    return composite


def _reaching(grids: dict[Scene, Grid | None], area: "Area | None", like: Grid | None) -> list[Scene]:
    """Return the scenes that may reach the area and the grid to be mapped. One whose own grid is not known may."""
    reaches: dict[object, bool] = {}
    reaching = []
    for scene, grid in grids.items():
        if grid and grid.identity not in reaches:
            meets_area = not area or area.reaches(grid)
            meets_like = not like or Placement(scene.name, grid, like).overlaps()
            reaches[grid.identity] = meets_area and meets_like
        if not grid or reaches[grid.identity]:
            reaching.append(scene)
    if reaching:
        return reaching

    ground = []
    if area:
        ground.append(area.describe())
    if like:
        ground.append(f"the grid of `like`, at {like.describe()}")
    scene, grid = next(iter(grids.items()))
    assert grid
    raise FileError(
        f"no scene reaches {', and '.join(ground)}: {scene.name} covers {grid.describe()}; check the files and the CRS"
    )


def _wanted_bands(scenes: Sequence[Scene], rule: str, stored: StoredBands | None) -> StoredBands:
    """Return the bands that each scene must supply: those behind a model's, or else those that all have."""
    if stored and (rule == MEDIAN or stored.bands[0].summary):
        return bands_behind(stored)
    return common_bands(scenes)


def _described(wanted: StoredBands, sources: Sequence[Source]) -> Sequence[BandInfo]:
    """Return the bands as the scene that they were taken from describes them, or for a model's, as the first does."""
    for source in sources:
        if source.name == wanted.source:
            return source.bands
    return sources[0].bands


def _spare_scenes(
    scenes: Sequence[Scene], used: Sequence[Scene], opened: dict[Scene, Source], season: Season
) -> dict[Scene, Grid]:
    """Return the scenes that miss the area but may hold training sites, each with its grid or its footprint."""
    spare = {}
    in_use = set(used)
    for scene in scenes:
        if scene in in_use or not season.includes(scene):
            continue
        if scene in opened:
            spare[scene] = opened[scene].grid
            opened[scene].close()
        elif scene.footprint:
            spare[scene] = scene.footprint
    return spare


def _with_stored_bands(composite: Source, stored: StoredBands, scenes: Sequence[Source]) -> Source:
    """Return the composite with the bands of a model, or refuse it if it has other ones."""
    every_position = list(range(len(composite.bands)))
    match = stored.match(composite.bands, every_position, composite.name)
    is_certain = match.is_certain and all(scene.is_surely_matched for scene in scenes)
    if match.order == every_position:
        composite.is_surely_matched = is_certain
        return composite
    return Selected(composite, match.order, (), is_certain)
