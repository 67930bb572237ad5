"""What all clusterers share: common parameters, and the way from centres to signatures and a rule."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from isoclass.io.request import Amount
from isoclass.methods.shared.model import Model
from isoclass.methods.shared.points import Chunk, Points
from isoclass.runtime import journal
from isoclass.scene.scene import Scene
from isoclass.stats import rules
from isoclass.stats.legend import MapClass
from isoclass.stats.moments import Moments, merge_into, moments_by_group
from isoclass.stats.signatures import Signature, Signatures

SWAMPS = 10  # times the deviation of the next band
NEGLIGIBLE = 40  # times less than the median deviation


@dataclass(frozen=True)
class Clustering:
    standardize: bool
    assign: str | None  # None: the method's own rule


@dataclass(frozen=True)
class SampledClustering(Clustering):
    sample: int | str


def sample_points(scene: Scene, parameters: SampledClustering) -> Points:
    points = Points(scene, parameters.sample, parameters.standardize)
    if not parameters.standardize:
        warn_of_unlike_bands(scene.band_titles, points.deviations, "--standardize")
    return points


def warn_of_unlike_bands(titles: list[str], deviations: np.ndarray, remedy: str) -> None:
    varying = np.sort(deviations[deviations > 0])
    if len(varying) < 2:
        return
    advice = f"if the bands are in unlike units, use {remedy}"
    if varying[-1] > SWAMPS * varying[-2]:
        ratio = varying[-1] / varying[-2]
        journal.warn(
            f"{titles[deviations.argmax()]} varies {ratio:.0f} times more than any other band and swamps them; {advice}"
        )
    elif len(faint := np.flatnonzero((deviations > 0) & (deviations * NEGLIGIBLE < varying[len(varying) // 2]))):
        journal.warn(
            f"too little variation to count beside the other bands: {', '.join(titles[b] for b in faint)}; {advice}"
        )


def pixels_in(amount: Amount, total: int) -> int:
    return max(1, round(amount.value * total / 100 if amount.is_percent else amount.value))


def dark_to_bright(centres: np.ndarray) -> np.ndarray:
    return np.lexsort((*centres.T[::-1], centres.sum(1)))


def cluster_signatures(points: Points, centres: np.ndarray, members: dict[int, Moments] | None = None) -> Signatures:
    """Classes numbered in the order of `centres`. By default a cluster's members are the pixels nearest to it."""
    points.scene.check_room_for(len(centres))
    if members is None:
        members = {}
        for part in points.map(partial(_members, centres, points.scales)):
            merge_into(members, part)
    bands = centres.shape[1]
    signatures = []
    for index, centre in enumerate(centres):
        moments = members.get(index) or Moments(0, centre, np.zeros((bands, bands)), centre, centre)
        map_class = MapClass.plain(index + 1)
        signatures.append(
            Signature(map_class, moments.count, centre, moments.covariance, moments.minimum, moments.maximum)
        )
    return Signatures(points.scene.band_infos, tuple(signatures), points.weights)


def _members(centres: np.ndarray, scales: np.ndarray, chunk: Chunk) -> dict[int, Moments]:
    labels = chunk.labels(centres, scales)
    if chunk.valid.all():
        return moments_by_group(chunk.pixels, labels)
    return moments_by_group(chunk.pixels.compress(chunk.valid, axis=1), labels[chunk.valid])


def fit_centres(points: Points, centres: np.ndarray, parameters: Clustering, outcome: str, **details: Any) -> Model:
    """The fit of a method whose own rule is the nearest centre."""
    order = dark_to_bright(centres)
    if "densities" in details:
        details["densities"] = details["densities"][order].tolist()
    signatures = cluster_signatures(points, centres[order])
    fit = Model(signatures, rules.nearest_centre(signatures), outcome, **details)
    return with_chosen_rule(fit, points, parameters, own="mindist")


def with_chosen_rule(fit: Model, points: Points, parameters: Clustering, own: str) -> Model:
    derived = {**fit.derived, "assign": parameters.assign or own}
    if isinstance(parameters, SampledClustering):
        derived.setdefault("sample", points.count)
    if points.weights is not None:
        derived["weights"] = points.weights
    if derived["assign"] == own:
        return replace(fit, derived=derived)
    rule = rules.gaussian(fit.signatures)[0] if parameters.assign == "maxlik" else rules.nearest_centre(fit.signatures)
    return replace(fit, rule=rule, derived=derived)
