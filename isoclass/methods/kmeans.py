"""k-means: restarts on a small subsample, then the best of them settled on the sample."""

from dataclasses import dataclass

import numpy as np

from isoclass import defaults
from isoclass.errors import UsageError
from isoclass.methods.shared.clusters import SampledClustering, fit_centres, sample_points
from isoclass.methods.shared.exchange import exchange
from isoclass.methods.shared.lloyd import (
    TRIAL_CHANGE,
    TRIAL_ITERATIONS,
    run_lloyd,
    starting_centres,
    trial_size,
    why_stopped,
)
from isoclass.methods.shared.model import Model
from isoclass.methods.shared.points import Points
from isoclass.reports.report import Column, Table
from isoclass.runtime import journal
from isoclass.runtime.text import counted
from isoclass.scene.scene import Scene
from isoclass.stats.signatures import Signatures

LEAST_GAIN = 0.002


@dataclass(frozen=True)
class Parameters(SampledClustering):
    classes: int | None
    iterations: int
    change: float
    init: str
    restarts: int
    seed: int


def fit(scene: Scene, parameters: Parameters, given: Signatures | None) -> Model:
    points = sample_points(scene, parameters)
    start, derived = choose_start(points, parameters, given)
    settled = run_lloyd(points, start, parameters.iterations, parameters.change)
    warn_if_fewer(len(settled.centres), len(start))
    after = [*settled.steps[1:], settled.final]
    rows = [[number, step.change, step.mse] for number, step in enumerate(after, 1)]
    history = Table([Column("iteration", "d"), Column("change", ".2f"), Column("mse", ".6g")], rows)
    outcome = why_stopped(settled.converged, len(rows), parameters.change)
    return fit_centres(points, settled.centres, parameters, outcome, derived=derived, history=history)


def choose_start(points: Points, parameters: Parameters, given: Signatures | None) -> tuple[np.ndarray, dict]:
    if given:
        if parameters.classes not in (None, len(given)):
            raise UsageError(
                f"--signatures gives {len(given)} starting means, not {parameters.classes}; drop --classes"
            )
        return given.means, {"classes": len(given), "init": "signatures", "restarts": 1}
    classes = parameters.classes or defaults.CLASSES
    if parameters.init != "kmeans++":
        start = starting_centres(points, classes, parameters.init, np.random.default_rng(parameters.seed))
        return start, {"classes": classes, "restarts": 1}
    return best_start(points, classes, parameters.restarts, parameters.seed), {"classes": classes}


def best_start(points: Points, classes: int, restarts: int, seed: int) -> np.ndarray:
    """Each restart fits its own subsample; a larger, common one judges them and improves the best."""
    judge = points.subset(4 * trial_size(classes), seed)

    def attempt(number: int) -> tuple[float, np.ndarray]:
        random = np.random.default_rng([seed, number])
        trial = points.subset(trial_size(classes), int(random.integers(1 << 32)))
        start = starting_centres(trial, classes, "kmeans++", random)
        centres = run_lloyd(trial, start, TRIAL_ITERATIONS, TRIAL_CHANGE).centres
        # If the subsample had too few values, the copies come up empty and restart on the full sample.
        centres = np.resize(centres, start.shape)
        return judge.assign(centres).mse, centres

    best = min(points.executor.map(attempt, range(restarts)), key=lambda tried: tried[0])[1]
    judge.executor = points.executor  # the threads are free again
    settled = run_lloyd(judge, best, TRIAL_ITERATIONS, TRIAL_CHANGE)
    settled = [settled, *exchange(judge, settled, LEAST_GAIN)][-1]
    if points.is_streamed:  # beside a pass over the image, passes over the sample cost nothing
        settled = run_lloyd(points.holding(points.pixels), settled.centres, defaults.ITERATIONS, defaults.CHANGE)
    return np.resize(settled.centres, best.shape)


def warn_if_fewer(found: int, wanted: int) -> None:
    if found < wanted:
        journal.warn(f"the image has only {counted(found, 'distinct value')}, and so as many classes, not {wanted}")
