"""A map against reference data: the confusion matrix, and estimates of the true areas."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from isoclass.errors import FileError
from isoclass.io.request import SceneRequest, SitesRequest
from isoclass.limits import NODATA, UNCLASSIFIED
from isoclass.reports.classes import SceneFacts, describe_map, hectares_spec
from isoclass.reports.report import WIDTH, Column, Report, Table, listing, paragraph
from isoclass.runtime import journal
from isoclass.runtime.text import phrase
from isoclass.scene.class_map import ClassMap
from isoclass.scene.reference import cross_tabulate
from isoclass.scene.sites import LabelRaster, Sites, open_sites
from isoclass.stats.estimates import accuracy_of, stratified_estimates
from isoclass.stats.legend import Label, MapClass, wording
from isoclass.tools.matching import match_classes
from isoclass.tools.run import Run

FEWEST_TO_JUDGE = 20  # samples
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


def accuracy(request: SceneRequest, zero: str | None, reference: SitesRequest, by_number: bool, run: Run) -> Report:
    with ExitStack() as stack:
        class_map = stack.enter_context(ClassMap(request, zero, run.resources))
        sites = open_sites(replace(reference, is_reference=True), class_map.scene.grid)
        run.begin([*class_map.scene.files(), *sites.files()])
        class_map.survey(keep=True)
        counts = cross_tabulate(class_map, sites)
        if request.nodata is None and not class_map.is_ours and (shared := counts.keys() & set(class_map.nodata)):
            journal.warn(
                f"{sites.path} has a class {min(shared)}, which is the nodata value of {class_map.path}; it is counted "
                f"as a class of the map too, and --nodata {min(shared)} would leave it out"
            )
            class_map = stack.enter_context(ClassMap(replace(request, nodata=()), zero, run.resources))
            class_map.survey(keep=True)
            counts = cross_tabulate(class_map, sites)
        if 0 in counts and class_map.zero_is_in_doubt and class_map.has_zero:
            journal.note(f"{sites.path} has a class 0, so 0 is taken for a class in {class_map.path} too")
            class_map.take_zero_for_class()
            counts = cross_tabulate(class_map, sites)
        class_map.note_doubt()
        headings = _headings(class_map, sites, counts, by_number)
        if not by_number:
            _refuse_raw_clusters(class_map, sites, counts, headings)
        if set(sites.digest) & set(class_map.lineage.training):
            journal.warn(
                f"{sites.path} trained {class_map.path}, so these figures are not independent; use other sites"
            )
        parameters = {"by_number": by_number} | ({"field": sites.field} if sites.field else {})
        facts = describe_map(class_map, reference=sites.path, parameters=parameters)
        return _report(run.command, facts, class_map, headings, has_margins=not sites.has_polygons)


def _refuse_raw_clusters(
    class_map: ClassMap, sites: Sites, labels: Iterable[Label], headings: Sequence[Heading]
) -> None:
    """Another program's clusters show as numbers that agree by chance alone, though each lies in one class."""
    names = {wording(each.name) for each in class_map.classes} - {None}
    if names & {wording(sites.name_of(label) or str(label)) for label in labels} or (
        isinstance(sites, LabelRaster) and sites.lineage.is_clusters
    ):
        return
    by_id = np.array([each.counts for each in headings])[:, 1:NODATA]
    right = sum(each.counts[list(each.ids)].sum() for each in headings)
    is_mere_chance = (
        by_id.sum() >= FEWEST_TO_JUDGE
        and right < by_id.max(0).sum() / 3
        and by_id.max(0).sum() > 1.5 * by_id.sum(1).max()
    )
    if (class_map.lineage.is_clusters and not names) or is_mere_chance:
        raise FileError(
            f"{class_map.path} holds clusters, or other numbers than those of the classes of {sites.path}; "
            "name them first, with isoclass recode, or if the numbers do mean the same, say so with --by-number"
        )


def _headings(class_map: ClassMap, sites: Sites, counts: Mapping[Label, np.ndarray], by_number: bool) -> list[Heading]:
    names = {label: sites.name_of(label) for label in counts}
    matches = match_classes(class_map.classes, dict.fromkeys(counts) if by_number else names, sites.path)
    if not any(matches.values()):
        raise FileError(
            f"{sites.path} has the classes {phrase([names[label] or label for label in counts][:12])}, and "
            f"{class_map.path} has none of them; choose another --field, or name the map's classes with isoclass recode"
        )

    def heading(group: Sequence[MapClass]) -> Heading:
        labels = [label for label, match in matches.items() if match in group]
        name = group[0].name or next(filter(None, map(names.get, labels)), "")
        total = sum(map(counts.__getitem__, labels), np.zeros(256, int))
        return Heading(class_map.codes[group[0].id], name, tuple(each.id for each in group), total)

    headings = list(map(heading, dict.fromkeys(tuple(class_map.namesakes(each)) for each in class_map.classes)))
    shows_labels = all(each.label in (None, class_map.codes[each.id]) for each in class_map.classes)
    for label, match in matches.items():
        if match is None and counts[label][:NODATA].any():
            is_free = shows_labels and isinstance(label, int) and label not in class_map.codes.values()
            headings.append(Heading(label if is_free else None, names[label] or str(label), (), counts[label]))
            on_nodata = f", but for the {count} samples on nodata" if (count := counts[label][NODATA]) else ""
            journal.warn(
                f"{sites.path}: class {headings[-1].title} is not on the map, so it counts as error{on_nodata}"
            )
        elif match is None:
            journal.warn(
                f"{sites.path}: all {counts[label].sum()} samples of class {label} lie on nodata, and are left out"
            )
    return sorted(headings, key=lambda each: (each.code is None, each.code or 0))


def _report(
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
        *_matrix_text(strata, matrix),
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
    by_id = np.array([class_map.tally[0], class_map.pixel_area.hectares(class_map.tally)])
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


def _matrix_text(strata: Sequence[Heading], matrix: np.ndarray) -> list[str]:
    """In as many parts as it takes to fit the page."""
    titles = [*(each.title for each in strata), "total"]
    tops = [*(each.name if each.code is None else str(each.code) for each in strata[: matrix.shape[1]]), "total"]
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
