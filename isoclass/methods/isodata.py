"""ISODATA: Ball and Hall's method, in the steps of Tou and Gonzalez."""

from dataclasses import dataclass, replace

import numpy as np

from isoclass.errors import MethodError, UsageError
from isoclass.io.request import Amount
from isoclass.methods.search.tuning import tune
from isoclass.methods.shared.clusters import SampledClustering, fit_centres, pixels_in, sample_points
from isoclass.methods.shared.exchange import exchange
from isoclass.methods.shared.lloyd import (
    TRIAL_CHANGE,
    TRIAL_ITERATIONS,
    LloydResult,
    run_lloyd,
    starting_centres,
    trial_size,
    why_stopped,
)
from isoclass.methods.shared.model import Model
from isoclass.methods.shared.points import Assignment, Points
from isoclass.reports.report import Column, Table
from isoclass.runtime.text import counted
from isoclass.scene.scene import Scene
from isoclass.stats.signatures import Signatures

DEFAULT_RANGE = (5, 20)
MIN_SIZE = Amount(0.05, is_percent=True)
TUNED_MIN_SIZE = Amount(1, is_percent=True)
TUNED_RANGE = (2, 20)
MAX_STDEV, MERGE_DISTANCE = 0.25, 0.5  # of the largest band deviation
SAME_MSE = 0.01  # back at one count with an MSE this close, splits and merges have undone each other
LEAST_GAIN = 0.02
HISTORY = [Column(title, "d") for title in ("iteration", "clusters", "splits", "merges", "discards")]
HISTORY += [Column("change", ".2f"), Column("mse", ".6g")]


@dataclass(frozen=True)
class Parameters(SampledClustering):
    minmaxcl: tuple[int, int] | None
    classes: int | None
    iterations: int
    change: float
    max_stdev: float | None
    merge_distance: float | None
    min_size: Amount | None
    max_pairs: int
    init: str
    seed: int
    tune: bool


@dataclass(frozen=True)
class Settings:
    """The parameters with every default worked out."""

    fewest: int
    most: int
    desired: int  # K, in the rules for when to try splitting
    iterations: int
    change: float
    max_stdev: float
    merge_distance: float
    min_size: int
    max_pairs: int
    may_exchange: bool  # thresholds that the user chose are not second-guessed


@dataclass(frozen=True)
class Result:
    settled: LloydResult
    history: list[list[float]]
    outcome: str


def fit(scene: Scene, parameters: Parameters, given: Signatures | None) -> Model:
    fewest, most, first = _counts(parameters, given)
    free = [name for name in ("max_stdev", "merge_distance") if getattr(parameters, name) is None]
    if parameters.tune and not free:
        raise UsageError("--tune chooses --max-stdev and --merge-distance; leave out at least one of them")
    points = sample_points(scene, parameters)
    deviation = points.largest_deviation
    settings = Settings(
        fewest,
        most,
        max(first, (fewest + most) // 2) if parameters.minmaxcl or not parameters.classes else parameters.classes,
        parameters.iterations,
        parameters.change,
        MAX_STDEV * deviation if parameters.max_stdev is None else parameters.max_stdev,
        MERGE_DISTANCE * deviation if parameters.merge_distance is None else parameters.merge_distance,
        pixels_in(parameters.min_size or (TUNED_MIN_SIZE if parameters.tune else MIN_SIZE), points.count),
        parameters.max_pairs,
        parameters.max_stdev is None and parameters.merge_distance is None and parameters.max_pairs > 0,
    )
    random = np.random.default_rng(parameters.seed)
    start = given.means if given else starting_centres(points, first, parameters.init, random)
    if parameters.tune:
        settings, result = _tuned(points, start, settings, free, parameters.seed)
    else:
        result = run(points, start, settings)
    if (found := len(result.settled.centres)) < fewest:
        raise MethodError(
            f"{scene.name} has only {counted(found, 'distinct value')}, too few for {fewest} clusters; lower MINMAXCL"
        )
    derived = {"minmaxcl": (fewest, most), "classes": first, "init": "signatures" if given else parameters.init}
    derived |= {name: getattr(settings, name) for name in ("max_stdev", "merge_distance", "min_size")}
    history = Table(HISTORY, result.history)
    return fit_centres(points, result.settled.centres, parameters, result.outcome, derived=derived, history=history)


def _tuned(points: Points, start: np.ndarray, plain: Settings, free: list[str], seed: int) -> tuple[Settings, Result]:
    """The search moves the `free` thresholds by factors. None stands for the run without --tune."""
    whole = points.count

    def settings_for(factors: np.ndarray | None) -> Settings:
        if factors is None:
            return plain
        # As if the user had given them, so that giving them repeats the run.
        return replace(
            plain, may_exchange=False, **{name: getattr(plain, name) * by for name, by in zip(free, factors)}
        )

    def cluster(part: Points, factors: np.ndarray | None) -> np.ndarray:
        settings = replace(settings_for(factors), min_size=max(1, round(plain.min_size * part.count / whole)))
        return run(part, start, settings).settled.centres

    factors, outcome = tune(points, cluster, len(free), plain.min_size / whole, seed)
    result = run(points, start, settings_for(factors))
    return settings_for(factors), replace(result, outcome=f"{outcome} {result.outcome}")


def _counts(parameters: Parameters, given: Signatures | None) -> tuple[int, int, int]:
    """The fewest and most clusters, and how many to start from."""
    classes = parameters.classes
    if parameters.minmaxcl:
        fewest, most = parameters.minmaxcl
    elif classes:
        fewest, most = (classes + 1) // 2, classes
    else:
        fewest, most = TUNED_RANGE if parameters.tune else DEFAULT_RANGE
        most = max(most, len(given or ()))
    if given and len(given) > most:
        raise UsageError(
            f"--signatures gives {len(given)} starting means, over the most clusters, {most}; raise MINMAXCL"
        )
    if classes and not fewest <= classes <= most:
        raise UsageError(f"--classes {classes} is the starting count, and must lie within MINMAXCL {fewest},{most}")
    return fewest, most, len(given) if given else classes or (fewest + most) // 2


def run(points: Points, centres: np.ndarray, settings: Settings) -> Result:
    history: list[list[float]] = []
    previous = None
    before_splits: list[tuple[int, float]] = []
    reason, quiet = "after three quarters of the iterations", 0
    for iteration in range(1, settings.iterations * 3 // 4 + 1):
        assigned, assignment = _assign_and_discard(points, centres, previous, settings.min_size)
        discards, count = len(centres) - len(assigned), len(assigned)
        change = assignment.change if previous is not None and len(previous) == len(centres) else np.nan
        previous, centres = assigned, assignment.means

        is_few = count <= settings.desired / 2
        if count < settings.most and (is_few or (iteration % 2 and count < 2 * settings.desired)):
            split = _split(points, assigned, assignment, settings, is_few)
            if len(split) > count:
                if any(count == seen and abs(assignment.mse - mse) <= SAME_MSE * mse for seen, mse in before_splits):
                    reason, quiet = "when they only undid each other", 2
                else:
                    before_splits.append((count, assignment.mse))
                    centres = split
        if len(centres) == count:
            centres = _merge(centres, assignment.counts, points.scales, settings)
        merges = max(count - len(centres), 0)
        centres = _reach_minimum(points, centres, settings.fewest)
        splits = len(centres) - count + merges
        history.append([iteration, len(centres), splits, merges, discards, change, assignment.mse])

        if quiet == 2:
            break
        # Splitting is tried only every other iteration.
        quiet = 0 if splits or merges or discards else quiet + 1
        if quiet == 2:
            reason = "when neither applied"
            break

    centres = _reach_minimum(points, centres, settings.fewest)
    outcome = f"Splitting and merging stopped at iteration {len(history)}, {reason}. "
    if settings.may_exchange and history:
        trial = points.subset(4 * trial_size(len(centres)))
        if better := exchange(trial, run_lloyd(trial, centres, TRIAL_ITERATIONS, TRIAL_CHANGE), LEAST_GAIN):
            centres = np.resize(better[-1].centres, centres.shape)
            outcome += (
                f"{len(better)} exchanges of one split for one merge each lowered the MSE by over {LEAST_GAIN:.0%}. "
            )
    settled = run_lloyd(points, centres, settings.iterations - len(history), settings.change)
    for step in [*settled.steps[1:], settled.final]:
        history.append([len(history) + 1, len(step.counts), 0, 0, 0, step.change, step.mse])
    return Result(settled, history, outcome + why_stopped(settled.converged, len(history), settings.change))


def _assign_and_discard(
    points: Points, centres: np.ndarray, previous: np.ndarray | None, min_size: int
) -> tuple[np.ndarray, Assignment]:
    assignment = points.assign(centres, previous)
    kept = assignment.counts >= min(min_size, assignment.counts.max())
    if kept.all():
        return centres, assignment
    return centres[kept], points.assign(centres[kept])._replace(moved=assignment.moved)


def _spreads(points: Points, assigned: np.ndarray, assignment: Assignment) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's band deviations, and its sum of distances to its mean."""
    squares, distances = points.spread(assigned, assignment.means)
    return np.sqrt(squares / np.maximum(assignment.counts - 1, 1)[:, None]), distances


def _split(
    points: Points, assigned: np.ndarray, assignment: Assignment, settings: Settings, is_few: bool
) -> np.ndarray:
    deviations, distances = _spreads(points, assigned, assignment)
    counts = assignment.counts
    is_loose = (counts > 2 * (settings.min_size + 1)) & (distances / counts > distances.sum() / counts.sum())
    wanted = (deviations.max(1) > settings.max_stdev) & (is_few | is_loose)
    return _halve_widest(assignment.means, deviations, wanted, settings.most - len(counts), points.scales)


def _halve_widest(
    means: np.ndarray, deviations: np.ndarray, wanted: np.ndarray, room: int, scales: np.ndarray
) -> np.ndarray:
    widest_first = np.argsort(-deviations.max(1), kind="stable")
    chosen = widest_first[wanted[widest_first]][:room]
    bands = deviations[chosen].argmax(1)
    steps = np.zeros_like(means)
    steps[chosen, bands] = deviations[chosen, bands] / scales[bands] / 2
    return np.vstack([means - steps, (means + steps)[chosen]])


def _reach_minimum(points: Points, centres: np.ndarray, fewest: int) -> np.ndarray:
    while len(centres) < fewest:
        assignment = points.assign(centres)
        deviations, _ = _spreads(points, centres, assignment)
        means = np.where(assignment.counts[:, None] > 0, assignment.means, centres)
        more = _halve_widest(means, deviations, deviations.max(1) > 0, fewest - len(centres), points.scales)
        # With nothing left to split in the sample, settling looks for other values.
        centres = more if len(more) > len(centres) else np.resize(centres, (fewest, centres.shape[1]))
    return centres


def _merge(centres: np.ndarray, counts: np.ndarray, scales: np.ndarray, settings: Settings) -> np.ndarray:
    first, second = np.triu_indices(len(centres), 1)
    gaps = np.linalg.norm((centres[first] - centres[second]) * scales, axis=1)
    close = np.flatnonzero(gaps < settings.merge_distance)
    merged, touched, gone = centres.copy(), set[int](), list[int]()
    for pair in close[np.argsort(gaps[close], kind="stable")]:
        if len(gone) >= min(settings.max_pairs, len(centres) - settings.fewest):
            break
        both = [first[pair], second[pair]]
        if touched.isdisjoint(both):
            merged[both[0]] = np.average(centres[both], axis=0, weights=counts[both])
            touched.update(both)
            gone.append(both[1])
    return np.delete(merged, gone, axis=0)
