"""Decide which class each cluster of a map is, by a table or by the vote of reference sites."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from isoclass.errors import FileError
from isoclass.io.tables.recoding import Recoding
from isoclass.legend.classes import MapClass, find_class, group_by_name, uncoloured_ids
from isoclass.legend.covers import in_usual_colours
from isoclass.legend.labels import Label, name_key
from isoclass.limits import ID_COUNT, UNCLASSIFIED
from isoclass.maps.class_map import ClassMap
from isoclass.maps.reference.comparison import cross_tabulate
from isoclass.models.colours import coloured
from isoclass.runtime import journal
from isoclass.runtime.text import phrase
from isoclass.sites.patches import Sites
from isoclass.stats.fingerprints import by_class_number


def hold_vote(clusters: ClassMap, sites: Sites) -> tuple[Recoding, np.ndarray]:
    """Give each cluster the class that has most reference pixels in it. Return the votes too, as (ids, classes)."""
    classes, votes = _count_votes(clusters, sites)
    winners: dict[Label, MapClass] = {}
    tied = []
    for cluster in clusters.classes:
        own_votes = votes[cluster.id]
        if not own_votes.any():
            continue
        code = clusters.codes[cluster.id]
        winners[code] = classes[own_votes.argmax()]
        if np.count_nonzero(own_votes == own_votes.max()) > 1:
            tied.append(code)

    if not winners:
        raise FileError(f"{sites.path} lies wholly on unclassified pixels of {clusters.name}; check the sites")
    if tied:
        journal.note(f"the vote is tied in {_clusters_text(tied)}; the lowest class number wins")
    for map_class in classes:
        if map_class not in winners.values():
            journal.warn(f"{sites.path}: {map_class} wins no cluster, and is not on the map; try more clusters")
    coloured_ids = {map_class.id for map_class in classes} - uncoloured_ids(classes)
    return Recoding(classes, winners, clusters.lineage.cluster_fingerprints, coloured_ids), votes


def _count_votes(clusters: ClassMap, sites: Sites) -> tuple[list[MapClass], np.ndarray]:
    """Return the classes of the sites, and their pixels in each cluster as (the clusters' ids, classes).

    Classes that share a name count as one.
    """
    counts = cross_tabulate(clusters, sites).counts
    class_of_label = sites.classes(counts, clusters.resources)
    groups = group_by_name(dict.fromkeys(class_of_label.values()))
    votes = np.zeros((ID_COUNT, len(groups)), np.int64)
    for index, group in enumerate(groups):
        for label, map_class in class_of_label.items():
            if map_class in group and label in counts:
                votes[:, index] += counts[label]
    return [group[0] for group in groups], votes


def refuse_other_clusters(clusters: ClassMap, recoding: Recoding, table_name: str) -> None:
    """Refuse a table that was written for another clustering than this map's.

    A fingerprint identifies a cluster, and both a table and a map may record them. A table that has none passes.
    """
    if not recoding.fingerprints:
        return
    on_map = by_class_number(clusters.lineage.fingerprints)
    if on_map:
        in_both = on_map.keys() & recoding.fingerprints.keys()
        is_for_others = any(on_map[number] != recoding.fingerprints[number] for number in in_both)
    else:
        is_for_others = clusters.is_ours and not clusters.lineage.is_clusters
    if is_for_others:
        raise FileError(
            f"{table_name} was written for another clustering than that of {clusters.name}; give the map that it is "
            "for, or name these clusters anew, or if their numbers do mean the same, delete the table's column "
            "fingerprint"
        )
    if not on_map:
        journal.note(f"{clusters.name} does not record its clustering, so {table_name} is taken to be meant for it")


def find_new_ids(clusters: ClassMap, recoding: Recoding, table_name: str) -> dict[int, int]:
    """Return the id of each cluster's class, by the cluster's id. Clusters that the recoding omits are left out."""
    new_ids: dict[int, int] = {}
    absent = []
    for label, target in recoding.targets.items():
        cluster_ids = _clusters_called(label, clusters)
        if not cluster_ids:
            has_names = any(cluster.name for cluster in clusters.classes)
            if not isinstance(label, int) and not has_names:
                raise FileError(f"{table_name}: {label!r} is not the number of a cluster; correct or delete its row")
            absent.append(label)
        new_id = UNCLASSIFIED
        if target:
            new_id = target.id
        for id in cluster_ids:
            if new_ids.get(id, new_id) != new_id:
                raise FileError(
                    f"{table_name} gives cluster {clusters.codes[id]} two classes, under two names; delete one row"
                )
            new_ids[id] = new_id

    if not new_ids:
        codes = phrase(list(clusters.codes.values()))
        raise FileError(f"{table_name} names no cluster of {clusters.name}; choose among {codes}")
    if absent:
        journal.note(f"{table_name} names {_clusters_text(absent)}, which {clusters.name} does not have")
    _warn_of_omitted(clusters, new_ids, table_name)
    return new_ids


def _clusters_called(label: Label, clusters: ClassMap) -> list[int]:
    """Return the ids of the clusters that a table means: by their code, or else by their name or original label."""
    for id, code in clusters.codes.items():
        if code == label:
            return [id]
    if label == 0:
        return [UNCLASSIFIED]
    found = find_class(clusters.classes, label)
    if found is None:
        return []
    if not isinstance(label, str):
        return [found.id]
    namesakes = next(group for group in group_by_name(clusters.classes) if found in group)
    return [cluster.id for cluster in namesakes]


def _warn_of_omitted(clusters: ClassMap, new_ids: Mapping[int, int], table_name: str) -> None:
    pixels = clusters.areas.pixels
    omitted = [cluster.id for cluster in clusters.classes if cluster.id not in new_ids and pixels[cluster.id]]
    if omitted:
        codes = [clusters.codes[id] for id in omitted]
        journal.warn(
            f"{table_name} gives no class to {_clusters_text(codes)} of {clusters.name}, so "
            f"{pixels[omitted].sum()} pixels become unclassified; complete the table, for `table`"
        )


def with_every_colour(recoding: Recoding, clusters: ClassMap, new_ids: Mapping[int, int]) -> Recoding:
    """Return the recoding, with a colour for each class whose colour nobody chose.

    That is the colour that it already has on the map, or else the usual one for its name, or else that of its clusters.
    """
    plain_ids = uncoloured_ids(clusters.classes)
    coloured_clusters = [cluster for cluster in clusters.classes if cluster.id not in plain_ids]
    colour_by_name = {name_key(cluster.name): cluster.colour for cluster in coloured_clusters}
    classes = []
    free_ids = set()
    for map_class in recoding.classes:
        name = name_key(map_class.name)
        if map_class.id in recoding.coloured_ids:
            classes.append(map_class)
        elif name and name in colour_by_name:
            classes.append(replace(map_class, colour=colour_by_name.pop(name)))
        else:
            classes.append(map_class)
            free_ids.add(map_class.id)

    classes, free_ids = in_usual_colours(classes, free_ids)
    if free_ids and coloured_clusters:
        mean_colours = [_mean_colour(map_class, clusters, new_ids) for map_class in classes]
        classes = coloured(classes, free_ids, np.array(mean_colours))
    return _with_classes(recoding, classes)


def _mean_colour(map_class: MapClass, clusters: ClassMap, new_ids: Mapping[int, int]) -> np.ndarray:
    """Return the mean colour of the pixels that a class takes, or its own colour if it has no cluster."""
    members = [cluster for cluster in clusters.classes if new_ids.get(cluster.id) == map_class.id]
    if not members:
        return np.array(map_class.colour)
    colours = [member.colour for member in members]
    weights = [clusters.areas.pixels[member.id] + 1 for member in members]  # An empty cluster still counts.
    return np.average(colours, axis=0, weights=weights)


def _with_classes(recoding: Recoding, classes: Sequence[MapClass]) -> Recoding:
    """Return the recoding with these classes in the places of its own."""
    recoloured = dict(zip(recoding.classes, classes))
    targets = dict(recoding.targets)
    for label, target in recoding.targets.items():
        if target:
            targets[label] = recoloured[target]
    return replace(recoding, classes=classes, targets=targets)


def _clusters_text(codes: Sequence[Label]) -> str:
    if len(codes) == 1:
        return f"cluster {phrase(codes)}"
    return f"clusters {phrase(codes)}"
