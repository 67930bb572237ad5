"""Label pixels in float32, which is two to four times as fast as `decide`'s own kernel.

It bounds its rounding errors, and labels only the pixels whose winner they cannot change. The few
others are left to float64, so the labels are float64's. A pixel's "doubt" is the bound on its rounding error.
"""

from typing import NamedTuple

import numpy as np

from isoclass.kernels.jit.lanes import (
    LANES,
    Lanes,
    any_set,
    load,
    load_row,
    narrow,
    row,
    scratch,
    set_row,
    sqrt,
    store,
    where,
)
from isoclass.kernels.jit.native import check_shapes, helper, kernel, unrolled
from isoclass.kernels.tiles import four_dots, in_box, two_dots
from isoclass.limits import NODATA, UNCLASSIFIED

ROUNDING = 2.0**-24  # of one float32 operation
TINY = 1e-30  # covers what underflows
EXTRA_ROUNDINGS = 4  # A sum over the bands rounds once for each, and at most so many times more.
FEW_BANDS = 8  # With no more than these, giving up on a class early does not repay the test.
HOPELESS_RATIO = 1.1  # A class is given up at this multiple of the best score,
HOPELESS_DOUBTS = 100  # plus so many squared doubts.


class Screen(NamedTuple):
    """A rule in float32, under which the lowest score wins.

    With x a pixel less `middle`, linear scores are weights @ x + biases. A quadratic score is the squared length of
    that, with the class's own lower triangle of weights, plus its penalty. The rows are padded to an even number.
    """

    ids: np.ndarray  # with one more, for the padding
    middle: np.ndarray  # Taking it off keeps the numbers small, and so their rounding errors.
    weights: np.ndarray  # (classes, rows, bands); if linear, (1, classes, bands)
    biases: np.ndarray  # (classes, rows)
    penalties: np.ndarray  # empty if linear
    doubts: np.ndarray  # doubts @ (|x|, 1) bounds the error of weights @ x + biases

    @classmethod
    def of(
        cls, ids: np.ndarray, middle: np.ndarray, weights: np.ndarray, biases: np.ndarray, penalties: np.ndarray
    ) -> "Screen":
        """Return the screen of a rule that is given in float64. `middle` must be exact in float32."""
        terms = np.abs(np.concatenate([weights, biases[..., None]], axis=2))
        if len(penalties):
            class_terms = np.linalg.norm(terms, axis=1)
            padding_bias = 0.0  # The extra row adds nothing to the squared length.
        else:
            class_terms = terms[0]
            padding_bias = np.inf  # The extra class never wins.
        largest_terms = class_terms.max(axis=0)
        roundings = len(middle) + EXTRA_ROUNDINGS
        doubts = largest_terms * roundings * ROUNDING + TINY

        extra_rows = weights.shape[1] % 2
        weights = np.pad(weights, ((0, 0), (0, extra_rows), (0, 0)))
        biases = np.pad(biases, ((0, 0), (0, extra_rows)), constant_values=padding_bias)
        fields = (np.append(ids, 0), middle, weights, biases, penalties, doubts)
        with np.errstate(over="ignore"):  # An infinite number leaves its pixels in doubt.
            return cls._make(np.array(array, np.float32, order="C") for array in fields)

    def label(self, pixels: np.ndarray, valid: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the labels, the positions of those that remain in doubt, and how many pixels lie in several boxes.

        The pixels' type must be exact in float32. `boxes` may be empty, and must be unless the scores are linear.
        """
        check_shapes(bn=pixels, n=valid, b=self.middle, krb=self.weights, kr=self.biases)
        is_quadratic = len(self.penalties) > 0
        is_boxed = boxes.size > 0
        if is_boxed:
            check_shapes(bn=pixels, kbe=boxes, k=self.ids[1:], e=np.empty(2))
            empty_box = np.full_like(boxes[:1], (1, 0))  # for the padding
            boxes = np.concatenate([boxes, empty_box])
        stored = scratch(len(pixels), pixels.dtype)
        tile = scratch(len(pixels), np.float32)
        labels = np.empty(len(valid), np.uint8)
        doubtful = np.empty(len(valid), np.uint32)
        overlaps = scratch(1, np.float32)  # Each lane counts its pixels that lie in several boxes.
        variant = (is_quadratic, is_boxed, unrolled(pixels))
        found = _screen(pixels, valid, *self, boxes, *variant, stored, tile, labels, doubtful, overlaps)
        return labels, doubtful[:found], int(overlaps.sum(dtype=np.float64))


@kernel
def _screen(
    pixels: np.ndarray,
    valid: np.ndarray,
    ids: np.ndarray,
    middle: np.ndarray,
    weights: np.ndarray,
    biases: np.ndarray,
    penalties: np.ndarray,
    doubts: np.ndarray,
    boxes: np.ndarray,
    is_quadratic: bool,
    is_boxed: bool,
    fixed_bands: int,
    stored: np.ndarray,
    tile: np.ndarray,
    labels: np.ndarray,
    doubtful: np.ndarray,
    overlaps: np.ndarray,
) -> int:
    """Label the pixels whose best score leads by more than twice the doubt. List the others, and return how many."""
    bands = fixed_bands or len(pixels)
    found = 0
    first_class = 0
    for start in range(0, len(labels), LANES):
        present = narrow(load(valid, start)) > 0
        if not any_set(present):
            store(labels, start, narrow(NODATA))
            continue
        doubt = narrow(doubts[bands])
        for band in range(bands):
            values = narrow(load(pixels[band], start)) - middle[band]
            set_row(tile, band, values)
            doubt += abs(values) * doubts[band]
            if is_boxed:
                load_row(stored, band, pixels[band], start)

        best = narrow(np.inf)
        second = narrow(np.inf)
        winner = narrow(UNCLASSIFIED)
        box_count = narrow(0)
        if is_quadratic:
            # A winner among the pixels before goes first, so that most other classes are given up early.
            likeliest = first_class
            for turn in range(len(penalties)):
                index = turn + first_class
                if index >= len(penalties):
                    index -= len(penalties)
                hopeless = best * HOPELESS_RATIO + doubt * doubt * HOPELESS_DOUBTS
                score = narrow(penalties[index])
                for band in range(0, bands, 4):
                    lengths = (min(band + 2, bands), min(band + 4, bands))  # The rest of the rows is 0.
                    for whitened in four_dots(tile, weights[index], biases[index], band, *lengths):
                        score += whitened * whitened
                    if bands > FEW_BANDS and not any_set(present & (score < hopeless)):
                        break
                if bands > FEW_BANDS and any_set(score < best):
                    likeliest = index
                best, second, winner = _ranked(score, ids[index], best, second, winner)
            first_class = likeliest
            # An error e in a vector of squared length s changes s by up to e (2 sqrt(s) + e). Its sum rounds too.
            doubt = doubt * (sqrt(second) * 2 + doubt) + second * ((bands + EXTRA_ROUNDINGS) * ROUNDING)
        else:
            for index in range(0, biases.shape[1], 2):
                inside = present
                next_inside = present
                if is_boxed:
                    inside = in_box(stored, boxes[index], bands, present)
                    next_inside = in_box(stored, boxes[index + 1], bands, present)
                    if not any_set(inside | next_inside):
                        continue
                score, next_score = two_dots(tile, weights[0], biases[0], index, bands)
                if is_boxed:
                    score = where(inside, score, np.inf)
                    next_score = where(next_inside, next_score, np.inf)
                    box_count = where(inside, box_count + 1, box_count)
                    box_count = where(next_inside, box_count + 1, box_count)
                best, second, winner = _ranked(score, ids[index], best, second, winner)
                best, second, winner = _ranked(next_score, ids[index + 1], best, second, winner)

        is_sure = second - best > doubt * 2
        if is_boxed:
            is_sure = is_sure | (box_count == 0)
            set_row(overlaps, 0, where(box_count > 1, row(overlaps, 0) + 1, row(overlaps, 0)))
        store(labels, start, where(present & is_sure, winner, NODATA))
        is_unsure = where(is_sure, narrow(0), 1) > 0  # Flags have no "not".
        if any_set(present & is_unsure):
            for pixel in range(start, min(start + LANES, len(labels))):
                if valid[pixel] and labels[pixel] == NODATA:
                    doubtful[found] = pixel
                    found += 1
    return found


@helper
def _ranked(score: Lanes, id: float, best: Lanes, second: Lanes, winner: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Return the best score, the second best and the winner, once the class `id` has entered with its score."""
    loser = where(score > best, score, best)
    new_best = where(score < best, score, best)
    new_second = where(loser < second, loser, second)
    new_winner = where(score < best, id, winner)
    return new_best, new_second, new_winner
