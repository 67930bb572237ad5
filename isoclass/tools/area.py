"""Count pixels and hectares by class: in one map, or as tidy rows for several maps and zones."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from isoclass.errors import FileError
from isoclass.io.request import MapRequest, SitesRequest
from isoclass.legend.labels import Label
from isoclass.limits import NODATA, UNCLASSIFIED
from isoclass.maps.class_map import ClassMap
from isoclass.maps.pixel_area import Areas
from isoclass.maps.zones.opening import open_zones
from isoclass.records import keyword_record
from isoclass.reports.areas import Coverage, hectares_decimals
from isoclass.reports.inputs import Inputs
from isoclass.reports.map_areas import MapAreas
from isoclass.reports.zone_areas import ZoneArea, ZoneAreas
from isoclass.runtime import journal
from isoclass.tools.run import Run

PERCENT_DECIMALS = 3
OFF_MAP_COLUMN = -1  # of the areas of zones, after a column for each category

# The memory that a report by zones takes.
ROW_BYTES = {"csv": 280, "text": 520, "json": 600}  # at the peak, while the report is laid out
CHARACTER_BYTES = 4  # for each character of the names that a row repeats
ZONE_BYTES = 1300  # for its name and its feature
SPARE_BYTES = 150 << 20  # of the program's own allowance


class _Category(NamedTuple):
    """What a row counts: a class, the unclassified pixels, nodata, or what lies off the map."""

    code: Label | None
    name: str


OFF_THE_MAP = _Category(None, "off the map")


@keyword_record
class _MemoryCheck:
    """Estimates the memory that zones and their rows will take."""

    zones_name: str
    run: Run
    rows_so_far: int
    rows_per_zone: int  # in this map and those to come
    characters: int  # in the map's name and its longest class name

    def refuse_excess(self, zone_count: int, held_bytes: int = 0, longest_zone_name: int = 0) -> None:
        """Raise an error if this many zones, their rows and the `held_bytes` would take more than the run's memory."""
        row_count = self.rows_so_far + zone_count * self.rows_per_zone
        row_bytes = ROW_BYTES[self.run.style] + CHARACTER_BYTES * (self.characters + longest_zone_name)
        needed_bytes = row_count * row_bytes + zone_count * ZONE_BYTES + held_bytes - SPARE_BYTES
        if needed_bytes > self.run.resources.memory:
            raise FileError(
                f"{zone_count} zones of {self.zones_name} and up to {row_count} rows need more memory; "
                f"give `memory={(needed_bytes >> 20) + 1}M`, or fewer zones or maps at a time"
            )


def area(requests: Sequence[MapRequest], zones_request: SitesRequest | None, run: Run) -> MapAreas | ZoneAreas:
    """Report the classes of one map, or give a row for each map, zone and class."""
    if zones_request:
        return _area_by_zone(requests, zones_request, run)
    if len(requests) > 1:
        return _area_by_map(requests, run)
    with ClassMap(requests[0], run.resources, is_read_again=False) as class_map:
        run.begin(class_map.files())
        return MapAreas(inputs=Inputs.of_map(class_map), coverage=Coverage.of_map(class_map))


def _area_by_map(requests: Sequence[MapRequest], run: Run) -> ZoneAreas:
    """Count each map as a whole."""
    map_names = []
    rows = []
    with closing(_open_in_turn(requests, None, run)) as maps:
        for map_name, class_map in maps:
            categories = _categories(class_map)
            areas = _as_one_zone(class_map, list(categories))
            map_names.append(map_name)
            rows += _rows(map_name, class_map, [None], categories, areas)
    return ZoneAreas(map_names=map_names, rows=rows)


def _area_by_zone(requests: Sequence[MapRequest], zones_request: SitesRequest, run: Run) -> ZoneAreas:
    """Count each map in each zone."""
    map_names: list[str] = []
    rows: list[ZoneArea] = []
    zones = None
    some_zone_meets_a_map = False
    with closing(_open_in_turn(requests, zones_request, run)) as maps:
        for map_name, class_map in maps:
            categories = _categories(class_map)
            maps_left = len(requests) - len(map_names)
            longest_class_name = max(len(category.name) for category in categories.values())
            memory = _MemoryCheck(
                zones_name=zones_request.path,
                run=run,
                rows_so_far=len(rows),
                rows_per_zone=(len(categories) + 1) * maps_left,  # One more is for what lies off the map.
                characters=len(map_name) + longest_class_name,
            )
            if zones is None:  # They are opened only now, since the room for them depends on the map's classes.
                zones = open_zones(zones_request, run.resources, memory.refuse_excess)
                run.outputs.watch(zones.files())
            longest_zone_name = max(len(str(name)) for name in zones.names)
            memory.refuse_excess(len(zones.names), zones.held_bytes, longest_zone_name)

            areas = zones.count(class_map, list(categories))
            pixels_on_map = areas.pixels[:, :OFF_MAP_COLUMN]
            if pixels_on_map.any():
                some_zone_meets_a_map = True
            map_names.append(map_name)
            rows += _rows(map_name, class_map, zones.names, categories, areas)

    assert zones is not None
    if not some_zone_meets_a_map:
        where = "any of the maps"
        if len(map_names) == 1:
            where = map_names[0]
        # It is no warning, which cron would mail: a nightly job may well get a scene that touches no zone.
        journal.note(f"no zone of {zones_request.path} lies on {where}; if one should, check `sites_crs`")
    return ZoneAreas(map_names=map_names, rows=rows, zones_name=zones_request.path, field=zones.field)


def _open_in_turn(
    requests: Sequence[MapRequest], zones_request: SitesRequest | None, run: Run
) -> Generator[tuple[str, ClassMap], None, None]:
    """Begin the run, and yield each map's name in the report with the open map. One map is open at a time."""
    input_paths = []
    for request in requests:
        input_paths += [item.path for item in request.inputs]
    if zones_request and zones_request.data is None:
        input_paths.append(zones_request.path)

    for number, request in enumerate(requests, start=1):
        with ClassMap(request, run.resources, may_be_empty=True, is_read_again=bool(zones_request)) as class_map:
            if number == 1:
                run.begin([*class_map.files(), *input_paths])
            else:
                run.outputs.watch(class_map.files())
            name = class_map.name
            if request.pixels is not None:
                name = f"map {number}"  # Objects in memory have no names that would tell their rows apart.
            yield name, class_map


def _categories(class_map: ClassMap) -> dict[int, _Category]:
    """Return the code and name that the report shows for each id of the map."""
    categories = {}
    for map_class in class_map.classes:
        categories[map_class.id] = _Category(class_map.codes[map_class.id], map_class.name)
    if class_map.areas.pixels[UNCLASSIFIED]:
        categories[UNCLASSIFIED] = _Category(UNCLASSIFIED, "unclassified")
    if NODATA in class_map.codes.values():
        categories[NODATA] = _Category(None, "nodata")  # In this map, 255 is the code of a class.
    else:
        categories[NODATA] = _Category(NODATA, "nodata")
    return categories


def _as_one_zone(class_map: ClassMap, ids: list[int]) -> Areas:
    """Return the whole map's areas of these ids as one row of (zones, categories), with 0 for off the map."""
    pixels = np.append(class_map.areas.pixels[ids], 0)
    hectares = np.append(class_map.areas.hectares[ids], 0)
    return class_map.pixel_area.total(Areas(pixels[np.newaxis], hectares[np.newaxis]))


def _rows(
    map_name: str,
    class_map: ClassMap,
    zone_names: Sequence[Label | None],
    categories: Mapping[int, _Category],
    areas: Areas,
) -> list[ZoneArea]:
    """Return a row for each zone and category, and one more for each zone that reaches off the map.

    `areas` is (zones, categories), with a last column for what lies off the map.
    """
    distinct_dates = list(dict.fromkeys(class_map.lineage.dates))
    if class_map.lineage.composite:
        del distinct_dates[1:-1]  # The first and the last stand for a season.
    date = "/".join(distinct_dates) or None
    hectares_per_pixel = areas.hectares.sum() / max(areas.pixels.sum(), 1)
    decimals = hectares_decimals(hectares_per_pixel)
    zone_pixels = areas.pixels.sum(axis=1, keepdims=True)
    percents = (100 * areas.pixels / np.maximum(zone_pixels, 1)).round(PERCENT_DECIMALS)
    pixels_off_map = areas.pixels[:, OFF_MAP_COLUMN]
    hectares_off_map = areas.hectares[:, OFF_MAP_COLUMN]
    reaches_off_map = (pixels_off_map > 0) | (hectares_off_map > 0)
    # A zone that is smaller than a pixel has hectares, but no pixels to take a percentage of.
    is_under_a_pixel = ~areas.pixels.any(axis=1)
    percents[reaches_off_map & is_under_a_pixel, OFF_MAP_COLUMN] = 100

    rows = []
    for index, zone in enumerate(zone_names):
        shown = list(categories.values())
        if reaches_off_map[index]:
            shown.append(OFF_THE_MAP)
        populations = areas.pixels[index].tolist()
        zone_hectares = areas.hectares[index].tolist()
        zone_percents = percents[index].tolist()
        for category, population, hectares, percent in zip(shown, populations, zone_hectares, zone_percents):
            rounded = round(hectares, decimals)
            rows.append(ZoneArea(map_name, date, zone, category.code, category.name, population, rounded, percent))
    return rows
