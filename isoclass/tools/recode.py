"""Spectral clusters to named classes, by a table or by the vote of reference sites."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from isoclass.errors import FileError
from isoclass.io.request import MapRequest, RasterTarget, SitesRequest
from isoclass.io.tables.recoding import Recoding, dump_recoding, read_recoding
from isoclass.kernels.relabel import translate
from isoclass.limits import UNCLASSIFIED
from isoclass.reports.report import Report, Table, paragraph
from isoclass.runtime import journal
from isoclass.runtime.text import phrase
from isoclass.scene.class_map import ClassMap, lookup_table
from isoclass.scene.patches import Sites
from isoclass.scene.reference import cross_tabulate
from isoclass.scene.sites import open_sites
from isoclass.stats.legend import Label, MapClass, find_class, wording
from isoclass.stats.rules import Block, Labelled, Rule
from isoclass.tools.derived_map import write_derived
from isoclass.tools.run import Run

VOTES_NOTE = (
    "Votes are the reference pixels and points in a cluster, and agreement the percentage for its class. "
    "A cluster with low agreement mixes covers: try more clusters."
)


def recode(
    request: MapRequest, out: RasterTarget, source: str | SitesRequest, save_table: str | None, run: Run
) -> Report:
    """`source` is the path of a table, or reference sites."""
    with ClassMap(request, run.resources) as part:
        whole = part.uncropped()  # sites outside a window still vote, so that its map is a cut of the whole one's
        basis = source if isinstance(source, str) else open_sites(source, whole.scene.grid)
        run.begin([*part.scene.files(), *([basis] if isinstance(basis, str) else basis.files())])
        staged = run.claim_image(out)
        table_output = None
        votes: dict[int, np.ndarray] = {}
        if isinstance(basis, str):
            parameters, recoding = {"table": basis}, read_recoding(basis)
            whole.survey(keep=True)
        else:
            table_output = run.claim(save_table or os.path.splitext(out.path)[0] + ".recode.csv")
            parameters = {"reference": basis.path, "save_table": table_output.target, "field": basis.field or "none"}
            whole.survey(keep=True)
            recoding, votes = _vote(whole, basis)
            table_output.write(dump_recoding(recoding, [whole.codes[each.id] for each in whole.classes]))

        targets = _targets_by_id(whole, recoding, next(iter(parameters.values())))
        table = lookup_table({id: each.id for id, each in targets.items() if each})
        training = whole.lineage.training + (() if isinstance(basis, str) else basis.digest)
        lineage = replace(whole.lineage, is_clusters=False, training=training)
        clusters, rule = whole.through(part.scene), LookupRule(table)
        report, _ = write_derived(run.command, clusters, rule, recoding.classes, parameters, out, staged, lineage)
        _add_clusters(report, whole, targets, votes)
        run.publish(table_output, staged)
        return report


def _vote(clusters: ClassMap, sites: Sites) -> tuple[Recoding, dict[int, np.ndarray]]:
    """Each cluster goes to the class with most reference pixels in it. Also gives each cluster's votes."""
    counts = cross_tabulate(clusters, sites)
    numbered = sites.classes(counts, clusters.scene.resources)
    pooled: dict[object, tuple[MapClass, np.ndarray]] = {}  # classes that share a name are one
    for label, each in numbered.items():
        first, cast = pooled.get(key := wording(each.name) or each, (each, np.zeros(256, np.int64)))
        pooled[key] = first, cast + counts.get(label, 0)
    classes, matrix = [each for each, _ in pooled.values()], np.array([cast for _, cast in pooled.values()])
    votes = {each.id: matrix[:, each.id] for each in clusters.classes}
    targets = {clusters.codes[id]: classes[cast.argmax()] for id, cast in votes.items() if cast.any()}
    if not targets:
        raise FileError(f"{sites.path} lies wholly on unclassified pixels of {clusters.path}; check the sites")
    if tied := [clusters.codes[id] for id, cast in votes.items() if cast.any() and (cast == cast.max()).sum() > 1]:
        journal.note(f"the vote is tied in {_clusters(tied)}; the lowest class number wins")
    for each in classes:
        if each not in targets.values():
            journal.warn(f"{sites.path}: {each} wins no cluster, and is not on the map; try more clusters")
    return Recoding(classes, targets), votes


def _targets_by_id(clusters: ClassMap, recoding: Recoding, source: str) -> dict[int, MapClass | None]:
    """A cluster is known by its code in the file, else by its name or original label."""
    ids: dict[Label, int] = {0: UNCLASSIFIED} | {code: id for id, code in clusters.codes.items()}
    targets: dict[int, MapClass | None] = {}
    absent = []
    for cluster, target in recoding.targets.items():
        found = find_class(clusters.classes, cluster)
        id = ids.get(cluster, found.id if found else None)
        if id is None and not isinstance(cluster, int) and not any(each.name for each in clusters.classes):
            raise FileError(f"{source}: {cluster!r} is not the number of a cluster; correct or delete its row")
        if id is None:
            absent.append(cluster)
            continue
        for same in [each.id for each in clusters.namesakes(found)] if found and isinstance(cluster, str) else [id]:
            if targets.setdefault(same, target) != target:
                raise FileError(
                    f"{source} gives cluster {clusters.codes[same]} two classes, under two names; delete one row"
                )
    if not targets:
        raise FileError(
            f"{source} names no cluster of {clusters.path}; choose among {phrase([*clusters.codes.values()])}"
        )
    if absent:
        journal.note(f"{source} names {_clusters(absent)}, which {clusters.path} does not have")
    if UNCLASSIFIED not in targets:
        clusters.note_doubt()
    if lost := [each.id for each in clusters.classes if each.id not in targets and clusters.by_class[0, each.id]]:
        journal.warn(
            f"{source} gives no class to {_clusters([clusters.codes[id] for id in lost])} of {clusters.path}, so "
            f"{clusters.by_class[0, lost].sum():.0f} pixels become unclassified; complete the table, for --table"
        )
    return targets


def _clusters(codes: list[Label]) -> str:
    return f"cluster{'s' if len(codes) > 1 else ''} {phrase(codes)}"


@dataclass(frozen=True)
class LookupRule(Rule):
    table: np.ndarray

    def label(self, block: Block, with_layers: bool) -> Labelled:
        return Labelled(translate(block.pixels[0], self.table))


def _add_clusters(
    report: Report, clusters: ClassMap, targets: Mapping[int, MapClass | None], votes: Mapping[int, np.ndarray]
) -> None:
    rows: list[dict[str, Any]] = []
    for each in clusters.classes:
        target = targets.get(each.id)
        rows.append({"cluster": clusters.codes[each.id], "population": int(clusters.by_class[0, each.id])})
        rows[-1] |= {"class": target.id, "name": target.name} if target else {"class": 0, "name": "unclassified"}
        if votes:
            total = int(votes[each.id].sum())
            rows[-1] |= {"votes": total, "agreement": 100 * votes[each.id].max() / total if total else None}
    specs = {"cluster": "d", "population": "d", "class": "d", "name": ""}
    table = Table.of(rows, **specs | ({"votes": "d", "agreement": ".1f"} if votes else {}))
    report.data["clusters"] = rows
    report.sections[:0] = [table.text(), paragraph(VOTES_NOTE) if votes else ""]
