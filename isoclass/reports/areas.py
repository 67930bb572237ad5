"""The area of each class of a map."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from isoclass.legend.classes import MapClass
from isoclass.legend.labels import Label
from isoclass.limits import NODATA, UNCLASSIFIED
from isoclass.maps.pixel_area import Areas
from isoclass.records import record
from isoclass.reports.layout import listing
from isoclass.reports.table import Table

if TYPE_CHECKING:
    from isoclass.maps.class_map import ClassMap

CAUSES_OF_NODATA = ("masked", "cloud", "fill")  # These counts are parts of that of nodata.


class ClassArea(NamedTuple):
    """How much of a map one class covers."""

    id: Label  # the value that the map holds
    name: str
    population: int  # in pixels
    percent: float  # of the pixels that are not nodata
    hectares: float  # NaN if the map has no scale


@record
class Coverage:
    """How much of a map each of its classes covers."""

    classes: list[ClassArea]
    pixels: dict[str, int]  # how many are "classified", "unclassified" and "nodata"
    area_method: str  # how hectares were measured

    @classmethod
    def of(cls, classes: Sequence[MapClass], areas: Areas, area_method: str) -> "Coverage":
        """Describe a map whose pixels hold the classes' ids, from the pixels and hectares of each id."""
        counts = areas.pixels.tolist()
        hectares = areas.hectares.tolist()
        valid_count = sum(counts) - counts[NODATA]
        rows = []
        for map_class in classes:
            population = counts[map_class.id]
            percent = 100 * population / max(valid_count, 1)
            rows.append(ClassArea(map_class.id, map_class.name, population, percent, hectares[map_class.id]))
        pixels = {
            "classified": valid_count - counts[UNCLASSIFIED],
            "unclassified": counts[UNCLASSIFIED],
            "nodata": counts[NODATA],
        }
        return cls(rows, pixels, area_method)

    @classmethod
    def of_map(cls, class_map: "ClassMap") -> "Coverage":
        """Describe any map, with its classes under the codes that it holds."""
        under_ids = cls.of(class_map.classes, class_map.areas, class_map.pixel_area.method)
        rows = []
        for map_class, row in zip(class_map.classes, under_ids.classes):
            rows.append(row._replace(id=class_map.codes[map_class.id]))
        return cls(rows, under_ids.pixels, under_ids.area_method)


def area_table(classes: Sequence[ClassArea]) -> Table:
    """Return a table of the classes' areas."""
    spec = hectares_spec(row.hectares for row in classes)
    return Table.of(classes, id="d", name="", population="d", percent=".2f", hectares=spec)


def totals_text(pixels: Mapping[str, int], area_method: str) -> str:
    """List counts of pixels, and say how hectares were measured."""
    totals = {name.replace("_", " "): f"{count} pixels" for name, count in pixels.items()}
    for cause in CAUSES_OF_NODATA:
        if pixels.get(cause):
            totals[cause] += " of the nodata"
    return listing({**totals, "hectares": area_method})


def hectares_spec(hectares: Iterable[float]) -> str:
    """Return the format of a column of hectares, which has more decimals if all are under one."""
    if 0 < max(hectares, default=0) < 1:
        return ".6f"
    return ".2f"


def hectares_decimals(hectares_of_a_pixel: float) -> int:
    """Return how many decimals of a hectare show a hundredth of a pixel."""
    if hectares_of_a_pixel > 0:
        decimals_of_a_pixel = -math.floor(math.log10(hectares_of_a_pixel))
        return decimals_of_a_pixel + 2
    return 0
