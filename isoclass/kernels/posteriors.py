"""The probabilities of Gaussian classes."""

import numpy as np

from isoclass.kernels.decide import Discriminant, Metric
from isoclass.kernels.jit.lanes import LANES, load, row, scratch, set_row, splat, store, where
from isoclass.kernels.jit.native import check_shapes, kernel
from isoclass.kernels.tiles import dot, fill_tile


def posteriors(rule: Discriminant, pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Return the probability of each class as float32 (classes, n), with NaN where a pixel is not valid."""
    check_shapes(bn=pixels, n=valid, kb=rule.centres, b=rule.scales)
    if rule.metric != Metric.GAUSSIAN:
        raise ValueError(f"{rule.metric.name} gives no probabilities")
    classes, bands = rule.centres.shape
    centres = np.ascontiguousarray(rule.centres)
    odds = np.empty((classes, len(valid)), np.float32)
    _log_odds(
        pixels, valid, centres, rule.scales, rule.whitening, rule.penalties, scratch(bands), scratch(classes), odds
    )
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return odds


@kernel
def _log_odds(
    pixels: np.ndarray,
    valid: np.ndarray,
    centres: np.ndarray,
    scales: np.ndarray,
    whitening: np.ndarray,
    penalties: np.ndarray,
    tile: np.ndarray,
    scores: np.ndarray,
    log_odds: np.ndarray,
) -> None:
    """Store the logarithm of each class's odds against the likeliest, so that they cannot all underflow to 0.

    A score is -2 log(prior * density), but for a constant that all classes share.
    """
    for start in range(0, len(valid), LANES):
        fill_tile(tile, pixels, start, scales)
        best = splat(np.inf)
        for index in range(len(centres)):
            score = splat(penalties[index])
            for band in range(len(pixels)):
                whitened = dot(tile, whitening[index, band], band + 1, -centres[index, band])
                score += whitened * whitened
            set_row(scores, index, score)
            best = where(score < best, score, best)
        present = load(valid, start) > 0
        for index in range(len(centres)):
            store(log_odds[index], start, where(present, (best - row(scores, index)) / 2, np.nan))
