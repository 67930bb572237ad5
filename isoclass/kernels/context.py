"""Spread a mixture's probabilities among like neighbours, and choose each pixel's class.

Each round averages a pixel with the eight that are 1, then 2, then 4 pixels from it, as far as they are like it. It
drops the outer pixels, which lack some neighbours. `own` are the planes before any round, which `mixture` describes.
The planes after a round hold only the probabilities. Neighbours along a row are `stride` columns apart.
"""

import numpy as np

from isoclass.kernels.jit.lanes import (
    LANES,
    Lanes,
    any_set,
    narrow,
    peek,
    poke,
    row,
    scratch,
    set_row,
    sqrt,
    store,
    where,
)
from isoclass.kernels.jit.native import check_shapes, helper, kernel
from isoclass.kernels.planes import LEAST_WEIGHT, SPARE_PLANES, new_planes, new_rings
from isoclass.limits import NODATA, UNCLASSIFIED

UNLIKE = 1e6  # From this 1 + d^2 on, a neighbour weighs nothing.


def reach(rounds: int) -> int:
    """Return how many pixels away a neighbour still counts after so many rounds."""
    return 2**rounds - 1


def spread(own: np.ndarray, classes: int, rounds: int, stride: int = 1) -> list[np.ndarray]:
    """Return the planes before any round, and after each."""
    _check_fit(own, classes, rounds, stride)
    rows, plane_count, columns = own.shape
    guides = scratch(plane_count - classes, np.float32)
    by_round = [own]
    for done in range(rounds):
        margin = 2 * reach(done + 1)
        planes = new_planes(rows - margin, classes, columns - margin * stride)
        _spread(own, by_round[-1], classes, 2**done, stride, guides, planes)
        by_round.append(planes)
    return by_round


def choose(
    own: np.ndarray, rounds: int, factors: np.ndarray, ids: np.ndarray, least: float, layer_count: int, stride: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return each pixel's likeliest class after the rounds, and probabilities as (rows, layers, columns).

    The layers are none, the winner's probability, or those of all the classes. Below the probability `least`, a pixel
    stays unclassified. With `around` the probabilities after the rounds, those of the classes are in proportion to
    around^(3/4) own^(1/4) factors, so that a pixel's own values still count against its neighbours'.
    """
    classes = len(ids)
    check_shapes(k=(factors, ids))
    _check_fit(own, classes, rounds, stride)
    if layer_count not in (0, 1, classes):
        raise ValueError(f"{classes} classes cannot give {layer_count} layers")
    rows, plane_count, columns = own.shape
    margin = 2 * reach(rounds)
    labels = np.empty((rows - margin, columns - margin * stride), np.uint8)
    layers = np.empty((len(labels), layer_count, labels.shape[1]), np.float32)

    rings = new_rings(rounds, 2**rounds + 1, classes, columns)
    guides = scratch(plane_count - classes, np.float32)
    scores = scratch(classes, np.float32)
    factors = factors.astype(np.float32)
    _choose(own, stride, factors, ids.astype(np.float32), float(least), guides, scores, rings, labels, layers)
    return labels, layers


def _check_fit(own: np.ndarray, classes: int, rounds: int, stride: int) -> None:
    rows, plane_count, columns = own.shape
    margin = 2 * reach(rounds)
    has_validity = plane_count > classes + SPARE_PLANES
    if not has_validity or columns % LANES or rows <= margin or columns <= margin * stride:
        raise ValueError(f"planes of shape {own.shape} cannot have {classes} classes and {rounds} rounds")


@helper
def _weight(neighbours: np.ndarray, x: int, classes: int, guides: np.ndarray) -> Lanes:
    """Return the weights from `x` on in a row of `own`, which are 1 / (1 + d^2)^2 at a distance d from `guides`."""
    validity_plane = len(neighbours) - SPARE_PLANES - 1
    unlikeness = narrow(1)  # 1 + d^2
    for guide in range(validity_plane - classes):
        difference = peek(neighbours, classes + guide, x) - row(guides, guide)
        unlikeness += difference * difference
    return where(unlikeness < UNLIKE, peek(neighbours, validity_plane, x) / (unlikeness * unlikeness), 0)


@helper
def _weigh_three(
    planes: np.ndarray, index: int, x: int, across: int, left: Lanes, middle: Lanes, right: Lanes
) -> Lanes:
    """Return the weighted sum of a class's probabilities in one row of the neighbourhood."""
    total = left * peek(planes, index, x)
    total += middle * peek(planes, index, x + across)
    return total + right * peek(planes, index, x + 2 * across)


@helper
def _spread_row(
    own: np.ndarray,
    source: np.ndarray,
    y: int,
    classes: int,
    step: int,
    stride: int,
    guides: np.ndarray,
    target: np.ndarray,
) -> None:
    """Fill `target` with row `y` of the round whose neighbours are `step` away, from the planes of the one before.

    `source` may be a ring that holds only the latest rows. The weights are named by the points of the compass.
    """
    across = step * stride
    rim = step - 1  # of `own`, which the earlier rounds have dropped
    validity_plane = own.shape[1] - SPARE_PLANES - 1
    own_above = own[y + rim]
    own_level = own[y + rim + step]
    own_below = own[y + rim + 2 * step]
    above = source[y % len(source)]
    level = source[(y + step) % len(source)]
    below = source[(y + 2 * step) % len(source)]
    for x in range(0, own.shape[2] - 2 * (rim + step) * stride, LANES):
        left = x + rim * stride
        middle = left + across
        right = middle + across
        centre = peek(own_level, validity_plane, middle)
        if not any_set(centre > 0):
            for index in range(classes):
                poke(target, index, x, narrow(0))
            continue

        for guide in range(validity_plane - classes):
            set_row(guides, guide, peek(own_level, classes + guide, middle))
        north_west = _weight(own_above, left, classes, guides)
        north = _weight(own_above, middle, classes, guides)
        north_east = _weight(own_above, right, classes, guides)
        west = _weight(own_level, left, classes, guides)
        east = _weight(own_level, right, classes, guides)
        south_west = _weight(own_below, left, classes, guides)
        south = _weight(own_below, middle, classes, guides)
        south_east = _weight(own_below, right, classes, guides)
        total = north_west + LEAST_WEIGHT + north + north_east + west + centre + east + south_west + south + south_east
        scale = 1 / total
        for index in range(classes):
            weighted_sum = _weigh_three(above, index, x, across, north_west, north, north_east)
            weighted_sum += _weigh_three(level, index, x, across, west, centre, east)
            weighted_sum += _weigh_three(below, index, x, across, south_west, south, south_east)
            poke(target, index, x, weighted_sum * scale)


@kernel
def _spread(
    own: np.ndarray, source: np.ndarray, classes: int, step: int, stride: int, guides: np.ndarray, planes: np.ndarray
) -> None:
    for y in range(len(planes)):
        _spread_row(own, source, y, classes, step, stride, guides, planes[y])


@helper
def _choose_in_row(
    alone: np.ndarray,
    around: np.ndarray,
    rim: int,
    factors: np.ndarray,
    ids: np.ndarray,
    least: float,
    scores: np.ndarray,
    labels: np.ndarray,
    layers: np.ndarray,
) -> None:
    """Score every class at each pixel of a row, and keep the best. `alone` has `rim` more columns than `around`."""
    validity_plane = len(alone) - SPARE_PLANES - 1
    for x in range(0, len(labels), LANES):
        present = peek(alone, validity_plane, x + rim) > 0
        best = narrow(0)
        total = narrow(0)
        winner = narrow(UNCLASSIFIED)
        if any_set(present):
            for index in range(len(ids)):
                spread = peek(around, index, x)
                score = sqrt(sqrt(peek(alone, index, x + rim) * spread) * spread) * factors[index]
                set_row(scores, index, score)
                total += score
                winner = where(score > best, ids[index], winner)
                best = where(score > best, score, best)
        winner = where(best / total < least, UNCLASSIFIED, winner)
        store(labels, x, where(present, winner, NODATA))
        if len(layers) == 1:
            set_row(scores, 0, best)
        for layer in range(len(layers)):
            store(layers[layer], x, where(present, row(scores, layer) / total, np.nan))


@kernel
def _choose(
    own: np.ndarray,
    stride: int,
    factors: np.ndarray,
    ids: np.ndarray,
    least: float,
    guides: np.ndarray,
    scores: np.ndarray,
    rings: np.ndarray,
    labels: np.ndarray,
    layers: np.ndarray,
) -> None:
    """Take each row of `own` through all the rounds that it completes a row of, and then choose.

    A round keeps in its ring only the rows that the next one still needs.
    """
    for newest in range(len(own)):
        y = newest
        planes = own
        step = 1
        for done in range(len(rings)):
            y -= 2 * step
            if y < 0:
                break
            source = planes
            planes = rings[done, : 4 * step + 1]
            if done == len(rings) - 1:
                planes = planes[:1]
            _spread_row(own, source, y, len(ids), step, stride, guides, planes[y % len(planes)])
            step *= 2
        if y >= 0:
            rim = step - 1
            around = planes[y % len(planes)]
            _choose_in_row(own[y + rim], around, rim * stride, factors, ids, least, scores, labels[y], layers[y])
