"""The fit of a clusterer that labels by a rule of its own, and not by the nearest centre."""

from functools import partial
from typing import Any

import numpy as np

from isoclass.methods.shared.clusters import Clustering, cluster_signatures, with_chosen_rule
from isoclass.methods.shared.model import Model
from isoclass.methods.shared.points import Chunk, Points
from isoclass.stats.moments import Moments, merge_into, moments_by_group
from isoclass.stats.rules import Rule


def fit_by_rule(
    points: Points, centres: np.ndarray, rule: Rule, name: str, parameters: Clustering, outcome: str, **details: Any
) -> Model:
    """`rule` gives the label 1 to the members of the first centre, and so on. The report calls it `name`."""
    fit = Model(cluster_signatures(points, centres, members_by_rule(points, rule)), rule, outcome, **details)
    return with_chosen_rule(fit, points, parameters, own=name)


def members_by_rule(points: Points, rule: Rule) -> dict[int, Moments]:
    """Of the sample, by label - 1."""
    members: dict[int, Moments] = {}
    for part in points.map(partial(_members, rule)):
        merge_into(members, part)
    return members


def _members(rule: Rule, chunk: Chunk) -> dict[int, Moments]:
    return moments_by_group(chunk.pixels, rule.label(chunk.pixels, chunk.valid, False).labels - 1)
