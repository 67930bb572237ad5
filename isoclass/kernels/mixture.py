"""The probabilities of a mixture's classes, as planes.

The planes are each class's probability, then the guides that tell like pixels from unlike, and then the validity.
"""

from typing import NamedTuple

import numpy as np

from isoclass.kernels.jit.lanes import (
    LANES,
    Lanes,
    any_set,
    load,
    narrow,
    peek,
    poke,
    row,
    scratch,
    set_row,
    sqrt,
    where,
)
from isoclass.kernels.jit.native import check_shapes, helper, kernel
from isoclass.kernels.planes import (
    FARTHEST,
    LEAST_WEIGHT,
    OUTPUTS_AT_ONCE,
    SPARE_PLANES,
    apply_layer,
    as_layer,
    four_outputs,
    load_centred,
    new_planes,
    tile_for,
    whole_lanes,
)
from isoclass.kernels.tiles import clipped

LEAST_EXPONENT = -30
DOUBT_OF_SECOND = 0.2  # This share of a second opinion is spread evenly over the classes, so that it can veto none.


class Layers(NamedTuple):
    """The three linear maps, in float32, that lead from a pixel to the scores of the classes."""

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
        rows, columns = valid.shape
        planes = new_planes(rows, self.classes + len(self.guide_scales) + 1, columns)
        self._fill(planes, pixels, valid, is_second_opinion=False)
        return planes

    def add_opinion(self, planes: np.ndarray, pixels: np.ndarray, valid: np.ndarray) -> None:
        """Replace the probabilities in `planes` by their geometric mean with those of these layers, summing to 1."""
        self._fill(planes, pixels, valid, is_second_opinion=True)

    def check_fit(self, planes: np.ndarray, pixels: np.ndarray, valid: np.ndarray) -> None:
        """Raise ValueError unless the pixels have the layers' bands, and the planes a place for each of them."""
        check_shapes(byx=pixels, yx=valid, b=self.middle, ypc=planes)
        if planes.shape[1] < self.classes or planes.shape[2] != whole_lanes(valid.shape[1]):
            raise ValueError("the planes do not belong to the pixels")

    def _fill(self, planes: np.ndarray, pixels: np.ndarray, valid: np.ndarray, is_second_opinion: bool) -> None:
        self.check_fit(planes, pixels, valid)
        pixels = np.ascontiguousarray(pixels)
        valid = np.ascontiguousarray(valid)
        bands = scratch(len(self.middle), np.float32)
        features = tile_for(self.to_features)
        nearness = tile_for(self.to_distances)
        scores = tile_for(self.to_scores)
        _probabilities(pixels, valid, *self, is_second_opinion, bands, features, nearness, scores, planes)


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


@helper
def _respond(features: np.ndarray, to_distances: np.ndarray, nearness: np.ndarray) -> None:
    """Bound the features z, and fill the tile `nearness` with 1 / (1 + |z - centre|^2) for each centre."""
    squared_length = narrow(0)
    for feature in range(to_distances.shape[1] - 1):
        values = clipped(row(features, feature), -FARTHEST, FARTHEST)
        set_row(features, feature, values)
        squared_length += values * values
    for index in range(0, len(to_distances), OUTPUTS_AT_ONCE):
        first, second, third, fourth = four_outputs(features, to_distances, index)
        set_row(nearness, index, 1 / (first + squared_length))
        set_row(nearness, index + 1, 1 / (second + squared_length))
        set_row(nearness, index + 2, 1 / (third + squared_length))
        set_row(nearness, index + 3, 1 / (fourth + squared_length))


@helper
def _join(scores: np.ndarray, scale: Lanes, classes: int, planes: np.ndarray, x: int) -> Lanes:
    """Replace each score by its geometric mean with the probability in a row's planes, and return their sum.

    The scores times `scale` are the probabilities of the second opinion.
    """
    total = narrow(LEAST_WEIGHT)
    for index in range(classes):
        second = row(scores, index) * scale * (1 - DOUBT_OF_SECOND) + DOUBT_OF_SECOND / classes
        mean = sqrt(peek(planes, index, x) * second)
        set_row(scores, index, mean)
        total += mean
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
    is_second_opinion: bool,
    bands: np.ndarray,
    features: np.ndarray,
    nearness: np.ndarray,
    scores: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Fill the planes. `bands`, `features`, `nearness` and `scores` are the tiles before and after each layer."""
    plane_count = planes.shape[1] - SPARE_PLANES
    for y in range(len(planes)):
        target = planes[y]
        for x in range(0, planes.shape[2], LANES):
            present = narrow(load(valid[y], x)) > 0
            if not any_set(present):
                for plane in range(plane_count):
                    poke(target, plane, x, narrow(0))
                continue
            load_centred(pixels, y, x, middle, present, bands)
            apply_layer(bands, to_features, features)
            _respond(features, to_distances, nearness)
            if not is_second_opinion:
                for guide in range(len(guide_scales)):
                    poke(target, classes + guide, x, row(features, guide) * guide_scales[guide])
                poke(target, plane_count - 1, x, where(present, narrow(1), 0))

            apply_layer(nearness, to_scores, scores)
            scale = where(present, 1 / _exponentiate(scores, classes), 0)
            if is_second_opinion:
                scale = 1 / _join(scores, scale, classes, target, x)
            for index in range(classes):
                poke(target, index, x, row(scores, index) * scale)
