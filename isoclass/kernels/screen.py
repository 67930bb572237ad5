"""A first look at pixels in float32, two to four times as fast as `decide`'s own kernel.

It bounds its rounding errors, and labels only the pixels whose winner they cannot change. The few
others are left to float64, so the labels are float64's.
"""

from typing import NamedTuple

import numpy as np

from isoclass.kernels.jit.lanes import (
    LANES,
    Flags,
    Lanes,
    any_set,
    between,
    load,
    narrow,
    row,
    scratch,
    set_row,
    sqrt,
    store,
    where,
)
from isoclass.kernels.jit.native import check_shapes, helper, kernel, unrolled
from isoclass.limits import NODATA, UNCLASSIFIED

ROUNDING = 2.0**-24  # of one float32 operation
TINY = 1e-30  # covers what underflows


class Screen(NamedTuple):
    """With x a pixel less `middle`, the scores are weights @ x + biases, or their squared length plus a penalty.

    The rows of `weights` come in pairs: of classes if linear, and otherwise of a lower triangle's rows.
    """

    ids: np.ndarray
    middle: np.ndarray
    weights: np.ndarray  # (classes, rows, bands); if linear, (1, classes, bands)
    biases: np.ndarray  # (classes, rows)
    penalties: np.ndarray  # empty if linear
    doubts: np.ndarray  # doubts @ (|x|, 1) bounds the error of weights @ x + biases

    @classmethod
    def of(
        cls, ids: np.ndarray, middle: np.ndarray, weights: np.ndarray, biases: np.ndarray, penalties: np.ndarray
    ) -> "Screen":
        """`middle` must be exact in float32."""
        terms = np.abs(np.concatenate([weights, biases[..., None]], axis=2))
        sizes = (np.linalg.norm(terms, axis=1) if len(penalties) else terms[0]).max(0)
        doubts, odd = sizes * (len(middle) + 4) * ROUNDING + TINY, weights.shape[1] % 2
        weights = np.pad(weights, ((0, 0), (0, odd), (0, 0)))
        biases = np.pad(biases, ((0, 0), (0, odd)), constant_values=0 if len(penalties) else np.inf)
        with np.errstate(over="ignore"):
            return cls(
                *(
                    np.array(each, np.float32, order="C")
                    for each in (np.r_[ids, 0], middle, weights, biases, penalties, doubts)
                )
            )

    def label(self, pixels: np.ndarray, valid: np.ndarray, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """The labels, the positions of those that remain in doubt, and how many pixels lie in several boxes.

        The pixels' type must be exact in float32. `boxes` may be empty, and must be unless the scores are linear.
        """
        check_shapes(bn=pixels, n=valid, b=self.middle, krb=self.weights, kr=self.biases)
        if boxes.size:
            check_shapes(bn=pixels, kbe=boxes, k=self.ids[1:], e=np.empty(2))
        labels, tile = np.empty(len(valid), np.uint8), scratch(len(pixels), np.float32)
        doubtful = np.empty(len(valid), np.uint32)
        variant, overlaps = (bool(len(self.penalties)), bool(boxes.size), unrolled(pixels)), scratch(1, np.float32)
        found = _screen(pixels, valid, *self, boxes, *variant, tile, labels, doubtful, overlaps)
        return labels, doubtful[:found], int(overlaps.sum(dtype=np.float64))


@helper
def in_box(pixels: np.ndarray, start: int, box: np.ndarray, bands: int, inside: Flags) -> Flags:
    for band in range(bands):
        inside = inside & between(pixels[band], start, box[band, 0], box[band, 1])
        if band % 8 == 7 and not any_set(inside):
            break
    return inside


@helper
def two_rows(
    tile: np.ndarray, weights: np.ndarray, biases: np.ndarray, first: int, bands: int, step: int
) -> tuple[Lanes, Lanes]:
    """Two at once, so that each band is loaded half as often."""
    one, other = narrow(biases[first]), narrow(biases[first + step])
    upper, lower = weights[first], weights[first + step]
    for band in range(bands):
        values = row(tile, band)
        one += values * upper[band]
        other += values * lower[band]
    return one, other


@helper
def _ranked(score: Lanes, id: float, best: Lanes, second: Lanes, winner: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    loser = where(score > best, score, best)
    return where(score < best, score, best), where(loser < second, loser, second), where(score < best, id, winner)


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
    tile: np.ndarray,
    labels: np.ndarray,
    doubtful: np.ndarray,
    overlaps: np.ndarray,
) -> int:
    bands, found, first = fixed_bands if fixed_bands else len(pixels), 0, 0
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
        best, second, winner = narrow(np.inf), narrow(np.inf), narrow(UNCLASSIFIED)
        hits = narrow(0)
        if is_quadratic:
            likeliest = first
            for turn in range(len(penalties)):  # the last winner first, so that most others are given up early
                index = turn + first if turn + first < len(penalties) else turn + first - len(penalties)
                score, hopeless = narrow(penalties[index]), best * 1.1 + doubt * doubt * 100
                for band in range(0, bands, 2):
                    one, other = two_rows(tile, weights[index], biases[index], band, min(band + 2, bands), 1)
                    score += one * one
                    score += other * other
                    if bands > 8 and band % 4 == 2 and not any_set(present & (score < hopeless)):
                        break
                if bands > 8 and any_set(score < best):
                    likeliest = index
                best, second, winner = _ranked(score, ids[index], best, second, winner)
            first = likeliest
            doubt = doubt * (sqrt(second) * 2 + doubt) + second * ((bands + 4) * ROUNDING)
        elif is_boxed:
            for index in range(len(boxes)):
                inside = in_box(pixels, start, boxes[index], bands, present)
                if any_set(inside):
                    score = two_rows(tile, weights[0], biases[0], index, bands, 0)[0]
                    best, second, winner = _ranked(where(inside, score, np.inf), ids[index], best, second, winner)
                    hits = where(inside, hits + 1, hits)
            set_row(overlaps, 0, where(hits > 1, row(overlaps, 0) + 1, row(overlaps, 0)))
        else:
            for index in range(0, biases.shape[1], 2):
                one, other = two_rows(tile, weights[0], biases[0], index, bands, 1)
                best, second, winner = _ranked(one, ids[index], best, second, winner)
                best, second, winner = _ranked(other, ids[index + 1], best, second, winner)
        is_sure = second - best > doubt * 2
        if is_boxed:
            is_sure = is_sure | (hits == 0)
        store(labels, start, where(present & is_sure, winner, NODATA))
        if any_set(present & (where(is_sure, narrow(0), 1) > 0)):
            for pixel in range(start, min(start + LANES, len(labels))):
                if valid[pixel] and labels[pixel] == NODATA:
                    doubtful[found] = pixel
                    found += 1
    return found
