"""The iterations of ISODATA, in the steps of Tou and Gonzalez."""

from dataclasses import replace

import numpy as np

from isoclass.errors import MethodError
from isoclass.methods.shared.chunks import Assignment, Spread
from isoclass.methods.shared.exchange import exchange
from isoclass.methods.shared.lloyd import run_lloyd, run_trial, trial_size, why_stopped
from isoclass.methods.shared.points import Points
from isoclass.methods.shared.starts import JUDGING_TRIALS, repeated_to
from isoclass.records import record
from isoclass.runtime.text import counted

SAME_MSE = 0.01  # Back at one count with an MSE this close, splits and merges have undone each other.
LEAST_GAIN = 0.02  # the share of the MSE that an exchange must save
QUIET_ITERATIONS = 2  # in a row without a change; splitting may be tried only in every other one

History = list[dict[str, float]]


@record
class Settings:
    """The parameters with every default worked out."""

    fewest: int
    most: int
    desired: int  # Tou and Gonzalez's K, which decides when to try splitting
    iterations: int
    change: float
    max_stdev: float
    merge_distance: float
    min_size: int
    max_pairs: int
    may_exchange: bool  # Thresholds that the user chose are not second-guessed.


@record
class Result:
    """Where ISODATA ended, and how it got there."""

    settings: Settings
    centres: np.ndarray
    history: History
    outcome: str

    def check_count(self, source_name: str) -> None:
        """Refuse a result with fewer clusters than the settings ask for."""
        if len(self.centres) < self.settings.fewest:
            raise MethodError(
                f"{source_name} has only {counted(len(self.centres), 'distinct value')}, "
                f"too few for {self.settings.fewest} clusters; lower `minmaxcl`"
            )


def run(points: Points, centres: np.ndarray, settings: Settings) -> Result:
    """Split and merge until the number of clusters settles, and then let Lloyd's iteration settle their means."""
    centres, history, reason = _split_and_merge(points, centres, settings)
    centres = _reach_minimum(points, centres, settings.fewest)
    sentences = [f"Splitting and merging stopped at iteration {len(history)}, {reason}."]

    if settings.may_exchange and history:
        trial = points.subset(JUDGING_TRIALS * trial_size(len(centres)))
        improvements = exchange(trial, run_trial(trial, centres), LEAST_GAIN)
        if improvements:
            centres = repeated_to(improvements[-1].centres, len(centres))
            sentences.append(
                f"It made {counted(len(improvements), 'exchange')} of a split for a merge, "
                f"where that lowered the MSE by over {LEAST_GAIN:.0%}."
            )

    lloyd = run_lloyd(points, centres, settings.iterations - len(history), settings.change)
    for step in lloyd.steps:
        history.append(_row(len(history) + 1, len(step.counts), step.change, step.mse))
    sentences.append(why_stopped(lloyd.converged, len(history), settings.change))
    return Result(settings, lloyd.centres, history, " ".join(sentences))


def _split_and_merge(points: Points, centres: np.ndarray, settings: Settings) -> tuple[np.ndarray, History, str]:
    """Discard, split and merge clusters until their number settles or the iterations for that run out.

    Returns the centres, a row of the history for each iteration, and the reason for stopping.
    """
    history: History = []
    previous = None
    states_before_splits: list[Assignment] = []
    quiet_iterations = 0
    most_iterations = settings.iterations * 3 // 4  # The rest are left for Lloyd's iteration.
    for iteration in range(1, most_iterations + 1):
        kept, assignment = _assign_and_discard(points, centres, previous, settings.min_size)
        discards = len(centres) - len(kept)
        change = np.nan  # Labels cannot be compared across a change in the number of clusters.
        if previous is not None and len(previous) == len(centres):
            change = assignment.change
        previous = kept

        centres = _split(points, kept, assignment, settings, iteration)
        has_split = len(centres) > len(kept)
        is_cycling = has_split and _is_repeated(assignment, states_before_splits)
        if has_split and not is_cycling:
            states_before_splits.append(assignment)
        else:
            centres = _merge(assignment.means, assignment.counts, points.scales, settings)
        merges = max(len(kept) - len(centres), 0)
        centres = _reach_minimum(points, centres, settings.fewest)
        splits = len(centres) - len(kept) + merges
        history.append(_row(iteration, len(centres), change, assignment.mse, splits, merges, discards))

        if is_cycling:
            return centres, history, "when they only undid each other"
        quiet_iterations += 1
        if splits or merges or discards:
            quiet_iterations = 0
        if quiet_iterations == QUIET_ITERATIONS:
            return centres, history, "when neither applied"
    return centres, history, "after three quarters of the iterations"


def _row(
    iteration: int, clusters: int, change: float, mse: float, splits: int = 0, merges: int = 0, discards: int = 0
) -> dict[str, float]:
    """Return one iteration's row in the report's history."""
    return {
        "iteration": iteration,
        "clusters": clusters,
        "splits": splits,
        "merges": merges,
        "discards": discards,
        "change": change,
        "mse": mse,
    }


def _is_repeated(assignment: Assignment, earlier_states: list[Assignment]) -> bool:
    """Return whether an earlier state had as many clusters, and much the same MSE."""
    for earlier in earlier_states:
        has_same_count = len(earlier.counts) == len(assignment.counts)
        has_same_mse = abs(assignment.mse - earlier.mse) <= SAME_MSE * earlier.mse
        if has_same_count and has_same_mse:
            return True
    return False


def _assign_and_discard(
    points: Points, centres: np.ndarray, previous: np.ndarray | None, min_size: int
) -> tuple[np.ndarray, Assignment]:
    """Assign the pixels, and discard the clusters with fewer than `min_size`, though never the largest.

    Returns the centres that are kept, and the assignment to them.
    """
    assignment = points.assign(centres, previous)
    is_kept = assignment.counts >= min(min_size, assignment.counts.max())
    if is_kept.all():
        return centres, assignment
    kept = centres[is_kept]
    return kept, replace(points.assign(kept), moved=assignment.moved)


def _split(
    points: Points, centres: np.ndarray, assignment: Assignment, settings: Settings, iteration: int
) -> np.ndarray:
    """Return the means of the clusters, with two in place of each that is due to be split."""
    counts = assignment.counts
    room = settings.most - len(centres)
    has_few = len(centres) <= settings.desired / 2
    is_turn_to_split = iteration % 2 == 1 and len(centres) < 2 * settings.desired
    if room <= 0 or not (has_few or is_turn_to_split):
        return assignment.means

    spread = points.spread(centres, assignment.means)
    deviations = _deviations(spread, counts)
    is_due = deviations.max(axis=1) > settings.max_stdev
    if not has_few:
        is_large = counts > 2 * (settings.min_size + 1)
        mean_distances = spread.distances / counts
        overall_mean_distance = spread.distances.sum() / counts.sum()
        is_looser_than_average = mean_distances > overall_mean_distance
        is_due &= is_large & is_looser_than_average
    return _halve_widest(assignment.means, deviations, is_due, room, points.scales)


def _deviations(spread: Spread, counts: np.ndarray) -> np.ndarray:
    """Return the standard deviation of each cluster in each band."""
    return np.sqrt(spread.squares / np.maximum(counts - 1, 1)[:, None])


def _halve_widest(
    means: np.ndarray, deviations: np.ndarray, is_due: np.ndarray, room: int, scales: np.ndarray
) -> np.ndarray:
    """Split up to `room` of the clusters that are due, the widest first, each along its widest band."""
    widest_first = np.argsort(-deviations.max(axis=1), kind="stable")
    chosen = widest_first[is_due[widest_first]][:room]
    steps = np.zeros_like(means)
    for cluster in chosen:
        band = deviations[cluster].argmax()
        steps[cluster, band] = deviations[cluster, band] / scales[band] / 2
    return np.vstack([means - steps, means[chosen] + steps[chosen]])


def _reach_minimum(points: Points, centres: np.ndarray, fewest: int) -> np.ndarray:
    """Split the widest clusters, whatever the thresholds say, until there are enough."""
    while len(centres) < fewest:
        assignment = points.assign(centres)
        deviations = _deviations(points.spread(centres, assignment.means), assignment.counts)
        can_split = deviations.max(axis=1) > 0
        if not can_split.any():
            return repeated_to(centres, fewest)  # Lloyd's iteration will look for other values in the image.
        means = np.where(assignment.counts[:, None] > 0, assignment.means, centres)
        centres = _halve_widest(means, deviations, can_split, fewest - len(centres), points.scales)
    return centres


def _merge(centres: np.ndarray, counts: np.ndarray, scales: np.ndarray, settings: Settings) -> np.ndarray:
    """Merge the closest pairs of centres that are too close. No centre merges twice."""
    firsts, seconds = np.triu_indices(len(centres), 1)
    gaps = np.linalg.norm((centres[firsts] - centres[seconds]) * scales, axis=1)
    close_pairs = np.flatnonzero(gaps < settings.merge_distance)
    closest_first = close_pairs[np.argsort(gaps[close_pairs], kind="stable")]
    most_merges = min(settings.max_pairs, len(centres) - settings.fewest)

    merged = centres.copy()
    touched: set[int] = set()
    absorbed: list[int] = []
    for first, second in zip(firsts[closest_first], seconds[closest_first]):
        if len(absorbed) >= most_merges:
            break
        pair = [first, second]
        if touched.isdisjoint(pair):
            merged[first] = np.average(centres[pair], axis=0, weights=counts[pair])
            touched.update(pair)
            absorbed.append(second)
    return np.delete(merged, absorbed, axis=0)
