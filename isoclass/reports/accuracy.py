"""The report of an assessment: the confusion matrix, and estimates of the true areas."""

import math
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from isoclass.legend.labels import Label
from isoclass.records import keyword_record
from isoclass.reports.areas import hectares_spec
from isoclass.reports.inputs import Inputs
from isoclass.reports.layout import listing, matrix_text, paragraph
from isoclass.reports.report import Report, Section
from isoclass.reports.table import Column, Table
from isoclass.stats.assessment import AreaEstimates, Assessment, SiteCounts

MATRIX_NOTE = (
    "Rows are the map, and columns the reference. User's accuracy is the share of a row that is right, "
    "producer's that of a column."
)
ESTIMATES_NOTE = (
    "Area-adjusted estimates (Olofsson and others, 2014), each with the margin of its 95% interval. They are valid "
    "only for a random sample of points, simple or stratified by map class; polygons and patches of pixels give a "
    "rough guide, and no margins."
)
STRATA_NOTE = (
    "Area-adjusted estimates by the sample's own strata (Stehman, 2014), each with the margin of its 95% interval."
)
ZERO_MARGIN_NOTE = "A margin of 0 comes of a sample that met no error there. Errors too rare for it may remain."
LOSSES = {
    "empty": "with no class",
    "unsure": "marked unsure",
    "unchecked": "still at -1",
    "outside": "off the map or with no geometry",
    "no_pixel": "with no pixel of their own",
    "nodata": "on nodata",
    "deleted": "deleted since the sample was drawn",
}


class ClassAccuracy(NamedTuple):
    """The figures of one class. Those ending in ci95 are the margins of 95% intervals. What is unknown is NaN."""

    id: Label | None  # None for a reference class that has no place among the map's numbers
    name: str
    mapped: int  # the samples that the map gives this class
    reference: int  # the samples that truly are of it
    users: float  # user's accuracy
    producers: float  # producer's accuracy, from the plain counts
    users_ci95: float
    adjusted_producers: float  # producer's accuracy, with each sample weighted by the area that it stands for
    adjusted_producers_ci95: float
    hectares: float  # on the map
    adjusted_percent: float  # the estimate of its true share of the area
    adjusted_percent_ci95: float
    adjusted_hectares: float  # the estimate of its true area
    adjusted_hectares_ci95: float


@keyword_record
class AccuracyReport(Report):
    """How well a map agrees with reference data. Its table has a row for each class."""

    inputs: Inputs
    reference_name: str
    field: str | None  # that which gave the classes of the reference
    by_number: bool
    assessment: Assessment

    @property
    def overall(self) -> float:
        """The share of the samples that the map has right."""
        return float(self.assessment.accuracy.overall)

    @property
    def kappa(self) -> float:
        """Cohen's kappa."""
        return float(self.assessment.accuracy.kappa)

    @property
    def adjusted_overall(self) -> float:
        """The estimated share of the area that the map has right."""
        return float(self.assessment.estimates.overall)

    @property
    def adjusted_overall_ci95(self) -> float:
        """The margin of the 95% interval of `adjusted_overall`; NaN if the reference is no random sample."""
        return float(self.assessment.estimates.overall_margin)

    @property
    def matrix(self) -> np.ndarray:
        """The counts of samples, with the map in rows and the reference in columns."""
        if self.samples["unclassified"]:
            return self.assessment.matrix
        return self.assessment.matrix[:-1]  # The last row is for unclassified pixels.

    @property
    def column_titles(self) -> list[str]:
        """The class of each column of the matrix."""
        return [heading.title for heading in self.assessment.headings]

    @property
    def row_titles(self) -> list[str]:
        """The class of each row of the matrix. There is a row for unclassified pixels only if a sample lies on one."""
        if self.samples["unclassified"]:
            return [*self.column_titles, "unclassified"]
        return self.column_titles

    @property
    def samples(self) -> dict[str, int]:
        """How many samples are "counted", how many of those are "unclassified", and how many are left out, by cause."""
        assessment = self.assessment
        samples = {
            "counted": int(assessment.matrix.sum()),
            "unclassified": int(assessment.matrix[-1].sum()),
            "nodata": assessment.on_nodata,
        }
        if assessment.contested:
            samples["contested"] = assessment.contested
        if assessment.sites and assessment.has_own_strata:
            samples["empty"] = assessment.sites.empty
            samples["unsure"] = assessment.sites.unsure
        return samples

    @property
    def classes(self) -> list[ClassAccuracy]:
        """The figures of each class, in the order of the matrix."""
        return [_class_accuracy(self.assessment, index) for index in range(len(self.assessment.headings))]

    @property
    def table(self) -> Table:
        """The figures of each class."""
        specs = {"id": "d", "name": "", "mapped": "d", "reference": "d"}
        columns = [Column(title, specs.get(title, ".4f")) for title in ClassAccuracy._fields]
        return Table(columns, self.classes)

    def _heading(self) -> dict[str, Any]:
        return self.inputs.heading() | self._reference_fields()

    def _sections(self) -> list[Section]:
        estimates_note = ESTIMATES_NOTE
        if self.assessment.has_own_strata:
            estimates_note = STRATA_NOTE
        if any(row.mapped and row.adjusted_percent_ci95 == 0 for row in self.classes):
            estimates_note += f" {ZERO_MARGIN_NOTE}"
        return [
            *matrix_text("map \\ reference", self.row_titles, self._short_titles(), self.matrix),
            Table.of(self.classes, id="d", name="", mapped="d", reference="d", users=".4f", producers=".4f"),
            paragraph(MATRIX_NOTE),
            self._summary_of_counts(),
            paragraph(estimates_note),
            self._estimates_table(),
            self._summary_of_estimates(),
        ]

    def _json_fields(self) -> dict[str, Any]:
        estimates = self.assessment.estimates
        sites = None
        if self.assessment.sites:
            sites = asdict(self.assessment.sites)
        return {
            **self.inputs.json_fields(),
            **self._reference_fields(),
            "rows": self.row_titles,
            "columns": self.column_titles,
            "matrix": self.matrix,
            "samples": self.samples,
            "sites": sites,
            **self._whole_map_figures(),
            "frame": {"hectares": estimates.frame_hectares, "percent_of_map": 100 * estimates.frame_share},
            "classes": self.table.json_rows(),
        }

    def _csv_table(self) -> Table:
        """Return one flat table. Each row has a row of the matrix, that class's figures, and the whole map's."""
        class_figures = [row._asdict() for row in self.classes]
        if self.samples["unclassified"]:
            class_figures.append({"id": None, "name": "unclassified", "mapped": self.samples["unclassified"]})
        figure_titles = [title for title in ClassAccuracy._fields if title not in ("id", "name")]
        whole_map = self._whole_map_figures()

        rows = []
        for figures, counts in zip(class_figures, self.matrix):
            own_figures = [figures.get(title) for title in figure_titles]
            rows.append([figures["id"], figures["name"], *counts, *own_figures, *whole_map.values()])
        count_titles = [f"reference {title}" for title in self.column_titles]
        titles = ["id", "name", *count_titles, *figure_titles, *whole_map]
        return Table([Column(title) for title in titles], rows)

    def _reference_fields(self) -> dict[str, Any]:
        parameters: dict[str, Any] = {"by_number": self.by_number}
        if self.field:
            parameters["field"] = self.field
        return {"reference": self.reference_name, "parameters": parameters}

    def _whole_map_figures(self) -> dict[str, float]:
        return {
            "overall": self.overall,
            "kappa": self.kappa,
            "adjusted_overall": self.adjusted_overall,
            "adjusted_overall_ci95": self.adjusted_overall_ci95,
        }

    def _short_titles(self) -> list[str]:
        """Return each class's number, or its name if it has none."""
        titles = []
        for heading in self.assessment.headings:
            if heading.code is None:
                titles.append(heading.name)
            else:
                titles.append(str(heading.code))
        return titles

    def _summary_of_counts(self) -> str:
        """List the sites and samples that were used and left out, the overall accuracy and kappa."""
        facts = {}
        if self.assessment.sites:
            facts["sites"] = _sites_text(self.assessment.sites)
        facts["samples"] = f"{self.samples['counted']}, and {self.samples['nodata']} more left out on nodata"
        if self.assessment.contested:
            facts["samples"] += f" and {self.assessment.contested} in sites of two classes"
        facts["overall accuracy"] = f"{_share_text(self.overall)} ({np.trace(self.matrix)} right)"
        facts["kappa"] = _share_text(self.kappa)
        return listing(facts)

    def _estimates_table(self) -> Table:
        """Return each class's estimates beside their margins. Areas are percentages if the map has no hectares."""
        area_spec = hectares_spec(row.hectares for row in self.classes)
        columns = {"id": Column("id", "d"), "name": Column("name")}  # by the field that each shows
        if math.isnan(self.assessment.estimates.frame_hectares):
            columns["adjusted_percent"] = Column("estimated %", area_spec)
            columns["adjusted_percent_ci95"] = Column("+/-", area_spec)
        else:
            columns["hectares"] = Column("mapped ha", area_spec)
            columns["adjusted_hectares"] = Column("estimated ha", area_spec)
            columns["adjusted_hectares_ci95"] = Column("+/-", area_spec)
        columns["users"] = Column("users", ".4f")
        columns["users_ci95"] = Column("+/-", ".4f")
        columns["adjusted_producers"] = Column("producers", ".4f")
        columns["adjusted_producers_ci95"] = Column("+/-", ".4f")

        rows = []
        for figures in self.classes:
            rows.append([getattr(figures, name) for name in columns])
        return Table(list(columns.values()), rows)

    def _summary_of_estimates(self) -> str:
        overall = f"{_share_text(self.adjusted_overall)} +/- {_share_text(self.adjusted_overall_ci95)}"
        facts = {
            "adjusted overall accuracy": overall,
            "estimates are for": _frame_text(self.assessment.estimates),
            "hectares": self.assessment.area_method,
        }
        return listing(facts)


def _class_accuracy(assessment: Assessment, index: int) -> ClassAccuracy:
    """Gather the figures of the class that has this row and column of the matrix."""
    heading = assessment.headings[index]
    estimates = assessment.estimates
    return ClassAccuracy(
        id=heading.code,
        name=heading.name,
        mapped=int(assessment.matrix[index].sum()),
        reference=int(assessment.matrix[:, index].sum()),
        users=float(assessment.accuracy.users[index]),
        producers=float(assessment.accuracy.producers[index]),
        users_ci95=float(estimates.users_margins[index]),
        adjusted_producers=float(estimates.producers[index]),
        adjusted_producers_ci95=float(estimates.producers_margins[index]),
        hectares=float(estimates.mapped_hectares[index]),
        adjusted_percent=float(100 * estimates.shares[index]),
        adjusted_percent_ci95=float(100 * estimates.shares_margins[index]),
        adjusted_hectares=float(estimates.frame_hectares * estimates.shares[index]),
        adjusted_hectares_ci95=float(estimates.hectares_margins[index]),
    )


def _sites_text(sites: SiteCounts) -> str:
    """Say how many of the sites were used, and why the others were left out."""
    counts = asdict(sites)
    losses = [f"{counts[cause]} {wording}" for cause, wording in LOSSES.items() if counts[cause]]
    text = f"{sites.used} of {sum(counts.values())} used"
    if losses:
        text += f"; left out are {', '.join(losses)}"
    return text


def _frame_text(estimates: AreaEstimates) -> str:
    """Say what the estimates are for. That is the sampling frame, the part of the map that was sampled."""
    if estimates.frame_share == 1:
        return "all of the map that is assessed"
    text = f"only the part that was sampled: {100 * estimates.frame_share:.4g}% of the map"
    if not math.isnan(estimates.frame_hectares):
        text += f", or {estimates.frame_hectares:.2f} ha"
    return text


def _share_text(share: float) -> str:
    if math.isnan(share):
        return "unknown"
    return f"{share:.4f}"
