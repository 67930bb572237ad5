"""Pixels and hectares by class."""

from isoclass.io.request import MapRequest
from isoclass.reports.classes import describe_map, map_report
from isoclass.reports.report import Report
from isoclass.scene.class_map import ClassMap
from isoclass.tools.run import Run


def area(request: MapRequest, run: Run) -> Report:
    with ClassMap(request, run.resources) as class_map:
        run.begin(class_map.scene.files())
        class_map.survey()
        class_map.note_doubt()
        return map_report(run.command, class_map, describe_map(class_map))
