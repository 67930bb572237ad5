"""Accuracy on sites, and how uncertain it is.

The pixels of a site tend to be right or wrong together, so the sites are the units whose number sets the uncertainty.
Variances come from the jackknife, which leaves out each site in turn.
"""

import math

import numpy as np

from isoclass.records import record
from isoclass.stats.estimates import TINY, Z_95


@record
class SiteTally:
    """How the pixels of each site were labelled."""

    pixels: np.ndarray  # (sites, classes + 1), by the class that they were given, with the unclassified last
    members: np.ndarray  # the true class of each site

    def take(self, is_kept: np.ndarray) -> "SiteTally":
        """Return the tally of some of the sites."""
        return SiteTally(self.pixels[is_kept], self.members[is_kept])

    def matrix(self) -> np.ndarray:
        """Return the confusion matrix, whose rows are the given classes and whose columns are the true ones."""
        return self.pixels.T @ self._is_member()

    def effective_sites(self) -> float:
        """Return how many sites of one size would tell as much as these (after Kish), and at least one."""
        sizes = self.pixels.sum(axis=1)
        if not sizes.any():
            return 1.0
        return float(sizes.sum() ** 2 / (sizes**2).sum())

    def merit(self) -> float:
        """Return the overall accuracy plus the mean F1 score."""
        right, mapped, true = self._counts()
        return float(_merit(right.sum(axis=0), mapped.sum(axis=0), true.sum(axis=0)))

    def merits_without_each(self) -> np.ndarray:
        """Return the merit that is left without each of the sites."""
        right, mapped, true = self._counts()
        return _merit(_sums_without_each(right), _sums_without_each(mapped), _sums_without_each(true))

    def accuracies_without_each(self) -> np.ndarray:
        """Return the overall accuracy that is left without each of the sites."""
        right, _, true = self._counts()
        right_left = _sums_without_each(right.sum(axis=1))
        all_left = _sums_without_each(true.sum(axis=1))
        return right_left / np.maximum(all_left, TINY)

    def interval(self) -> tuple[float, float]:
        """Return a 95% interval for the overall accuracy.

        It is Wilson's, for as many independent pixels as would give the sites' variance (after Korn and Graubard).
        It is wider where a few large sites hold most of the pixels, since that variance is then itself uncertain.
        """
        accuracy = min(np.trace(self.matrix()) / self.pixels.sum(), 1)
        site_count = len(self.members)
        # One site more, that went the other way, would move the accuracy by about this. It keeps the interval open
        # where a few sites happen to agree.
        one_site = 1 / (site_count + 1)
        variance = standard_error(self.accuracies_without_each()) ** 2 + (one_site / 2) ** 2
        moderated = (1 - one_site) * accuracy + one_site / 2
        effective_count = moderated * (1 - moderated) / variance
        return _wilson_interval(accuracy, effective_count, _student_95(self.effective_sites()))

    def _is_member(self) -> np.ndarray:
        class_count = self.pixels.shape[1] - 1
        return self.members[:, None] == np.arange(class_count)

    def _counts(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the right, the mapped and the true pixels of each class in each site."""
        is_member = self._is_member()
        mapped = self.pixels[:, :-1]
        sizes = self.pixels.sum(axis=1, keepdims=True)
        return np.where(is_member, mapped, 0), mapped, np.where(is_member, sizes, 0)


def standard_error(without_each: np.ndarray) -> float:
    """Return the jackknife's standard error of a figure, from its values without each of the sites."""
    return math.sqrt((len(without_each) - 1) * without_each.var())


def _sums_without_each(by_site: np.ndarray) -> np.ndarray:
    """Return for each site the sum over all the others. The sites are on the first axis."""
    return by_site.sum(axis=0) - by_site


def _merit(right: np.ndarray, mapped: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Return the overall accuracy plus the mean F1 score, from counts that have the classes on their last axis."""
    overall = right.sum(axis=-1) / np.maximum(true.sum(axis=-1), TINY)
    f1 = 2 * right / np.maximum(mapped + true, TINY)
    return overall + f1.mean(axis=-1)


def _student_95(degrees_of_freedom: float) -> float:
    """Return the 97.5th percentile of Student's t, by the first terms of its expansion about the normal one."""
    first = (Z_95**3 + Z_95) / 4
    second = (5 * Z_95**5 + 16 * Z_95**3 + 3 * Z_95) / 96
    return Z_95 + first / degrees_of_freedom + second / degrees_of_freedom**2


def _wilson_interval(share: float, count: float, deviations: float) -> tuple[float, float]:
    """Return Wilson's interval for a share of `count` independent trials, which reaches so many `deviations`."""
    pull = deviations**2 / count
    middle = (share + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(float(middle - margin), 0.0), min(float(middle + margin), 1.0)
