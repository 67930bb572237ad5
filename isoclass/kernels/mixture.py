"""The probabilities of a mixture's classes, and their spreading among like neighbours.

Both work on planes of float32 as (rows, planes, columns), so that all that a row needs lies together.
The planes are each class's probability, the guides that tell like pixels from unlike, and the validity,
twice, so that lanes may read past the end of a row.
Rows are padded on the right to whole lanes, and what the padding holds means nothing.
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
    row,
    scratch,
    set_row,
    sqrt,
    store,
    where,
)
from isoclass.kernels.jit.native import check_shapes, helper, kernel
from isoclass.kernels.screen import two_rows
from isoclass.limits import NODATA, UNCLASSIFIED

FARTHEST = 1e6  # keeps the squares of stray values finite


class Layers(NamedTuple):
    """Three linear maps in float32. The last column of each is its bias, and the rows come in pairs."""

    middle: np.ndarray  # float64, taken off the pixels first
    to_features: np.ndarray
    to_distances: np.ndarray  # with |z|^2 added, 1 + |z - centre|^2
    to_scores: np.ndarray  # from the reciprocals of those
    guide_scales: np.ndarray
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
        check_shapes(b=middle, db=projection, md=centres, km=weights[:, :-1])
        maps = np.pad(projection, ((0, 0), (0, 1))), np.c_[-2 * centres, 1 + (centres**2).sum(1)], weights
        first, second, third = (
            np.pad(each, ((0, len(each) % 2), (0, 0))).astype(np.float32, order="C") for each in maps
        )
        return cls(middle, first, second, third, guide_scales[: len(projection)].astype(np.float32), len(weights))

    def planes(self, pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """From (bands, rows, columns)."""
        check_shapes(byx=pixels, yx=valid, b=self.middle)
        planes = np.empty((len(valid), self.classes + len(self.guide_scales) + 2, _whole(valid.shape[1])), np.float32)
        tiles = [scratch(len(each), np.float32) for each in self[:4]]
        _probabilities(
            np.ascontiguousarray(pixels),
            np.ascontiguousarray(valid),
            *self,
            tiles[0],
            tiles[1],
            tiles[2],
            tiles[3],
            planes,
        )
        return planes

    def spread(self, planes: np.ndarray, step: int, stride: int = 1) -> np.ndarray:
        """Average each pixel with the eight at `step` from it, as they are like it. The result has a rim less.

        Neighbours along a row are `stride` columns apart.
        """
        rows, count, columns = planes.shape
        spread = np.empty((rows - 2 * step, count, _whole(columns - 2 * step * stride)), np.float32)
        _spread(planes.reshape(rows, -1), columns, self.classes, step, step * stride, scratch(9, np.float32), spread)
        return spread


def choose(
    own: np.ndarray, spread: np.ndarray, factors: np.ndarray, ids: np.ndarray, least: float
) -> tuple[np.ndarray, np.ndarray]:
    """The labels and their probabilities, by spread^(3/4) own^(1/4) factors, so that a pixel keeps its own say."""
    check_shapes(k=(factors, ids), ypx=spread, rpc=own)
    rim = (len(own) - len(spread)) // 2
    if len(ids) + 2 > own.shape[1] or own.shape[2] < spread.shape[2] or spread.shape[2] % LANES or not 0 <= rim < LANES:
        raise ValueError("the planes do not belong together")
    labels, chances = np.empty(spread.shape[::2], np.uint8), np.empty(spread.shape[::2], np.float32)
    _choose(
        own.reshape(len(own), -1),
        own.shape[2],
        spread,
        rim,
        factors.astype("f4"),
        ids.astype("f4"),
        float(least),
        labels,
        chances,
    )
    return labels, chances


def _whole(columns: int) -> int:
    return -(-columns // LANES) * LANES


@helper
def _linear(source: np.ndarray, weights: np.ndarray, target: np.ndarray) -> None:
    count = weights.shape[1] - 1
    for first in range(0, len(weights), 2):
        one, other = two_rows(source, weights, weights[:, count], first, count, 1)
        set_row(target, first, one)
        set_row(target, first + 1, other)


@helper
def _three(values: np.ndarray, start: int, across: int, weights: np.ndarray, first: int) -> Lanes:
    total = row(weights, first) * peek(values, start)
    total += row(weights, first + 1) * peek(values, start + across)
    return total + row(weights, first + 2) * peek(values, start + 2 * across)


@helper
def _within(value: Lanes, low: float, high: float) -> Lanes:
    return where(value > low, where(value < high, value, high), low)


@helper
def _exp(value: Lanes) -> Lanes:
    """Of -30 to 0: the series of a 64th, squared six times."""
    part = _within(value, -30, 0) * (1 / 64)
    result = (part * (part * (1 / 6) + 0.5) + 1) * part + 1
    for _ in range(6):
        result = result * result
    return result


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
    for y in range(len(planes)):
        for x in range(0, planes.shape[2], LANES):
            present = narrow(load(valid[y], x)) > 0
            if not any_set(present):
                for plane in range(planes.shape[1]):
                    store(planes[y, plane], x, narrow(0))
                continue
            for band in range(len(pixels)):
                set_row(bands, band, where(present, narrow(load(pixels[band, y], x) - middle[band]), 0))
            _linear(bands, to_features, features)
            squares = narrow(0)
            for feature in range(len(features)):
                values = _within(row(features, feature), -FARTHEST, FARTHEST)
                set_row(features, feature, values)
                squares += values * values
            for guide in range(len(guide_scales)):
                store(planes[y, classes + guide], x, row(features, guide) * guide_scales[guide])
            for plane in range(planes.shape[1] - 2, planes.shape[1]):
                store(planes[y, plane], x, where(present, narrow(1), 0))

            _linear(features, to_distances, nearness)
            for centre in range(to_scores.shape[1] - 1):
                set_row(nearness, centre, 1 / (row(nearness, centre) + squares))
            _linear(nearness, to_scores, scores)
            best, total = row(scores, 0), narrow(0)
            for index in range(classes):
                best = where(row(scores, index) > best, row(scores, index), best)
            for index in range(classes):
                set_row(scores, index, _exp(row(scores, index) - best))
                total += row(scores, index)
            inverse = where(present, 1 / total, 0)
            for index in range(classes):
                store(planes[y, index], x, row(scores, index) * inverse)


@kernel
def _spread(
    rows: np.ndarray, width: int, classes: int, down: int, across: int, weights: np.ndarray, spread: np.ndarray
) -> None:
    """A neighbour at a distance d in the guides weighs 1 / (1 + d^2)^2. In `rows`, the planes follow each other."""
    last = spread.shape[1] - 2
    for y in range(len(spread)):
        above, own, below = rows[y], rows[y + down], rows[y + 2 * down]
        for x in range(0, spread.shape[2], LANES):
            for plane in range(classes, last + 2):
                store(spread[y, plane], x, peek(own, min(plane, last) * width + x + across))
            if not any_set(peek(spread[y, last], x) > 0):
                for index in range(classes):
                    store(spread[y, index], x, narrow(0))
                continue
            total = narrow(1e-20)
            for place in range(9):
                neighbours, start = rows[y + place // 3 * down], x + place % 3 * across
                far = narrow(1)
                for plane in range(classes, last if place != 4 else classes):
                    apart = peek(neighbours, plane * width + start) - peek(spread[y, plane], x)
                    far += apart * apart
                weight = where(far < 1e6, peek(neighbours, last * width + start) / (far * far), 0)
                set_row(weights, place, weight)
                total += weight
            inverse = 1 / total
            for index in range(classes):
                start = index * width + x
                mean = _three(above, start, across, weights, 0) + _three(own, start, across, weights, 3)
                store(spread[y, index], x, (mean + _three(below, start, across, weights, 6)) * inverse)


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
    chances: np.ndarray,
) -> None:
    for y in range(len(spread)):
        for x in range(0, spread.shape[2], LANES):
            present = peek(spread[y, spread.shape[1] - 1], x) > 0
            best, total, winner = narrow(0), narrow(0), narrow(UNCLASSIFIED)
            for index in range(len(ids) if any_set(present) else 0):
                around = peek(spread[y, index], x)
                chance = sqrt(sqrt(peek(own[y + rim], index * width + x + rim) * around) * around) * factors[index]
                total += chance
                winner, best = where(chance > best, ids[index], winner), where(chance > best, chance, best)
            store(chances[y], x, where(present, best / total, np.nan))
            store(labels[y], x, where(present, where(best / total < least, UNCLASSIFIED, winner), NODATA))
