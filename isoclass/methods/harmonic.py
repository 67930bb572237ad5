"""k-harmonic means (Zhang, Hsu and Dayal): the least sum over pixels of k / sum(d^-p)."""

from dataclasses import dataclass

import numpy as np

from isoclass import defaults
from isoclass.kernels.soft import Weighting
from isoclass.methods import kmeans
from isoclass.methods.shared.model import Model
from isoclass.methods.shared.points import Points
from isoclass.methods.shared.soft_means import Objective, fit_softly, refine_softly
from isoclass.scene.scene import Scene
from isoclass.stats.signatures import Signatures


@dataclass(frozen=True)
class Parameters(kmeans.Parameters):
    power: float


def fit(scene: Scene, parameters: Parameters, given: Signatures | None) -> Model:
    return fit_softly(scene, parameters, given, _objective(parameters.power))


def refine(points: Points, start: np.ndarray) -> np.ndarray:
    return refine_softly(points, start, _objective(defaults.POWER))


def _objective(power: float) -> Objective:
    # Along a cluster's long axis the full step overshoots p - 1 times, so that above p = 3 it never settles.
    return Objective(Weighting(falloff=power / 2, boost=power / 2 - 1, sharing=2.0), step=2 / power)
