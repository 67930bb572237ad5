"""Thresholds in the histogram of one band: Ridler and Calvard's IsoData, or the crossings of Gamma densities."""

from dataclasses import dataclass

import numpy as np

from isoclass.errors import MethodError, UsageError
from isoclass.methods.kmeans import warn_if_fewer
from isoclass.methods.shared.clusters import Clustering, fit_centres
from isoclass.methods.shared.gamma_mixture import fit_mixture
from isoclass.methods.shared.levels import Levels, midway
from isoclass.methods.shared.model import Model
from isoclass.methods.shared.own_rule import fit_by_rule
from isoclass.methods.shared.points import Points
from isoclass.runtime import journal
from isoclass.scene.scene import Scene
from isoclass.stats.rules import ThresholdRule


@dataclass(frozen=True)
class Parameters(Clustering):
    classes: int
    model: str


def fit(scene: Scene, parameters: Parameters, given: None) -> Model:
    if len(scene.bands) != 1:
        raise UsageError(f"threshold takes one band, and {scene.name} gives {len(scene.bands)}; choose it with --bands")
    points = Points(scene, standardize=parameters.standardize)
    levels = Levels.of(scene, points.pixels[0])
    warn_if_fewer(len(levels.values), parameters.classes)
    if parameters.model == "gamma" and len(levels.values) > 1:
        return _fit_gamma(points, levels, parameters)
    means = levels.means(levels.isodata(parameters.classes))
    outcome = "Each threshold lies midway between the means of the classes beside it."
    return fit_centres(points, means[:, None], parameters, outcome, derived={"thresholds": midway(means)})


def _fit_gamma(points: Points, levels: Levels, parameters: Parameters) -> Model:
    values = levels.values.copy()
    if values[0] < 0:
        raise MethodError(
            f"{points.scene.name} has negative values, which no Gamma density has; "
            "give intensity or amplitude, or for decibels use --model mean"
        )
    values[0] = values[0] or values[1] / 4  # 0 has no logarithm, and stands for up to half the next level
    unit = levels.sums.sum() / levels.counts.sum()
    values /= unit
    mixture = fit_mixture(values, levels.counts, parameters.classes)
    crossings = [mixture.crossing(index, values[0], values[-1]) for index in range(len(mixture.means) - 1)]
    thresholds = unit * np.array([each or middle for each, middle in zip(crossings, midway(mixture.means))])
    if None in crossings or (np.diff(np.searchsorted(levels.values, thresholds, side="right")) <= 0).any():
        journal.warn(
            "some Gamma density never rises above its neighbours, so thresholds lie midway between the fitted means; "
            "try fewer --classes, or --model mean"
        )
        thresholds = unit * midway(mixture.means)
    edges = levels.edges_at(thresholds)
    # Of thresholds with no pixel between them, one is enough.
    thresholds = thresholds[np.searchsorted(thresholds, levels.values[edges[1:-1] - 1])]
    derived = {"thresholds": thresholds, "gamma_weights": mixture.weights}
    derived |= {"gamma_means": unit * mixture.means, "gamma_shapes": mixture.shapes}
    outcome = "A Gamma density is fitted to each class, and the thresholds divide neighbouring densities."
    centres = levels.means(edges)[:, None]
    return fit_by_rule(points, centres, ThresholdRule(thresholds), "thresholds", parameters, outcome, derived=derived)
