"""Fuzzy k-means (Dunn, Bezdek): the least sum of membership^m * d^2."""

from dataclasses import dataclass, replace

import numpy as np

from isoclass import defaults
from isoclass.kernels.soft import Weighting
from isoclass.methods import kmeans
from isoclass.methods.shared.model import Model
from isoclass.methods.shared.points import Points
from isoclass.methods.shared.soft_means import Objective, fit_softly, refine_softly
from isoclass.scene.scene import Scene
from isoclass.stats.rules import MembershipRule
from isoclass.stats.signatures import Signatures


@dataclass(frozen=True)
class Parameters(kmeans.Parameters):
    fuzziness: float


def fit(scene: Scene, parameters: Parameters, given: Signatures | None) -> Model:
    objective = _objective(parameters.fuzziness)
    found = fit_softly(scene, parameters, given, objective)
    signatures = found.signatures
    rule = MembershipRule(found.rule, signatures.means, signatures.scales, objective.weighting.falloff)
    return replace(found, rule=rule, layer_names=[each.title for each in signatures.classes])


def refine(points: Points, start: np.ndarray) -> np.ndarray:
    return refine_softly(points, start, _objective(defaults.FUZZINESS))


def _objective(fuzziness: float) -> Objective:
    return Objective(Weighting(falloff=1 / (fuzziness - 1), boost=0.0, sharing=fuzziness))
