"""The report of an assessment: the confusion matrix, and estimates of the true areas."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from isoclass.limits import NODATA, UNCLASSIFIED
from isoclass.reports.classes import SceneFacts, hectares_spec
from isoclass.reports.report import Column, Report, Table, listing, matrix_text, paragraph
from isoclass.runtime import journal
from isoclass.runtime.text import phrase
from isoclass.scene.class_map import ClassMap
from isoclass.scene.patches import Sites
from isoclass.scene.reference import StratifiedPoints, stratified_points
from isoclass.stats.estimates import Tally, accuracy_of, stratified_estimates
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
STRATA_NOTE = (
    "Area-adjusted estimates by the sample's own strata (Stehman, 2014), each with the margin of its 95% interval."
)


@dataclass(frozen=True)
class Heading:
    """A row of the matrix, and the column of the same class."""

    code: Label | None  # None for a reference class that has no place among the map's numbers
    name: str
    ids: tuple[int, ...]  # on the map: none, or all that share the name
    counts: np.ndarray  # of the class's reference pixels, by the map's ids
    labels: tuple[Label, ...] = ()  # by which the reference calls it

    @property
    def title(self) -> str:
        return self.name if self.code is None or self.name == str(self.code) else f"{self.code} {self.name}".strip()


def accuracy_report(
    command: str, facts: SceneFacts, class_map: ClassMap, headings: Sequence[Heading], sites: Sites
) -> Report:
    by_id = np.array([each.counts for each in headings]).T
    strata = [*headings, Heading(None, "unclassified", (UNCLASSIFIED,), by_id[UNCLASSIFIED])]
    matrix = np.array([by_id[list(each.ids)].sum(0) for each in strata])
    sample = accuracy_of(matrix)
    points = stratified_points(class_map, sites)
    overall, adjusted = _estimates(class_map, strata, matrix, points)
    if sites.has_polygons:  # the pixels of a polygon are no independent samples
        overall["adjusted_overall_ci95"] = np.nan
        adjusted |= {key: values * np.nan for key, values in adjusted.items() if key.endswith("_ci95")}
    classes = [
        {"id": each.code, "name": each.name, "mapped": matrix[place].sum(), "reference": matrix[:, place].sum()}
        | {"users": sample.users[place], "producers": sample.producers[place]}
        | {key: values[place] for key, values in adjusted.items()}
        for place, each in enumerate(headings)
    ]
    samples = {"counted": matrix.sum(), "unclassified": matrix[-1].sum(), "nodata": by_id[NODATA].sum()}
    samples |= {"empty": sites.empty} if points else {}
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
        *matrix_text(
            "map \\ reference",
            titles,
            [each.name if each.code is None else str(each.code) for each in headings],
            matrix,
        ),
        Table.of(classes, id="d", name="", mapped="d", reference="d", users=".4f", producers=".4f").text(),
        paragraph(MATRIX_NOTE),
        listing(summary),
        paragraph(STRATA_NOTE if points else ESTIMATES_NOTE),
        _estimates_text(classes, has_hectares=not np.isnan(adjusted["hectares"]).all()),
        listing({"adjusted overall accuracy": adjusted_overall, "hectares": class_map.pixel_area.method}),
    ]
    return Report(command, facts.data | data, facts.text, sections, _spreadsheet(classes, titles, matrix, data))


def _estimates(
    class_map: ClassMap, strata: Sequence[Heading], matrix: np.ndarray, points: StratifiedPoints | None
) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    """Area-adjusted figures for the whole map, and by class."""
    by_id = np.array([class_map.by_class[0], class_map.pixel_area.hectares(class_map.by_class)])
    pixels, hectares = np.array([by_id[:, list(each.ids)].sum(1) for each in strata]).T
    areas = pixels if np.isnan(hectares).any() else hectares
    tally = _by_own_strata(points, strata) if points else Tally.by_map_class(matrix, areas)
    titles = ["a stratum"] * len(tally.areas) if points else [each.title for each in strata]
    if (missed := (tally.drawn == 0) & (tally.areas > 0)).any():
        journal.note(
            f"no sample lies in {phrase([title for title, flag in zip(titles, missed) if flag])}, so the area-adjusted "
            f"estimates leave out that {100 * tally.areas[missed].sum() / tally.areas.sum():.3g}% of the map"
        )
    if lone := [title for title, count in zip(titles, tally.drawn) if count == 1]:
        journal.note(f"only one sample lies in {phrase(lone)}, and intervals need two in every class of the map")
    found = stratified_estimates(tally)
    margins, total = found.margins, hectares.sum() * (1 - tally.areas[missed].sum() / tally.areas.sum())
    # Most of such a class probably lies in the part that is left out.
    for values in (found.shares, found.accuracy.producers, margins.shares, margins.producers):
        values[[] if points else missed[:-1]] = np.nan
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


def _by_own_strata(points: StratifiedPoints, rows: Sequence[Heading]) -> Tally:
    row_of = np.full(256, len(rows))
    for place, each in enumerate(rows):
        row_of[list(each.ids)] = place
    column_of = {label: place for place, each in enumerate(rows) for label in each.labels}
    mapped, true = row_of[points.ids], np.array([column_of.get(label, len(rows)) for label in points.labels])

    def counted(places: np.ndarray, kept: np.ndarray) -> np.ndarray:
        counts = np.zeros((len(points.areas), len(rows) + 1))
        np.add.at(counts, (points.strata[kept], places[kept]), 1)
        return counts[:, : len(rows) - 1]

    on_map, drawn = points.ids != NODATA, np.bincount(points.strata, minlength=len(points.areas))
    return Tally(points.areas, drawn, counted(true, mapped == true), counted(mapped, on_map), counted(true, on_map))


def _fraction(value: float) -> str:
    return "unknown" if np.isnan(value) else f"{value:.4f}"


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
