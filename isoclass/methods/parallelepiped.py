"""A box for each class."""

from dataclasses import dataclass

import numpy as np

from isoclass.methods.shared.model import Model
from isoclass.runtime import journal
from isoclass.scene.scene import Scene
from isoclass.stats import rules
from isoclass.stats.signatures import Signatures

STDEV_WITHOUT_BOUNDS = 3.0


@dataclass(frozen=True)
class Parameters:
    stdev: float | None
    overlap: str


def fit(scene: Scene, parameters: Parameters, signatures: Signatures) -> Model:
    stdev = parameters.stdev
    if stdev is None and any(member.minimum is None for member in signatures.members):
        stdev = STDEV_WITHOUT_BOUNDS
        journal.note(f"the signatures carry no minimum and maximum, so boxes reach {stdev:g} deviations from the mean")
    if stdev is None:
        lows = np.array([member.minimum for member in signatures.members])
        highs = np.array([member.maximum for member in signatures.members])
        outcome = "Boxes run from each class's minimum to its maximum."
    else:
        reach = stdev * signatures.deviations
        lows, highs = signatures.means - reach, signatures.means + reach
        outcome = f"Boxes reach {stdev:g} deviations each way from each class's mean."
    return Model(signatures, rules.boxes(signatures, lows, highs, parameters.overlap), outcome, {"stdev": stdev})
