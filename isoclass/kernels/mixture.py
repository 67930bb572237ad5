"""The probabilities of a mixture's classes, and their spreading among like neighbours.

Both work on planes of float32 as (rows, planes, columns), so that all that a row needs lies together.
The planes are each class's probability, the guides that tell like pixels from unlike, and the validity,
twice, so that lanes may read past the end of a row.
Rows are padded on the right to whole lanes, and what the padding holds means nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from isoclass.kernels.jit.lanes import (
    LANES,
    Flags,
    Lanes,
    any_set,
    load,
    narrow,
    peek,
    row,
    scratch,
    set_row,
    sqrt,
    store,
    where,
)
from isoclass.kernels.jit.native import check_shapes, helper, kernel
from isoclass.kernels.tiles import clipped, two_dots
from isoclass.limits import NODATA, UNCLASSIFIED

FARTHEST = 1e6  # keeps the squares of stray values finite
UNLIKE = 1e6  # From this 1 + d^2 on, a neighbour weighs nothing.
LEAST_WEIGHT = 1e-20  # keeps a pixel with no valid neighbours from dividing by 0
LEAST_EXPONENT = -30
VALIDITY_PLANES = 2
NEIGHBOURHOOD = 9  # three rows of three pixels
OWN_PLACE = 4  # in the neighbourhood
CORE = 1.05  # Over 1, it gives a correction a core in which it has the whole say, whatever the rounding.
DOUBT_OF_SECOND = 0.2  # This share of a second opinion is spread evenly over the classes, so that it can veto none.
SCREENING_FEATURES = 3  # These alone show that most pixels are far from a correction.


class Layers(NamedTuple):
    """The three linear maps, in float32, that lead from a pixel to the scores of the classes.

    The last column of each is its bias, and the rows are padded to an even number.
    """

    middle: np.ndarray  # float64, taken off the pixels first
    to_features: np.ndarray  # gives the features z
    to_distances: np.ndarray  # with |z|^2 added, gives 1 + |z - centre|^2 for each centre
    to_scores: np.ndarray  # from the reciprocals of those, gives the scores, whose softmax is the probabilities
    guide_scales: np.ndarray  # The guides are the first features, times these.
    classes: int

    @classmethod
    def of(
        cls,
        middle: np.ndarray,
        projection: np.ndarray,
        centres: np.ndarray,
        weights: np.ndarray,
        guide_scales: np.ndarray,
    ) -> "Layers":
        """Return the layers of a fitted mixture. `weights` has a row for each class, with its bias last."""
        check_shapes(b=middle, db=projection, md=centres, km=weights[:, :-1])
        features = len(projection)
        to_features = np.column_stack([projection, np.zeros(features)])
        # 1 + |z - c|^2 = -2 c z + (1 + |c|^2) + |z|^2
        to_distances = np.column_stack([-2 * centres, 1 + (centres**2).sum(axis=1)])
        return cls(
            middle=middle,
            to_features=as_layer(to_features),
            to_distances=as_layer(to_distances),
            to_scores=as_layer(weights),
            guide_scales=guide_scales[:features].astype(np.float32),
            classes=len(weights),
        )

    def planes(self, pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """Return the planes of pixels that are given as (bands, rows, columns)."""
        check_shapes(byx=pixels, yx=valid, b=self.middle)
        rows, columns = valid.shape
        plane_count = self.classes + len(self.guide_scales) + VALIDITY_PLANES
        planes = np.empty((rows, plane_count, whole_lanes(columns)), np.float32)
        pixels = np.ascontiguousarray(pixels)
        valid = np.ascontiguousarray(valid)
        bands = scratch(len(self.middle), np.float32)
        features = scratch(len(self.to_features), np.float32)
        nearness = scratch(len(self.to_distances), np.float32)
        scores = scratch(len(self.to_scores), np.float32)
        _probabilities(pixels, valid, *self, bands, features, nearness, scores, planes)
        return planes

    def spread(self, planes: np.ndarray, step: int, stride: int = 1) -> np.ndarray:
        """Return planes in which each pixel is averaged with the eight at `step` from it, as far as they are like it.

        The result lacks a rim of `step` pixels. Neighbours along a row are `stride` columns apart.
        """
        rows, plane_count, columns = planes.shape
        across = step * stride
        spread = np.empty((rows - 2 * step, plane_count, whole_lanes(columns - 2 * across)), np.float32)
        weights = scratch(NEIGHBOURHOOD, np.float32)
        _spread(planes.reshape(rows, -1), columns, self.classes, step, across, weights, spread)
        return spread

    def correct(
        self,
        planes: np.ndarray,
        pixels: np.ndarray,
        valid: np.ndarray,
        centres: np.ndarray,
        radii: np.ndarray,
        members: np.ndarray,
    ) -> None:
        """Move the probabilities in the planes of these pixels towards the class of each centre that is near them.

        The centres are given in the features, and `members` indexes their classes.
        """
        check_shapes(byx=pixels, yx=valid, b=self.middle, ypc=planes, md=centres, m=(radii, members))
        are_classes = ((members >= 0) & (members < self.classes)).all()
        planes_fit = self.classes <= planes.shape[1] and planes.shape[2] == whole_lanes(valid.shape[1])
        if not (are_classes and planes_fit and centres.shape[1] <= len(self.to_features)):
            raise ValueError("the corrections do not belong to the planes")
        _correct(
            np.ascontiguousarray(pixels),
            np.ascontiguousarray(valid),
            self.middle,
            self.to_features,
            centres.astype(np.float32, order="C"),
            (radii**2).astype(np.float32),
            members.astype(np.int64),
            self.classes,
            scratch(len(self.middle), np.float32),
            scratch(len(self.to_features), np.float32),
            planes,
        )

    def join(self, planes: np.ndarray, others: np.ndarray) -> None:
        """Replace the probabilities in `planes` by their geometric mean with a second opinion, scaled to sum to 1."""
        check_shapes(ypx=planes, yqx=others)
        if min(planes.shape[1], others.shape[1]) < self.classes or planes.shape[2] % LANES:
            raise ValueError("the planes do not belong together")
        _join(planes, others, self.classes)


def choose(
    own: np.ndarray, spread: np.ndarray, factors: np.ndarray, ids: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's likeliest class and its probability. Below `least`, the pixel stays unclassified.

    `own` and `spread` are the planes before and after spreading. The probabilities are in proportion to spread^(3/4)
    own^(1/4) factors, so that a pixel's own values still count against its neighbours'.
    """
    check_shapes(k=(factors, ids), ypx=spread, rpc=own)
    own_rows, plane_count, own_columns = own.shape
    rows, _, columns = spread.shape
    rim = (own_rows - rows) // 2
    has_all_planes = len(ids) + VALIDITY_PLANES <= plane_count
    columns_fit = columns <= own_columns and columns % LANES == 0
    if not (has_all_planes and columns_fit and 0 <= rim < LANES):
        raise ValueError("the planes do not belong together")

    labels = np.empty((rows, columns), np.uint8)
    probabilities = np.empty((rows, columns), np.float32)
    factors = factors.astype(np.float32)
    ids = ids.astype(np.float32)
    _choose(own.reshape(own_rows, -1), own_columns, spread, rim, factors, ids, float(least), labels, probabilities)
    return labels, probabilities


def as_layer(matrix: np.ndarray) -> np.ndarray:
    """Return the matrix as float32, padded with zeros to an even number of rows."""
    extra_rows = len(matrix) % 2
    return np.pad(matrix, ((0, extra_rows), (0, 0))).astype(np.float32, order="C")


def whole_lanes(columns: int) -> int:
    """Round a number of columns up to a multiple of LANES."""
    return math.ceil(columns / LANES) * LANES


@helper
def load_centred(pixels: np.ndarray, y: int, x: int, middle: np.ndarray, present: Flags, bands: np.ndarray) -> None:
    """Fill the tile `bands` with the pixels from column `x` of row `y`, less `middle`. Those not present give 0."""
    for band in range(len(pixels)):
        centred = narrow(load(pixels[band, y], x) - middle[band])
        set_row(bands, band, where(present, centred, 0))


@helper
def apply_layer(source: np.ndarray, layer: np.ndarray, target: np.ndarray) -> None:
    """Fill the tile `target` with the layer's map of the tile `source`."""
    inputs = layer.shape[1] - 1
    for index in range(0, len(layer), 2):
        output, next_output = two_dots(source, layer, layer[:, inputs], index, inputs, 1)
        set_row(target, index, output)
        set_row(target, index + 1, next_output)


@helper
def _weigh_three(values: np.ndarray, start: int, across: int, weights: np.ndarray, first_place: int) -> Lanes:
    """Return the weighted sum of one row of the neighbourhood."""
    total = row(weights, first_place) * peek(values, start)
    total += row(weights, first_place + 1) * peek(values, start + across)
    return total + row(weights, first_place + 2) * peek(values, start + 2 * across)


@helper
def _exp(value: Lanes) -> Lanes:
    """Return e^value for a value up to 0, as (e^p)^64 with p = value / 64, and e^p = 1 + p + p^2 / 2 + p^3 / 6."""
    part = clipped(value, LEAST_EXPONENT, 0) * (1 / 64)
    result = (part * (part * (1 / 6) + 0.5) + 1) * part + 1
    for _ in range(6):
        result = result * result
    return result


@helper
def _exponentiate(scores: np.ndarray, classes: int) -> Lanes:
    """Replace each score by e^(score - the highest score), and return their sum."""
    highest = row(scores, 0)
    for index in range(classes):
        highest = where(row(scores, index) > highest, row(scores, index), highest)
    total = narrow(0)
    for index in range(classes):
        set_row(scores, index, _exp(row(scores, index) - highest))
        total += row(scores, index)
    return total


@kernel
def _probabilities(
    pixels: np.ndarray,
    valid: np.ndarray,
    middle: np.ndarray,
    to_features: np.ndarray,
    to_distances: np.ndarray,
    to_scores: np.ndarray,
    guide_scales: np.ndarray,
    classes: int,
    bands: np.ndarray,
    features: np.ndarray,
    nearness: np.ndarray,
    scores: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Fill the planes. `bands`, `features`, `nearness` and `scores` are the tiles before and after each layer."""
    plane_count = planes.shape[1]
    for y in range(len(planes)):
        for x in range(0, planes.shape[2], LANES):
            present = narrow(load(valid[y], x)) > 0
            if not any_set(present):
                for plane in range(plane_count):
                    store(planes[y, plane], x, narrow(0))
                continue
            load_centred(pixels, y, x, middle, present, bands)
            apply_layer(bands, to_features, features)
            squared_length = narrow(0)
            for feature in range(len(features)):
                values = clipped(row(features, feature), -FARTHEST, FARTHEST)
                set_row(features, feature, values)
                squared_length += values * values
            for guide in range(len(guide_scales)):
                store(planes[y, classes + guide], x, row(features, guide) * guide_scales[guide])
            for plane in range(plane_count - VALIDITY_PLANES, plane_count):
                store(planes[y, plane], x, where(present, narrow(1), 0))

            apply_layer(features, to_distances, nearness)
            for centre in range(to_scores.shape[1] - 1):
                set_row(nearness, centre, 1 / (row(nearness, centre) + squared_length))

            apply_layer(nearness, to_scores, scores)
            total = _exponentiate(scores, classes)
            inverse = where(present, 1 / total, 0)
            for index in range(classes):
                store(planes[y, index], x, row(scores, index) * inverse)


@helper
def _squared_gap(features: np.ndarray, centre: np.ndarray, start: int, stop: int) -> Lanes:
    """Return the squared distance from a centre, in the features from `start` to before `stop`."""
    total = narrow(0)
    for feature in range(start, stop):
        difference = row(features, feature) - centre[feature]
        total += difference * difference
    return total


@kernel
def _correct(
    pixels: np.ndarray,
    valid: np.ndarray,
    middle: np.ndarray,
    to_features: np.ndarray,
    centres: np.ndarray,
    squared_radii: np.ndarray,
    members: np.ndarray,
    classes: int,
    bands: np.ndarray,
    features: np.ndarray,
    planes: np.ndarray,
) -> None:
    """At the distance d within its radius r, a centre takes about (1 - d^2 / r^2)^2 of the probability."""
    feature_count = centres.shape[1]
    screening = min(SCREENING_FEATURES, feature_count)
    for y in range(len(planes)):
        for x in range(0, planes.shape[2], LANES):
            present = narrow(load(valid[y], x)) > 0
            if not any_set(present):
                continue
            load_centred(pixels, y, x, middle, present, bands)
            apply_layer(bands, to_features, features)
            for centre in range(len(centres)):
                squared_distance = _squared_gap(features, centres[centre], 0, screening)
                if not any_set(squared_distance < squared_radii[centre]):
                    continue
                squared_distance += _squared_gap(features, centres[centre], screening, feature_count)
                is_near = present & (squared_distance < squared_radii[centre])
                if not any_set(is_near):
                    continue
                nearness = clipped((1 - squared_distance / squared_radii[centre]) * CORE, 0, 1)
                say = where(is_near, nearness * nearness, 0)
                for index in range(classes):
                    store(planes[y, index], x, peek(planes[y, index], x) * (1 - say))
                favoured = planes[y, members[centre]]
                store(favoured, x, peek(favoured, x) + say)


@kernel
def _join(planes: np.ndarray, others: np.ndarray, classes: int) -> None:
    for y in range(len(planes)):
        for x in range(0, planes.shape[2], LANES):
            total = narrow(LEAST_WEIGHT)
            for index in range(classes):
                second = peek(others[y, index], x) * (1 - DOUBT_OF_SECOND) + DOUBT_OF_SECOND / classes
                mean = sqrt(peek(planes[y, index], x) * second)
                store(planes[y, index], x, mean)
                total += mean
            inverse = 1 / total
            for index in range(classes):
                store(planes[y, index], x, peek(planes[y, index], x) * inverse)


@kernel
def _spread(
    rows: np.ndarray, width: int, classes: int, down: int, across: int, weights: np.ndarray, spread: np.ndarray
) -> None:
    """Fill `spread`. A neighbour at a distance d in the guides weighs 1 / (1 + d^2)^2.

    In each of `rows` the planes follow each other, `width` values apart.
    """
    validity_plane = spread.shape[1] - VALIDITY_PLANES
    for y in range(len(spread)):
        above = rows[y]
        own = rows[y + down]
        below = rows[y + 2 * down]
        for x in range(0, spread.shape[2], LANES):
            # The guides and the validity are copied. Only the first plane of validity is safe to read past its end.
            for plane in range(classes, validity_plane + VALIDITY_PLANES):
                store(spread[y, plane], x, peek(own, min(plane, validity_plane) * width + x + across))
            if not any_set(peek(spread[y, validity_plane], x) > 0):
                for index in range(classes):
                    store(spread[y, index], x, narrow(0))
                continue

            total = narrow(LEAST_WEIGHT)
            for place in range(NEIGHBOURHOOD):
                neighbours = rows[y + place // 3 * down]
                start = x + place % 3 * across
                unlikeness = narrow(1)  # 1 + d^2
                if place != OWN_PLACE:
                    for plane in range(classes, validity_plane):
                        difference = peek(neighbours, plane * width + start) - peek(spread[y, plane], x)
                        unlikeness += difference * difference
                validity = peek(neighbours, validity_plane * width + start)
                weight = where(unlikeness < UNLIKE, validity / (unlikeness * unlikeness), 0)
                set_row(weights, place, weight)
                total += weight

            inverse = 1 / total
            for index in range(classes):
                start = index * width + x
                weighted_sum = _weigh_three(above, start, across, weights, 0)
                weighted_sum += _weigh_three(own, start, across, weights, 3)
                weighted_sum += _weigh_three(below, start, across, weights, 6)
                store(spread[y, index], x, weighted_sum * inverse)


@kernel
def _choose(
    own: np.ndarray,
    width: int,
    spread: np.ndarray,
    rim: int,
    factors: np.ndarray,
    ids: np.ndarray,
    least: float,
    labels: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    """Score every class at each pixel, and keep the best. `own` has `rim` more pixels on each side than `spread`."""
    for y in range(len(spread)):
        for x in range(0, spread.shape[2], LANES):
            present = peek(spread[y, spread.shape[1] - 1], x) > 0
            best = narrow(0)
            total = narrow(0)
            winner = narrow(UNCLASSIFIED)
            if any_set(present):
                for index in range(len(ids)):
                    around = peek(spread[y, index], x)
                    alone = peek(own[y + rim], index * width + x + rim)
                    score = sqrt(sqrt(alone * around) * around) * factors[index]  # around^(3/4) alone^(1/4)
                    total += score
                    winner = where(score > best, ids[index], winner)
                    best = where(score > best, score, best)
            probability = best / total
            store(probabilities[y], x, where(present, probability, np.nan))
            winner = where(probability < least, UNCLASSIFIED, winner)
            store(labels[y], x, where(present, winner, NODATA))
