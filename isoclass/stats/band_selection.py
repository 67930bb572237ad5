"""The subsets of bands that best tell classes apart, by the mean Jeffries-Matusita separability of all pairs."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from isoclass.errors import MethodError
from isoclass.runtime import journal
from isoclass.stats.covariance import DEPENDENT
from isoclass.stats.separability import gaussians
from isoclass.stats.signatures import Signatures

# Work is counted in values of a (pairs, bands) table, so that a result never depends on the machine.
WORK = 120_000_000
STEP_WORK = 4_000  # the fixed cost of a step
HELD_VALUES = 30_000_000
WIDEST_BEAM = 50


class Subset(NamedTuple):
    """The better of two sorts first."""

    overlap: float  # the mean of e^-B, which still ranks subsets when Jeffries-Matusita rounds to 2
    closeness: float  # minus the least B
    bands: tuple[int, ...]  # from 0
    weakest_pair: int  # in the order of np.triu_indices


@dataclass(frozen=True)
class Ranking:
    subsets: list[Subset]
    beam: int | None  # how many subsets each step kept; None if every subset was tried


@dataclass(frozen=True)
class _Chosen:
    """A Cholesky factorisation under way, with a row for each class and then for each pair's average covariance."""

    covariances: np.ndarray
    first: np.ndarray
    second: np.ndarray
    variances: np.ndarray  # (rows, bands): what the chosen bands leave unexplained
    shifts: np.ndarray  # (rows, bands): the same, of the difference of the means
    totals: np.ndarray  # (rows,): ln det C / 2 + d'C^-1 d / 8 over the chosen bands
    factors: tuple[np.ndarray, ...] = ()
    bands: tuple[int, ...] = ()

    @classmethod
    def none(cls, means: np.ndarray, covariances: np.ndarray) -> "_Chosen":
        first, second = (np.r_[: len(means), side] for side in np.triu_indices(len(means), 1))
        variances = np.diagonal(covariances, axis1=1, axis2=2)
        shifts = means[first] - means[second]
        return cls(covariances, first, second, (variances[first] + variances[second]) / 2, shifts, np.zeros(len(first)))

    def plus(self, band: int) -> "_Chosen":
        factor = (self.covariances[self.first, band] + self.covariances[self.second, band]) / 2
        for earlier in self.factors:
            factor -= earlier * earlier[:, band, None]
        root = np.sqrt(self.variances[:, band, None])
        factor /= root
        return _Chosen(
            self.covariances,
            self.first,
            self.second,
            self.variances - factor * factor,
            self.shifts - factor * (self.shifts[:, band, None] / root),
            self._totals_with(np.array([band]))[:, 0],
            (*self.factors, factor),
            (*self.bands, band),
        )

    def _totals_with(self, bands: np.ndarray) -> np.ndarray:
        variances = self.variances[:, bands]
        return self.totals[:, None] + np.log(variances) / 2 + self.shifts[:, bands] ** 2 / (8 * variances)

    def usable(self, start: int = 0) -> np.ndarray:
        """The bands from `start` on that keep every covariance invertible."""
        own = np.diagonal(self.covariances, axis1=1, axis2=2)
        is_usable = (self.variances[: len(own)] > DEPENDENT * own).all(0) & (self.variances > 0).all(0)
        return np.flatnonzero(is_usable[start:]) + start

    def best_with_one_more(self, start: int, most: int) -> list[Subset]:
        bands, count = self.usable(start), len(self.covariances)
        totals = self._totals_with(bands)
        distances = np.maximum(totals[count:] - (totals[self.first[count:]] + totals[self.second[count:]]) / 2, 0)
        overlaps, closeness = np.exp(-distances).mean(0), -distances.min(0)
        return [
            Subset(overlaps[at], closeness[at], tuple(sorted((*self.bands, int(bands[at])))), distances[:, at].argmin())
            for at in np.lexsort((closeness, overlaps))[:most]
        ]


def best_bands(signatures: Signatures, size: int, top: int) -> Ranking:
    """Try every subset where that is quick. Otherwise add a band at a time to the best few."""
    table = math.comb(len(signatures) + 1, 2) * len(signatures.bands)
    step = STEP_WORK + table * (1 + size // 16)
    is_exhaustive = math.comb(len(signatures.bands), size - 1) * step <= WORK
    held = table * (size + 6) * (3 if is_exhaustive else 1)
    beam = min(WIDEST_BEAM, WORK // (size * step), HELD_VALUES // held)
    if not beam:
        raise MethodError(
            f"the best {size} of {len(signatures.bands)} bands for {len(signatures)} classes would take too long to "
            "find; lower `best`, narrow the choice with `bands`, or merge or `exclude` classes"
        )
    bands, covariances = _covariances(signatures, size)
    root = _Chosen.none(signatures.means[:, bands], covariances)
    found = heapq.nsmallest(top, _every_subset(root, size, top) if is_exhaustive else _beam(root, size, beam, top))
    if not found:
        raise MethodError(f"in any {size} of these bands, one is constant or copies the others; lower `best`")
    subsets = [each._replace(bands=tuple(bands[list(each.bands)].tolist())) for each in found]
    return Ranking(subsets, None if is_exhaustive else beam)


def _covariances(signatures: Signatures, size: int) -> tuple[np.ndarray, np.ndarray]:
    """A class with too few pixels for all the bands may have plenty for a subset, and then needs no shrinking."""
    is_flat = np.diagonal(signatures.covariances, axis1=1, axis2=2) == 0
    is_useless = is_flat.all(0) & (np.ptp(signatures.means, axis=0) == 0)
    if signatures.counts.min() > size and not is_flat[:, ~is_useless].any():
        return np.arange(len(signatures.bands)), signatures.covariances
    bands, covariances, remarks = gaussians(signatures)
    for remark in remarks:
        journal.warn(remark)
    return bands, covariances


def _every_subset(chosen: _Chosen, size: int, top: int) -> Iterator[Subset]:
    start, missing = max(chosen.bands, default=-1) + 1, size - len(chosen.bands)
    if missing == 1:
        yield from chosen.best_with_one_more(start, top)
    else:
        for band in chosen.usable(start)[: 1 - missing].tolist():
            yield from _every_subset(chosen.plus(band), size, top)


def _beam(root: _Chosen, size: int, width: int, top: int) -> list[Subset]:
    def extended(beam: list[_Chosen], most: int) -> list[tuple[Subset, _Chosen]]:
        offers = chain(*([(each, chosen) for each in chosen.best_with_one_more(0, most)] for chosen in beam))
        distinct = {subset.bands: (subset, chosen) for subset, chosen in offers}
        return heapq.nsmallest(most, distinct.values(), key=lambda offer: offer[0])

    beam = [root]
    for _ in range(size - 1):
        beam = [chosen.plus(*set(subset.bands) - set(chosen.bands)) for subset, chosen in extended(beam, width)]
    return [subset for subset, _ in extended(beam, top)]
