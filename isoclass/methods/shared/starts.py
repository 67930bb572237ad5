"""Where k-means and its kin begin."""

import numpy as np

from isoclass.errors import UsageError
from isoclass.methods.shared.base import CHANGE, ITERATIONS, LikeKMeans
from isoclass.methods.shared.exchange import exchange
from isoclass.methods.shared.lloyd import TRIAL_CHANGE, TRIAL_ITERATIONS, run_lloyd, starting_centres, trial_size
from isoclass.methods.shared.points import Points
from isoclass.stats.signatures import Signatures

LEAST_GAIN = 0.002


def choose_start(points: Points, method: LikeKMeans, given: Signatures | None) -> tuple[np.ndarray, dict]:
    if given:
        if method.classes not in (None, len(given)):
            raise UsageError(f"`signatures` gives {len(given)} starting means, not {method.classes}; drop `classes`")
        return given.means, {"classes": len(given), "init": "signatures", "restarts": 1}
    classes = method.classes or method.usual_classes
    if method.init != "kmeans++":
        start = starting_centres(points, classes, method.init, np.random.default_rng(method.seed))
        return start, {"classes": classes, "restarts": 1}
    return best_start(points, classes, method.restarts, method.seed), {"classes": classes}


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
    result = run_lloyd(judge, best, TRIAL_ITERATIONS, TRIAL_CHANGE)
    result = [result, *exchange(judge, result, LEAST_GAIN)][-1]
    if points.is_streamed:  # beside a pass over the image, passes over the sample cost nothing
        result = run_lloyd(points.holding(points.pixels), result.centres, ITERATIONS, CHANGE)
    return np.resize(result.centres, best.shape)
