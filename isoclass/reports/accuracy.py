"""The report of an assessment: the confusion matrix, and estimates of the true areas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from isoclass.limits import NODATA, UNCLASSIFIED
from isoclass.reports.classes import SceneFacts, hectares_spec
from isoclass.reports.report import WIDTH, Column, Report, Table, listing, paragraph
from isoclass.runtime import journal
from isoclass.runtime.text import phrase
from isoclass.scene.class_map import ClassMap
from isoclass.stats.estimates import accuracy_of, stratified_estimates
from isoclass.stats.legend import Label

MATRIX_NOTE = (
    "Rows are the map, and columns the reference. User's accuracy is the share of a row that is right, "
    "producer's that of a column."
)
ESTIMATES_NOTE = (
    "Area-adjusted estimates (Olofsson and others, 2014), each with the margin of its 95% interval. They are valid "
    "only for a random sample of points, simple or stratified by map class; polygons give a rough guide, and "
    "no margins."
)


@dataclass(frozen=True)
class Heading:
    """A row of the matrix, and the column of the same class."""

    code: Label | None  # None for a reference class that has no place among the map's numbers
    name: str
    ids: tuple[int, ...]  # on the map: none, or all that share the name
    counts: np.ndarray  # of the class's reference pixels, by the map's ids

    @property
    def title(self) -> str:
        return self.name if self.code is None or self.name == str(self.code) else f"{self.code} {self.name}".strip()


def accuracy_report(
    command: str, facts: SceneFacts, class_map: ClassMap, headings: Sequence[Heading], has_margins: bool
) -> Report:
    by_id = np.array([each.counts for each in headings]).T
    strata = [*headings, Heading(None, "unclassified", (UNCLASSIFIED,), by_id[UNCLASSIFIED])]
    matrix = np.array([by_id[list(each.ids)].sum(0) for each in strata])
    sample = accuracy_of(matrix)
    overall, adjusted = _estimates(class_map, strata, matrix)
    if not has_margins:  # the pixels of a polygon are no independent samples
        overall["adjusted_overall_ci95"] = np.nan
        adjusted |= {key: values * np.nan for key, values in adjusted.items() if key.endswith("_ci95")}
    classes = [
        {"id": each.code, "name": each.name, "mapped": matrix[place].sum(), "reference": matrix[:, place].sum()}
        | {"users": sample.users[place], "producers": sample.producers[place]}
        | {key: values[place] for key, values in adjusted.items()}
        for place, each in enumerate(headings)
    ]
    samples = {"counted": matrix.sum(), "unclassified": matrix[-1].sum(), "nodata": by_id[NODATA].sum()}
    if not samples["unclassified"]:
        strata, matrix = strata[:-1], matrix[:-1]

    titles = [each.title for each in strata]
    data = {"rows": titles, "columns": titles[: len(headings)], "matrix": matrix, "samples": samples}
    data |= {"overall": sample.overall, "kappa": sample.kappa, **overall, "classes": classes}
    summary = {
        "samples": f"{samples['counted']}, and {samples['nodata']} more left out on nodata",
        "overall accuracy": f"{_fraction(sample.overall)} ({np.trace(matrix)} right)",
        "kappa": _fraction(sample.kappa),
    }
    adjusted_overall = " +/- ".join(map(_fraction, overall.values()))
    sections = [
        *matrix_text(titles, [each.name if each.code is None else str(each.code) for each in headings], matrix),
        Table.of(classes, id="d", name="", mapped="d", reference="d", users=".4f", producers=".4f").text(),
        paragraph(MATRIX_NOTE),
        listing(summary),
        paragraph(ESTIMATES_NOTE),
        _estimates_text(classes, has_hectares=not np.isnan(adjusted["hectares"]).all()),
        listing({"adjusted overall accuracy": adjusted_overall, "hectares": class_map.pixel_area.method}),
    ]
    return Report(command, facts.data | data, facts.text, sections, _spreadsheet(classes, titles, matrix, data))


def _estimates(
    class_map: ClassMap, strata: Sequence[Heading], matrix: np.ndarray
) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    """Area-adjusted figures for the whole map, and by class."""
    by_id = np.array([class_map.by_class[0], class_map.pixel_area.hectares(class_map.by_class)])
    pixels, hectares = np.array([by_id[:, list(each.ids)].sum(1) for each in strata]).T
    areas = pixels if np.isnan(hectares).any() else hectares
    samples = matrix.sum(1)
    if (missed := (samples == 0) & (areas > 0)).any():
        journal.note(
            f"no sample lies in {phrase([each.title for each, flag in zip(strata, missed) if flag])}, so the "
            f"area-adjusted estimates leave out that {100 * areas[missed].sum() / areas.sum():.3g}% of the map"
        )
    if lone := [each.title for each, count in zip(strata, samples) if count == 1]:
        journal.note(f"only one sample lies in {phrase(lone)}, and intervals need two in every class of the map")
    found = stratified_estimates(matrix, areas)
    margins, total = found.margins, hectares[samples > 0].sum()
    # Most of such a class probably lies in the part that is left out.
    for values in (found.shares, found.accuracy.producers, margins.shares, margins.producers):
        values[missed[:-1]] = np.nan
    return {"adjusted_overall": found.accuracy.overall, "adjusted_overall_ci95": margins.overall}, {
        "users_ci95": margins.users,
        "adjusted_producers": found.accuracy.producers,
        "adjusted_producers_ci95": margins.producers,
        "hectares": hectares,
        "adjusted_percent": 100 * found.shares,
        "adjusted_percent_ci95": 100 * margins.shares,
        "adjusted_hectares": total * found.shares,
        "adjusted_hectares_ci95": total * margins.shares,
    }


def _fraction(value: float) -> str:
    return "unknown" if np.isnan(value) else f"{value:.4f}"


def matrix_text(titles: Sequence[str], tops: Sequence[str], matrix: np.ndarray) -> list[str]:
    """In as many parts as it takes to fit the page."""
    titles, tops = [*titles, "total"], [*tops, "total"]
    cells = np.c_[matrix, matrix.sum(1)]
    cells = np.r_[cells, cells.sum(0)[None]]
    side = Table([Column("map \\ reference")], [[title] for title in titles])
    room = WIDTH - max(map(len, [*titles, side.columns[0].title]))
    parts: list[Table] = []
    left = 0
    for top, values in zip(tops, cells.T):
        width = 2 + max(len(top), len(str(values[-1])))
        if width > left:
            parts.append(side)
            left = room
        parts[-1] = parts[-1].beside(Table([Column(top, "d")], values[:, None].tolist()))
        left -= width
    return [part.text() for part in parts]


def _estimates_text(classes: Sequence[Mapping[str, Any]], has_hectares: bool) -> str:
    unit = "hectares" if has_hectares else "percent"
    spec = hectares_spec(classes)
    columns = {"id": Column("id", "d"), "name": Column("name")}
    columns |= {"hectares": Column("mapped ha", spec)} if has_hectares else {}
    for key, margin, column in (
        (f"adjusted_{unit}", f"adjusted_{unit}_ci95", Column(f"estimated {'ha' if has_hectares else '%'}", spec)),
        ("users", "users_ci95", Column("users", ".4f")),
        ("adjusted_producers", "adjusted_producers_ci95", Column("producers", ".4f")),
    ):
        columns |= {key: column, margin: Column("+/-", column.spec)}
    return Table(list(columns.values()), [[row[key] for key in columns] for row in classes]).text()


def _spreadsheet(
    classes: Sequence[Mapping[str, Any]], titles: Sequence[str], matrix: np.ndarray, data: Mapping[str, Any]
) -> Table:
    """One flat table: a row of the matrix, that class's figures, and the whole map's."""
    records = [*classes, {"name": titles[-1], "mapped": matrix[-1].sum()}][: len(matrix)]
    whole = {key: data[key] for key in ("overall", "kappa", "adjusted_overall", "adjusted_overall_ci95")}
    figures = [*classes[0], *whole][2:]
    rows = [
        [record.get("id"), record["name"], *counts, *map({**record, **whole}.get, figures)]
        for record, counts in zip(records, matrix)
    ]
    tops = [f"reference {title}" for title in titles[: len(classes)]]
    return Table([Column(title) for title in ("id", "name", *tops, *figures)], rows)
