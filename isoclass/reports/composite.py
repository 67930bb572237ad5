"""The report of `composite`: its scenes, and how often they saw the ground."""

from typing import Any

from isoclass.blocks import Sightings
from isoclass.imagery.provenance import Merger
from isoclass.records import keyword_record
from isoclass.reports.inputs import Inputs
from isoclass.reports.report import Report, Section
from isoclass.reports.scenes import scenes_fields, scenes_sections, scenes_table
from isoclass.reports.table import Table


@keyword_record
class MergedScenes(Report):
    """The scenes that were merged into one image. Its table has a row for each."""

    inputs: Inputs
    merger: Merger
    sightings: Sightings

    @property
    def table(self) -> Table:
        """Each scene's date, and the percentages of the area that it covers and has clear."""
        return scenes_table(self.merger, self.sightings)

    def _heading(self) -> dict[str, Any]:
        return self.inputs.heading()

    def _sections(self) -> list[Section]:
        return scenes_sections(self.merger, self.sightings)

    def _json_fields(self) -> dict[str, Any]:
        return {**self.inputs.json_fields(), **scenes_fields(self.merger, self.sightings)}
