"""Accuracy and area from a confusion matrix. What cannot be known is NaN.

Rows are the map and columns the reference. Row i and column i are one class; any further row is
right nowhere, as the unclassified pixels are.
"""

from dataclasses import dataclass

import numpy as np

Z_95 = 1.96


@dataclass(frozen=True)
class Accuracy:
    overall: float
    kappa: float
    users: np.ndarray
    producers: np.ndarray


@dataclass(frozen=True)
class Margins:
    """Half the widths of 95% intervals."""

    overall: float
    users: np.ndarray
    producers: np.ndarray
    shares: np.ndarray


@dataclass(frozen=True)
class Estimates:
    accuracy: Accuracy
    shares: np.ndarray  # of the area, by true class
    margins: Margins


@np.errstate(invalid="ignore", divide="ignore")
def accuracy_of(matrix: np.ndarray) -> Accuracy:
    """`matrix` holds counts, or shares of the area."""
    total, right = float(matrix.sum()), np.diagonal(matrix)
    mapped, true = matrix.sum(1)[: len(right)], matrix.sum(0)
    overall, chance = right.sum() / total, (mapped / total) @ (true / total)
    return Accuracy(overall, (overall - chance) / (1 - chance), right / mapped, right / true)


@np.errstate(invalid="ignore", divide="ignore")
def stratified_estimates(matrix: np.ndarray, areas: np.ndarray) -> Estimates:
    """Olofsson and others (2014), with the rows as strata of the given areas. Rows with no sample are left out."""
    samples = matrix.sum(1, keepdims=True)
    weights = np.where(samples > 0, areas[:, None], 0)
    weights = weights / weights.sum()
    fractions = matrix / np.maximum(samples, 1)
    spreads = fractions * (1 - fractions) / (samples - 1)  # the variance of each fraction
    variances = np.where(samples > 0, weights**2 * spreads, 0)

    accuracy, shares = accuracy_of(weights * fractions), (weights * fractions).sum(0)
    own, producers = np.diagonal(variances), accuracy.producers
    others = np.where(np.eye(len(matrix), len(own)), 0, variances).sum(0)
    margins = Margins(
        Z_95 * np.sqrt(own.sum()),
        Z_95 * np.sqrt(np.where(np.isnan(accuracy.users), np.nan, np.diagonal(spreads))),
        Z_95 * np.sqrt((1 - producers) ** 2 * own + producers**2 * others) / shares,
        Z_95 * np.sqrt(own + others),
    )
    return Estimates(accuracy, shares, margins)
