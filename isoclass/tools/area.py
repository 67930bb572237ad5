"""Pixels and hectares by class: of one map, or as tidy rows for several maps and zones."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from isoclass.io.request import MapRequest, SitesRequest
from isoclass.limits import NODATA, UNCLASSIFIED
from isoclass.reports.classes import describe_map, map_report, rounded_hectares
from isoclass.reports.report import Column, Report, Table, paragraph
from isoclass.runtime.text import without_secrets
from isoclass.scene.class_map import ClassMap
from isoclass.stats.legend import Label
from isoclass.tools.run import Run

COLUMNS = {
    "map": "",
    "date": "",
    "zone": "",
    "id": "",
    "name": "",
    "population": "d",
    "hectares": ".2f",
    "percent": ".2f",
}
NOTE = "Percentages are of all of a zone's pixels on the map, nodata included."


def area(requests: Sequence[MapRequest], zones_request: SitesRequest | None, run: Run) -> Report:
    paths = [each.inputs[0].path for each in requests]
    rows: list[list[Any]] = []
    zones = None
    for request in requests:
        with ClassMap(request, run.resources) as class_map:
            if request is requests[0]:
                run.begin([*class_map.scene.files(), *paths, zones_request.path if zones_request else None])
            is_single = len(requests) == 1 and not zones_request
            class_map.survey(keep=bool(zones_request), may_be_empty=not is_single)
            class_map.note_doubt()
            if is_single:
                return map_report(run.command, class_map, describe_map(class_map))
            if zones_request:
                from isoclass.scene.zones import Zones

                zones = zones or Zones(zones_request, class_map)
            rows += _rows(class_map, *(zones.count(class_map) if zones else ([None], class_map.by_class[:, None])))
    facts = {"inputs": paths} | ({"zones": zones.request.path, "field": zones.field} if zones else {})
    table = Table([Column(*each) for each in COLUMNS.items()], rows)
    data = facts | {"rows": [dict(zip(COLUMNS, row)) for row in rows]}
    return Report(run.command, data, facts, [table, paragraph(NOTE)], table)


def _rows(class_map: ClassMap, zones: Sequence[Label | None], sums: np.ndarray) -> list[list[Any]]:
    kinds: dict[int, tuple[Label | None, str]]
    kinds = {each.id: (class_map.codes[each.id], each.name) for each in class_map.classes}
    kinds |= {UNCLASSIFIED: (UNCLASSIFIED, "unclassified")} if class_map.by_class[0, UNCLASSIFIED] else {}
    kinds |= {NODATA: (None if NODATA in class_map.codes.values() else NODATA, "nodata")}
    sums = sums[:, :, list(kinds)]
    hectares, percents = (
        class_map.pixel_area.hectares(sums),
        100 * sums[0] / np.maximum(sums[0].sum(1, keepdims=True), 1),
    )
    rounded = rounded_hectares(hectares.sum() / max(sums[0].sum(), 1))
    path, date = without_secrets(class_map.path), "/".join(dict.fromkeys(class_map.lineage.dates)) or None
    return [
        [path, date, zone, *kind, count, None if size != size else rounded(size), percent]
        for zone, *columns in zip(
            zones, sums[0].astype(np.int64).tolist(), hectares.tolist(), percents.round(3).tolist()
        )
        for kind, count, size, percent in zip(kinds.values(), *columns)
    ]
