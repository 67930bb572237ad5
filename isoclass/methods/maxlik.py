"""Gaussian maximum likelihood."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from isoclass.methods.shared.model import Model
from isoclass.scene.scene import Scene
from isoclass.stats import rules
from isoclass.stats.signatures import Signatures

if TYPE_CHECKING:
    from isoclass.io.tables.priors import Priors


@dataclass(frozen=True)
class Parameters:
    priors: "str | Priors"  # "equal", "sample", or a table
    reject: float
    shrink: float | None


def fit(scene: Scene, parameters: Parameters, signatures: Signatures) -> Model:
    if not isinstance(parameters.priors, str):
        weights = parameters.priors.weights(signatures.classes)
    else:
        weights = np.maximum(signatures.counts, 1) if parameters.priors == "sample" else np.ones(len(signatures))
    priors = weights / weights.sum()
    rule, shrinkage = rules.gaussian(signatures, priors, parameters.reject, parameters.shrink)
    derived = {
        "priors": "equal" if parameters.priors == "equal" else priors,
        "shrink": shrinkage[0] if np.ptp(shrinkage) == 0 else shrinkage,
    }
    return Model(signatures, rule, "Each pixel goes to its most likely class.", derived, layer_names=["confidence"])
