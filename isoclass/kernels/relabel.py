"""Kernels that turn one class image into another."""

import numpy as np

from isoclass.kernels.counts import count_labels
from isoclass.kernels.jit.native import Fixed, check_indices, kernel
from isoclass.limits import NODATA, UNCLASSIFIED


def translate(labels: np.ndarray, table: np.ndarray) -> np.ndarray:
    """table[labels] for a BYTE table, without numpy's copy of the labels as 64-bit indices."""
    if len(table) <= np.iinfo(labels.dtype).max:
        check_indices(labels, len(table))
    result = np.empty(labels.shape, np.uint8)
    _translate(labels.reshape(-1), table, result.reshape(-1))
    return result


@kernel
def _translate(labels: np.ndarray, table: np.ndarray, result: np.ndarray) -> None:
    for pixel in range(len(labels)):
        result[pixel] = table[labels[pixel]]


def translate_pairs(pairs: np.ndarray, table: np.ndarray) -> np.ndarray:
    """table[pairs[0], pairs[1]], all BYTE."""
    return translate(pairs[0].astype(np.uint16) << 8 | pairs[1], table.reshape(1 << 16))


def commonest(padded: np.ndarray, size: int, fill: bool) -> np.ndarray:
    """The commonest class in the window around each pixel. `padded` has size // 2 more pixels on every side.

    Class by class, a row of windows is counted at once, which the processor does in vector registers.
    """
    classes = (np.flatnonzero(count_labels(padded)[1:NODATA]) + 1).astype(np.uint8)
    winners = np.empty((padded.shape[0] - size + 1, padded.shape[1] - size + 1), np.uint8)
    kind = np.min_scalar_type(2 * size * size + 1)
    columns, scores = np.zeros((len(classes), padded.shape[1]), kind), np.empty((2, winners.shape[1]), kind)
    _commonest(padded, classes, Fixed(size), fill, columns, scores[0], scores[1], winners)
    return winners


@kernel
def _commonest(
    padded: np.ndarray,
    classes: np.ndarray,
    size: int,
    fill: bool,
    columns: np.ndarray,
    scores: np.ndarray,
    best: np.ndarray,
    winners: np.ndarray,
) -> None:
    """A class scores 2 a vote, and 1 more at its own pixels; rising through the classes, only a higher score wins."""
    for row in range(size - 1):
        for index in range(len(classes)):
            for x in range(padded.shape[1]):
                columns[index, x] += 2 * (padded[row, x] == classes[index])
    for row in range(len(winners)):
        leaving, own, entering = padded[row], padded[row + size // 2, size // 2 :], padded[row + size - 1]
        winner = winners[row]
        for x in range(len(winner)):
            best[x], winner[x] = 0, UNCLASSIFIED
        for index in range(len(classes)):
            label, column = classes[index], columns[index]
            for x in range(len(column)):
                column[x] += 2 * (entering[x] == label)
            for x in range(len(winner)):
                score = np.int64(own[x] == label)
                for step in range(size):
                    score += column[np.uint64(x + step)]
                scores[x] = score
            for x in range(len(winner)):
                so_far = winner[x]
                winner[x] = label if scores[x] > best[x] else so_far
                best[x] = max(scores[x], best[x])
            for x in range(len(column)):
                column[x] -= 2 * (leaving[x] == label)
        for x in range(len(winner)):
            before, after = own[x], winner[x]
            winner[x] = before if (before == NODATA) | ((before == UNCLASSIFIED) & (not fill)) else after
