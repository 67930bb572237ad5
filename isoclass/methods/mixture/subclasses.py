"""Fit a mixture: place subclasses in each class, and weigh their responses so as to tell the classes apart."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from isoclass.imagery.source import Source
from isoclass.methods.mixture.features import find_features
from isoclass.methods.mixture.fitted import Subclasses
from isoclass.methods.shared.lloyd import run_lloyd
from isoclass.methods.shared.points import Points
from isoclass.sites.site_sample import SiteSample
from isoclass.stats.draws import draws_at

SUBCLASSES = 64  # in all, shared out by the square roots of the classes' sizes
LLOYD_STEPS = 4
FIRST_SERIES = 2  # of random numbers; the sample was drawn by those before it
GUIDES = 8  # So many features tell like neighbours from unlike ones.
LIKENESS = 4.0  # the squared distance at which a neighbour weighs a quarter, over the variance within classes

SPOT_WEIGHT = 0.6  # of an average site, at most
MOST_FULL_SPOTS = 40  # More spots than this share the weight of so many. They are specks or a survey, not corrections.

PENALTIES = (1e-3, 2e-4, 4e-5, 8e-6)  # on roughness
STEPS = 30  # of the regression, for each penalty
CURVATURE_BOUND = 0.3  # The softmax's curvature is taken to be at most this.
LEAST_CURVATURE = 1e-10
LEAST_SHARE = 1e-12  # gives a class without pixels a logarithm
ABSENT_BIAS = -1e4  # A class without pixels never wins.


def fit_subclasses(
    source: Source,
    sample: SiteSample,
    shares: np.ndarray,
    per_class: int | Literal["auto"],
    penalties: Sequence[float],
    heeds_spots: bool,
) -> list[Subclasses]:
    """Return subclasses for each penalty on roughness. The penalties must fall, since each fit starts from the last.

    `shares` gives each class's part of the weight. `per_class` is the number of subclasses in each class, or "auto" to
    share them out by size. If it `heeds_spots`, those that it would get wrong weigh more.
    """
    members = sample.members
    sizes = np.bincount(members, minlength=len(shares))
    features = find_features(sample.pixels, members, sizes)
    values = features.of(sample.pixels)

    centres_by_class = []
    for member, count in enumerate(_subclass_counts(sizes, per_class)):
        if count:
            is_own = members == member
            centres_by_class.append(_subclass_centres(source, values[is_own], sample.positions[is_own], count))
    centres = np.concatenate(centres_by_class)

    pixel_weights = shares[members] / sizes[members]
    pixel_weights /= pixel_weights.sum()
    is_member = np.eye(len(shares), dtype=bool)[members]
    if heeds_spots and sample.is_spot.any():
        first_fit = _regress(values, centres, is_member, pixel_weights, PENALTIES[:-1])[-1]
        scores = _responses(values[sample.is_spot], centres) @ first_fit[:, :-1].T + first_fit[:, -1]
        pixel_weights = _with_heavy_spots(sample, pixel_weights, scores)
    solutions = _regress(values, centres, is_member, pixel_weights, penalties)

    guide_variances = features.variances_within[:GUIDES]
    guide_scale = (LIKENESS * guide_variances.sum()) ** -0.5
    guide_scales = np.full(len(guide_variances), guide_scale)
    return [Subclasses(features.middle, features.projection, centres, weights, guide_scales) for weights in solutions]


def _with_heavy_spots(sample: SiteSample, weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the pixels' weights, with those of spots raised as far as they contradict their (spots, classes) scores.

    A point that is plainly at odds with a first fit shows ground that the other sites lack, and so tells nearly as much
    as a polygon. One that is only just wrong lies on a boundary, which its weight would push too far.
    """
    spots = sample.sites[sample.is_spot]
    spot_count = len(set(spots.tolist()))
    area_count = len(set(sample.sites.tolist())) - spot_count
    full_spots = min(spot_count, MOST_FULL_SPOTS)
    weight_of_all_spots = SPOT_WEIGHT * full_spots / (area_count + full_spots)
    full_weights = weight_of_all_spots / spot_count / np.bincount(spots)[spots]
    sizes = np.bincount(spots, sample.weights[sample.is_spot])[spots]
    full_weights /= sizes  # A spot of several pixels is less often a correction than a sliver of mixed ground.

    own_scores = scores[np.arange(len(spots)), sample.members[sample.is_spot]]
    odds = np.exp(own_scores - scores.max(axis=1))  # of its own class, against the likeliest
    raised = weights.copy()
    raised[sample.is_spot] += (1 - odds) * np.maximum(full_weights - weights[sample.is_spot], 0)
    return raised / raised.sum()


def _subclass_counts(sizes: np.ndarray, per_class: int | Literal["auto"]) -> np.ndarray:
    """Return how many subclasses each class gets, which is never more than its pixels in `sizes`.

    With "auto", about SUBCLASSES in all are shared out by the square roots of the sizes.
    """
    if per_class != "auto":
        return np.minimum(per_class, sizes)
    roots = np.sqrt(sizes)
    counts = np.rint(SUBCLASSES * roots / roots.sum()).astype(int)
    return np.minimum(np.maximum(counts, 1), sizes)


def _subclass_centres(source: Source, values: np.ndarray, positions: np.ndarray, count: int) -> np.ndarray:
    """Place centres among the features of one class, by k-means++ and a few of Lloyd's steps.

    Each start is the winner of a race, in which a pixel has its own random time and runs at its squared distance from
    the earlier starts. That gives the odds of k-means++, and a few more pixels seldom change the winner.
    """
    starts: list[np.ndarray] = []
    squared_distances = np.ones(len(values))
    for series in range(count):
        times = -np.log(draws_at(positions, FIRST_SERIES + series))
        start = values[(squared_distances / times).argmax()]
        to_start = ((values - start) ** 2).sum(axis=1)
        if starts:
            to_start = np.minimum(to_start, squared_distances)
        squared_distances = to_start
        starts.append(start)
    points = Points.of_features(source, np.ascontiguousarray(values.T))
    return run_lloyd(points, np.array(starts), LLOYD_STEPS, change=0.0).centres


def _responses(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the response of each subclass to each row of features, as (n, subclasses)."""
    value_squares = (values**2).sum(axis=1)
    centre_squares = (centres**2).sum(axis=1)
    squared_distances = value_squares[:, None] + centre_squares - 2 * values @ centres.T
    return 1 / (1 + squared_distances)


def _regress(
    values: np.ndarray,
    centres: np.ndarray,
    is_member: np.ndarray,
    pixel_weights: np.ndarray,
    penalties: Sequence[float],
) -> list[np.ndarray]:
    """Return for each penalty the weights of the responses, as (classes, subclasses + 1) with the bias last.

    This is penalised multinomial regression, by Nesterov's steps under a fixed bound on the curvature (after Böhning).
    """
    responses = _responses(values, centres)
    mean_responses = pixel_weights @ responses
    design = np.column_stack([responses - mean_responses, np.ones(len(responses))])
    del responses  # With many classes these arrays are large, so the steps below work in place too.

    weighted_design = np.multiply(design.T, pixel_weights, order="C")
    curvature = CURVATURE_BOUND * weighted_design @ design
    target = (weighted_design @ is_member).T
    roughness = np.pad(_responses(centres, centres), (0, 1))  # The bias is not penalised.

    shares = pixel_weights @ is_member
    solution = np.zeros((len(shares), len(centres) + 1))
    solution[:, -1] = np.log(shares + LEAST_SHARE)
    probabilities = np.empty((len(shares), len(design)))
    solutions = []
    for penalty in penalties:
        penalised_curvature = curvature + penalty * roughness + LEAST_CURVATURE * np.eye(len(curvature))
        inverse = np.linalg.inv(penalised_curvature)
        ahead = solution  # where momentum carries the solution, and where the gradient is taken
        for step in range(STEPS):
            np.matmul(ahead, design.T, out=probabilities)
            _softmax_in_place(probabilities)
            gradient = probabilities @ weighted_design.T - target + penalty * ahead @ roughness
            previous = solution
            solution = ahead - gradient @ inverse
            momentum = step / (step + 3)
            ahead = solution + momentum * (solution - previous)

        # The design was centred, which the bias now makes up for.
        slopes = solution[:, :-1]
        biases = solution[:, -1] - slopes @ mean_responses
        biases[shares == 0] = ABSENT_BIAS
        solutions.append(np.column_stack([slopes, biases]))
    return solutions


def _softmax_in_place(scores: np.ndarray) -> None:
    """Turn each column of scores into probabilities."""
    scores -= scores.max(axis=0)
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
