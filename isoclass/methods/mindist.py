"""Minimum distance to the class means."""

from dataclasses import dataclass

import numpy as np

from isoclass.methods.shared.clusters import warn_of_unlike_bands
from isoclass.methods.shared.model import Model
from isoclass.scene.scene import Scene
from isoclass.stats import rules
from isoclass.stats.covariance import total_covariance
from isoclass.stats.signatures import Signatures


@dataclass(frozen=True)
class Parameters:
    metric: str
    max_distance: float | None


def fit(scene: Scene, parameters: Parameters, signatures: Signatures) -> Model:
    if parameters.metric != "mahalanobis" and signatures.weights is None:
        deviations = np.sqrt(np.diag(total_covariance(signatures)))
        warn_of_unlike_bands(scene.band_titles, deviations, "--metric mahalanobis, which needs no --standardize")
    rule = rules.nearest_centre(signatures, parameters.metric, parameters.max_distance)
    is_weighted = signatures.weights is not None and parameters.metric in ("euclidean", "cityblock")
    outcome = f"Each pixel goes to the nearest class mean, by {parameters.metric} distance."
    return Model(signatures, rule, outcome, {"weights": signatures.weights} if is_weighted else {})
