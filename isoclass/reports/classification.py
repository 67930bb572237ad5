"""The report of a classifier's run: what was read, what the method did, and a row for each class."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from isoclass.blocks import Sightings
from isoclass.records import keyword_record
from isoclass.reports.areas import ClassArea, Coverage, area_table, totals_text
from isoclass.reports.inputs import Inputs
from isoclass.reports.layout import paragraph, parameters_text, text_with_bands, with_bands
from isoclass.reports.report import Report, Section
from isoclass.reports.scenes import scenes_fields, scenes_sections
from isoclass.reports.table import Column, Table
from isoclass.reports.training import account_fields, account_text
from isoclass.runtime.option_names import as_options
from isoclass.stats.separability import GOOD, POOR

if TYPE_CHECKING:
    from isoclass.sites.training import TrainingAccount

DENSITY_NOTE = "Significance is a cluster's density over the average density: the higher, the stronger its peak."
SEPARABILITY_NOTE = (
    "Significance is the Jeffries-Matusita separability from the most similar class, from 0 to 2: "
    f"under {POOR:g} is poor, over {GOOD:g} good."
)


@keyword_record
class Classification(Report):
    """The classes that a classifier gave to an image. Its table has a row for each class."""

    inputs: Inputs
    parameters: Mapping[str, Any]  # as they were used
    outcome: str  # what the method did, and why it stopped
    coverage: Coverage
    centroids: np.ndarray  # (classes, bands), in physical units
    significance: Sequence[float | None]  # each class's separability from the most similar, or its density
    significance_is_density: bool
    tallies: Mapping[str, int]  # further counts of pixels, such as those under cloud
    sightings: Sightings | None = None  # of a composite
    history: Sequence[Mapping[str, float]]  # a row for each iteration, which the text leaves out
    findings: Mapping[str, Any]  # what else the method found out
    fitting_share: float | None = None  # of the pixels that fit some class, for a supervised method
    training: "TrainingAccount | None" = None  # what became of the training sites

    @property
    def classes(self) -> list[ClassArea]:
        """Each class's `id`, `name`, `population`, `percent` and `hectares`."""
        return self.coverage.classes

    @property
    def table(self) -> Table:
        """Each class's area, significance and centroid."""
        return with_bands(self._class_table(), self._band_titles(), self.centroids)

    def _heading(self) -> Mapping[str, Any]:
        return self.inputs.heading()

    def _sections(self) -> list[Section]:
        sections: list[Section] = [
            *scenes_sections(self.inputs.provenance.merger, self.sightings),
            account_text(self.training),
            parameters_text(self.parameters),
            paragraph(as_options(self.outcome)),
            self._classes_text(),
            totals_text(self.coverage.pixels | self._shown_tallies(), self.coverage.area_method),
        ]
        if self.fitting_share is not None:
            sections.append(f"{self.fitting_share:.0%} of the pixels fit some class.")
        return sections

    def _json_fields(self) -> Mapping[str, Any]:
        fit_percent = None
        if self.fitting_share is not None:
            fit_percent = 100 * self.fitting_share
        classes = []
        for area, significance, centroid in zip(self.classes, self.significance, self.centroids):
            classes.append({**area._asdict(), "significance": significance, "centroid": centroid})
        return {
            **self.inputs.json_fields(),
            **scenes_fields(self.inputs.provenance.merger, self.sightings),
            "parameters": self.parameters,
            "outcome": as_options(self.outcome),
            **self.findings,
            "history": self.history,
            "pixels": self.coverage.pixels,
            "tallies": self._shown_tallies(),
            "fit_percent": fit_percent,
            "classes": classes,
            **account_fields(self.training),
        }

    def _band_titles(self) -> Sequence[str]:
        return self.inputs.band_titles or ()

    def _class_table(self) -> Table:
        """Return each class's area and significance."""
        cells = [[value] for value in self.significance]
        significance = Table([Column("significance", ".3f")], cells)
        return area_table(self.classes).beside(significance)

    def _classes_text(self) -> str:
        text = text_with_bands(self._class_table(), self._band_titles(), self.centroids, "centroid")
        note = SEPARABILITY_NOTE
        if self.significance_is_density:
            note = DENSITY_NOTE
        return f"{text}\n{paragraph(note)}"

    def _shown_tallies(self) -> dict[str, int]:
        """Return the tallies, without that of undeclared fill if none was found."""
        tallies = dict(self.tallies)
        if tallies.get("fill") == 0:
            del tallies["fill"]
        return tallies
