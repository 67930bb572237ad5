"""The report of a sample of points that are to be labelled."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from isoclass.legend.labels import Label
from isoclass.records import keyword_record
from isoclass.reports.inputs import Inputs
from isoclass.reports.layout import paragraph
from isoclass.reports.report import Report, Section
from isoclass.reports.table import Column, Table
from isoclass.sites.strata import POINT, REFERENCE, STRATUM

ADVICE = f"Write each point's true class in the field {REFERENCE}, from the top; then run isoclass accuracy."
PAGE_ADVICE = "Open the page in a browser, label the points, and download the table; then run isoclass accuracy."
POINT_SPECS = {POINT: "d", REFERENCE: "", STRATUM: "", "x": ".9g", "y": ".9g"}


class SampledClass(NamedTuple):
    """One class of the map, and how many points were drawn from it."""

    id: Label
    name: str
    population: int  # in pixels
    hectares: float
    points: int


@keyword_record
class SampleReport(Report):
    """A stratified random sample of a map. Its table has a row for each point, and does not show the map's class."""

    inputs: Inputs
    parameters: Mapping[str, Any]
    classes: Sequence[SampledClass]
    points: Mapping[str, np.ndarray]  # the columns of the table
    crs: Any  # of x and y, as a rasterio CRS; None if the map has none
    image_names: Sequence[str] = ()  # of those that a page shows

    @property
    def table(self) -> Table:
        """Each point's number, a blank for its true class, the sample's sealed design, and its coordinates."""
        columns = [Column(title, POINT_SPECS[title]) for title in self.points]
        values_by_column = [values.tolist() for values in self.points.values()]
        return Table(columns, list(zip(*values_by_column)))

    def _heading(self) -> dict[str, Any]:
        return self.inputs.heading() | self._parameter_fields()

    def _sections(self) -> list[Section]:
        advice = ADVICE
        if self.image_names:
            advice = PAGE_ADVICE
        return [self._class_table(), paragraph(advice)]

    def _json_fields(self) -> dict[str, Any]:
        return {**self.inputs.json_fields(), **self._parameter_fields(), "classes": self._class_table().json_rows()}

    def _parameter_fields(self) -> dict[str, Any]:
        if self.image_names:
            return {"image": self.image_names, "parameters": self.parameters}
        return {"parameters": self.parameters}

    def _csv_table(self) -> Table:
        return self._class_table()

    def _class_table(self) -> Table:
        return Table.of(self.classes, id="d", name="", population="d", hectares=".2f", points="d")
