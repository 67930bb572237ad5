"""Turn spectral clusters into named classes."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from isoclass.io.request import MapRequest, RasterTarget, SitesRequest
from isoclass.io.staging import StagedOutput
from isoclass.io.tables.recoding import MAPPING_NAME, Recoding, dump_recoding, read_recoding, recoding_of_mapping
from isoclass.legend.classes import MapClass
from isoclass.limits import UNCLASSIFIED
from isoclass.maps.class_map import ClassMap, lookup_table
from isoclass.models.rules import LookupRule
from isoclass.records import keyword_record
from isoclass.reports.inputs import Inputs
from isoclass.reports.recode import RecodedCluster, RecodeReport
from isoclass.sites.opening import open_sites
from isoclass.sites.patches import Sites
from isoclass.tools.cluster_names import find_new_ids, hold_vote, refuse_other_clusters, with_every_colour
from isoclass.tools.derived_map import Derivation, MapOutput
from isoclass.tools.laying_over import lay_over
from isoclass.tools.run import Run


@keyword_record
class _Naming:
    """The class of each cluster, and where that came from."""

    recoding: Recoding
    origin: str  # what messages call the table or the sites
    parameters: dict[str, Any]
    training: tuple[str, ...] = ()  # the digests of the sites that voted
    votes: np.ndarray | None = None  # as (the clusters' ids, classes)


def recode(
    request: MapRequest,
    out: RasterTarget | None,
    basis: str | Mapping[Any, Any] | SitesRequest,
    save_table: str | None,
    over: MapRequest | None,
    run: Run,
) -> RecodeReport:
    """Give each cluster a class, and lay the result `over` another map if one is given.

    The `basis` is the path of a table, a mapping from cluster to class, or reference sites that vote.
    """
    with ExitStack() as stack:
        part = stack.enter_context(ClassMap(request, run.resources))
        input_files = list(part.files())
        base = None
        if over:
            base = stack.enter_context(ClassMap(over, run.resources))
            input_files += base.files()
        # Sites outside the requested part vote too, so that the part gets the classes that the whole map would.
        whole = part.uncropped()
        sites = None
        if isinstance(basis, SitesRequest):
            sites = open_sites(basis, whole.grid)
            input_files += sites.files()
        elif isinstance(basis, str):
            input_files.append(basis)

        run.begin(input_files)
        output = MapOutput(out, run)
        table_output = None
        if sites:
            table_output = _claim_table(save_table, out, run)
            naming = _name_by_vote(whole, sites, table_output)
        else:
            naming = _name_by_table(whole, basis)
        new_ids = find_new_ids(whole, naming.recoding, naming.origin)
        recoding = with_every_colour(naming.recoding, whole, new_ids)
        if table_output:
            cluster_codes = [whole.codes[cluster.id] for cluster in whole.classes]
            table_output.write(dump_recoding(recoding, cluster_codes))

        clusters = whole.through(part.source)  # the pixels of the part, with the classes of the whole
        training = whole.lineage.training + naming.training
        derivation = Derivation(
            source=clusters,
            rule=LookupRule(lookup_table(new_ids)),
            classes=recoding.classes,
            parameters=naming.parameters,
            lineage=replace(whole.lineage, is_clusters=False, training=training, fingerprints=()),
        )
        if base:
            derivation, new_ids = lay_over(base, clusters, derivation, new_ids)
        recoded = output.make(derivation)
        run.publish(table_output, output.staged)
        return RecodeReport(
            inputs=Inputs.of_map(part, output.path),
            parameters=derivation.parameters,
            coverage=recoded.coverage,
            labels=recoded.labels,
            clusters=_describe_clusters(whole, new_ids, derivation.classes, naming.votes),
            by_vote=naming.votes is not None,
        )


def _claim_table(save_table: str | None, out: RasterTarget | None, run: Run) -> StagedOutput | None:
    """Claim the file for the table of a vote. By default it lies beside the map, so a map in memory has none."""
    if save_table:
        return run.claim(save_table)
    if out:
        stem = os.path.splitext(out.path)[0]
        return run.claim(f"{stem}.recode.csv")
    return None


def _name_by_table(clusters: ClassMap, table: Any) -> _Naming:
    """Take the classes from a table, which is a mapping or the path of a file."""
    if isinstance(table, Mapping):
        return _Naming(recoding=recoding_of_mapping(table), origin=MAPPING_NAME, parameters={"table": dict(table)})
    recoding = read_recoding(table)
    refuse_other_clusters(clusters, recoding, table)
    return _Naming(recoding=recoding, origin=table, parameters={"table": table})


def _name_by_vote(clusters: ClassMap, sites: Sites, table_output: StagedOutput | None) -> _Naming:
    """Give each cluster the class that most of the sites' pixels in it have."""
    parameters = {"reference": sites.path}
    if table_output:
        parameters["save_table"] = table_output.target
    parameters["field"] = sites.field or "none"
    recoding, votes = hold_vote(clusters, sites)
    return _Naming(recoding=recoding, origin=sites.path, parameters=parameters, training=sites.digest, votes=votes)


def _describe_clusters(
    clusters: ClassMap, new_ids: Mapping[int, int], classes: Sequence[MapClass], votes: np.ndarray | None
) -> list[RecodedCluster]:
    """Return the report's row for each cluster."""
    names = {map_class.id: map_class.name for map_class in classes}
    names[UNCLASSIFIED] = "unclassified"
    rows = []
    for cluster in clusters.classes:
        vote_count = 0
        agreement = math.nan
        if votes is not None and votes[cluster.id].any():
            vote_count = int(votes[cluster.id].sum())
            agreement = 100 * int(votes[cluster.id].max()) / vote_count
        code = clusters.codes[cluster.id]
        population = int(clusters.areas.pixels[cluster.id])
        class_id = new_ids.get(cluster.id, UNCLASSIFIED)
        rows.append(RecodedCluster(code, population, class_id, names[class_id], vote_count, agreement))
    return rows
