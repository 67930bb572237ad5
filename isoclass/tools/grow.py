"""Grow training sites from seed points."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from operator import attrgetter

import numpy as np

from isoclass.errors import FileError, MethodError
from isoclass.imagery.opening import open_source
from isoclass.imagery.source import Source
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.layout import OUTPUT_TILE
from isoclass.io.raster.lineage import Lineage
from isoclass.io.raster.window import Window
from isoclass.io.raster.writer import Content, write_image
from isoclass.io.request import ImageRequest, RasterTarget, SitesRequest
from isoclass.legend.classes import MapClass
from isoclass.limits import ID_COUNT
from isoclass.records import record
from isoclass.reports.grown_sites import GrownClass, GrownSeed, GrownSites, RegionState
from isoclass.reports.inputs import Inputs
from isoclass.runtime import journal
from isoclass.sites.opening import open_sites
from isoclass.sites.region import GrowthLimits, Region, grow_region
from isoclass.sites.training import check_sizes, without_excluded
from isoclass.sites.vector_sites import VectorSites
from isoclass.tools.run import Run

BYTES_PER_PIXEL = 48  # A grown pixel has a position and a class, and sorting them makes copies.
BYTES_ALWAYS_ALLOWED = 64 << 20


@record
class _Pixels:
    """Pixels that each have a class. One position may come twice, with different classes."""

    positions: np.ndarray  # in the scan order of the image
    ids: np.ndarray

    def keys(self) -> np.ndarray:
        """Return one number for each pair of a position and a class, so that pairs can be sorted and compared."""
        return self.positions * ID_COUNT + self.ids

    def distinct(self) -> "_Pixels":
        """Return each pair once, in scan order."""
        keys = np.sort(self.keys())
        is_new = np.diff(keys, prepend=-1) != 0
        positions, ids = np.divmod(keys[is_new], ID_COUNT)
        return _Pixels(positions, ids.astype(np.uint8))

    def without(self, is_dropped: np.ndarray) -> "_Pixels":
        """Return the pixels at which `is_dropped` is false."""
        return _Pixels(self.positions[~is_dropped], self.ids[~is_dropped])

    def count(self, map_class: MapClass) -> int:
        """Return how many of the pixels have this class."""
        return int(np.count_nonzero(self.ids == map_class.id))


def grow(
    request: ImageRequest,
    seeds: SitesRequest,
    exclude: Sequence[str],
    out: RasterTarget,
    limits: GrowthLimits,
    run: Run,
) -> GrownSites:
    """Write a label raster of the pixels that are joined to a seed point, and similar to it."""
    with open_source(request, run.resources) as source:
        sites = _open_seeds(seeds, source.grid)
        staged = run.begin_image(source, out, *sites.files())
        polygon_count = len(sites.shapes.polygons)
        if polygon_count:
            journal.warn(f"{seeds.path}: {polygon_count} polygons are left out, since seeds are points")
        classes_by_label = without_excluded(sites.classes((), run.resources), exclude, seeds.path)
        classes = list(classes_by_label.values())

        seed_pixels = _seed_pixels(sites, classes, source.grid)
        regions = _grow_regions(source, seed_pixels, limits)
        grown = _label_regions(regions, seed_pixels, seeds.path)
        populations = {map_class: grown.count(map_class) for map_class in classes}
        check_sizes(populations, source, seeds.path, "; add seeds, or raise `max_distance` or `max_size`")

        used = {**asdict(limits), "seeds": seeds.path, "field": sites.field}
        content = Content(source.grid, run.command, used, classes=classes, lineage=Lineage(training=sites.digest))
        write_image(staged, out, content, run.resources, _label_strips(grown, source.grid))
        run.publish(staged)
        return GrownSites(
            inputs=Inputs.of(source, out.path),
            parameters=used,
            classes=_class_rows(populations, seed_pixels),
            seeds=_seed_rows(seed_pixels, regions, source.grid, limits.max_size),
        )


def _open_seeds(seeds: SitesRequest, grid: Grid) -> VectorSites:
    sites = open_sites(seeds, grid)
    if not isinstance(sites, VectorSites) or len(sites.shapes.points) == 0:
        raise FileError(
            f"{seeds.path} has no point in the image; polygons and rasters go straight to isoclass train `training`"
        )
    return sites


def _seed_pixels(sites: VectorSites, classes: Sequence[MapClass], grid: Grid) -> _Pixels:
    """Return the pixels under the points of these classes."""
    positions, features = sites.shapes.points_in(grid.window)
    points = _Pixels(positions, sites.shapes.codes[features])
    is_excluded = ~np.isin(points.ids, [map_class.id for map_class in classes])
    return points.without(is_excluded).distinct()


def _grow_regions(source: Source, seeds: _Pixels, limits: GrowthLimits) -> list[Region]:
    """Return the region of each seed."""
    windows = []
    for position in seeds.positions.tolist():
        row, column = divmod(position, source.grid.width)
        windows.append(Window(column, row, 1, 1))

    bytes_left = max(source.resources.memory, BYTES_ALWAYS_ALLOWED)
    regions = []
    for region in source.map(partial(grow_region, limits), "Growing", windows):
        regions.append(region)
        bytes_left -= BYTES_PER_PIXEL * len(region.positions)
        if bytes_left < 0:
            raise MethodError(f"the regions in {source.name} outgrew `memory`; raise it, or lower `max_size`")
    return regions


def _label_regions(regions: Sequence[Region], seeds: _Pixels, path: str) -> _Pixels:
    """Give each region's pixels the class of its seed.

    A seed's own pixel keeps its class. Any other pixel that two classes reach is left out.
    """
    sizes = [len(region.positions) for region in regions]
    empty_count = sizes.count(0)
    if empty_count == len(regions):
        return _Pixels(np.empty(0, np.int64), np.empty(0, np.uint8))
    if empty_count:
        journal.warn(f"{path}: {empty_count} seeds lie on nodata or outside the mask, and are left out")

    positions = np.concatenate([region.positions for region in regions])
    grown = _Pixels(positions, np.repeat(seeds.ids, sizes)).distinct()
    is_on_a_seed = np.isin(grown.positions, seeds.positions)
    has_that_seeds_class = np.isin(grown.keys(), seeds.keys())
    grown = grown.without(is_on_a_seed & ~has_that_seeds_class)
    return _without_contested(grown, path)


def _without_contested(grown: _Pixels, path: str) -> _Pixels:
    """Leave out each position that has two classes or more. In scan order, its copies lie side by side."""
    is_repeat = np.diff(grown.positions, prepend=-1) == 0
    contested = np.unique(grown.positions[is_repeat])
    if len(contested) == 0:
        return grown
    journal.warn(f"{path}: {len(contested)} pixels are reached by two classes, and are left out; lower `max_distance`")
    return grown.without(np.isin(grown.positions, contested))


def _label_strips(grown: _Pixels, grid: Grid) -> Iterator[tuple[Window, np.ndarray]]:
    """Yield the label raster from the top down, a row of tiles at a time."""
    for window in grid.window.strips(OUTPUT_TILE):
        first_position = window.top * grid.width
        start, stop = np.searchsorted(grown.positions, [first_position, first_position + window.size])
        labels = np.zeros(window.size, np.uint8)
        labels[grown.positions[start:stop] - first_position] = grown.ids[start:stop]
        yield window, labels


def _class_rows(populations: dict[MapClass, int], seeds: _Pixels) -> list[GrownClass]:
    rows = []
    for map_class, population in populations.items():
        rows.append(GrownClass(map_class.id, map_class.name, seeds.count(map_class), population))
    return rows


def _seed_rows(seeds: _Pixels, regions: Sequence[Region], grid: Grid, max_size: int) -> list[GrownSeed]:
    rows = []
    for class_id, position, region in zip(seeds.ids.tolist(), seeds.positions.tolist(), regions):
        row, column = divmod(position, grid.width)
        size = len(region.positions)
        rows.append(GrownSeed(class_id, column, row, region.max_distance, size, _region_state(size, max_size)))
    return sorted(rows, key=attrgetter("id"))


def _region_state(size: int, max_size: int) -> RegionState:
    """Return why a region stopped: its seed was invalid, it reached `max_size`, or it ran out of similar pixels."""
    if size == 0:
        return "nodata"
    if size == max_size:
        return "full"
    return "bounded"
