"""Leave whole training sites out in turn. Folds of single pixels would flatter a rule, since neighbours are alike."""

import numpy as np

from isoclass.sites.site_sample import SiteSample
from isoclass.stats.draws import draws_at
from isoclass.stats.site_accuracy import SiteTally

NEVER_LEFT_OUT = -1

# A site with over this share of its class's sample, and over so many pixels, is left out in parts.
LARGE_SHARE = 0.8
LARGE_PIXELS = 1000


class Folds:
    """A division of the sample's sites into folds. Each part of a site that is left out in parts counts as a site."""

    def __init__(self, sample: SiteSample, image_width: int, fold_count: int) -> None:
        self.of_pixels = _assign_folds(sample, image_width, fold_count)
        self.numbers = sorted(set(self.of_pixels.tolist()) - {NEVER_LEFT_OUT})
        self._class_count = int(sample.members.max()) + 1
        self._is_judged = self.of_pixels != NEVER_LEFT_OUT

        judged = sample.take(self._is_judged)
        judged_folds = self.of_pixels[self._is_judged]
        parts = judged.sites * fold_count + judged_folds
        _, firsts, self._sites = np.unique(parts, return_index=True, return_inverse=True)
        self.of_sites = judged_folds[firsts]
        self._members = judged.members[firsts]
        self._weights = judged.weights

    def tally(self, labels: np.ndarray) -> SiteTally:
        """Count how the sites were labelled, from the index of each sample pixel's class.

        Each pixel counts for as many training pixels as it stands for. An index after the last class is unclassified.
        """
        site_count = len(self.of_sites)
        label_count = self._class_count + 1
        cells = self._sites * label_count + labels[self._is_judged]
        pixels = np.bincount(cells, self._weights, minlength=site_count * label_count)
        return SiteTally(pixels.reshape(site_count, label_count), self._members)


def _assign_folds(sample: SiteSample, image_width: int, fold_count: int) -> np.ndarray:
    """Return the fold of each sample pixel, or NEVER_LEFT_OUT if its class cannot be divided.

    A class's sites are dealt out from the largest down, each to the fold that so far has fewest pixels of the class.
    Sizes and places break all ties, so that the numbers of the sites and the classes do not matter.
    """
    folds = np.full(len(sample.sites), NEVER_LEFT_OUT)
    for member in range(sample.members.max() + 1):
        groups = _groups_to_leave_out(sample, member, image_width, fold_count)
        if len(groups) == 1:
            continue
        # These fractions of a pixel only break ties, so that the classes do not all begin with the same fold.
        first_fold = int(fold_count * _draw_of(sample, groups[0]))
        loads = np.roll(np.arange(fold_count) / fold_count, first_fold)
        for group in groups:
            fold = loads.argmin()
            folds[group] = fold
            loads[fold] += _size(sample, group)
    return folds


def _size(sample: SiteSample, group: np.ndarray) -> int:
    """Return the number of training pixels that some sample pixels stand for."""
    return round(sample.weights[group].sum())


def _draw_of(sample: SiteSample, group: np.ndarray) -> float:
    """Return a random number for a site, which stays the same when more or fewer of its pixels are sampled."""
    positions = sample.positions[group]
    first_drawn = positions[[draws_at(positions).argmin()]]
    return float(draws_at(first_drawn, series=1)[0])


def _groups_to_leave_out(sample: SiteSample, member: int, image_width: int, fold_count: int) -> list[np.ndarray]:
    """Divide the sample pixels of class `member` into groups, and return the indexes of each group.

    Each site is a group, and the largest comes first. If it is the only site, but for any spots, or if it dominates
    the class, it is cut into a group for each fold.
    """
    indexes = np.flatnonzero(sample.members == member)
    indexes = indexes[np.argsort(sample.sites[indexes], kind="stable")]
    site_starts = np.flatnonzero(np.diff(sample.sites[indexes])) + 1
    in_sites = np.split(indexes, site_starts)
    largest, *others = sorted(in_sites, key=lambda site: (-_size(sample, site), site[0]))

    is_alone = not others
    if others and not sample.is_spot[largest].any():
        is_alone = bool(sample.is_spot[others[0]].all())  # Then the smaller ones are spots too.
    dominates = len(largest) > LARGE_SHARE * len(indexes) and _size(sample, largest) > LARGE_PIXELS
    if not (is_alone or dominates):
        return [largest, *others]

    # Cut the site across its longer side.
    rows, columns = np.divmod(sample.positions[largest], image_width)
    along = rows
    if np.ptp(columns) > np.ptp(rows):
        along = columns
    in_order = largest[np.argsort(along, kind="stable")]
    return np.array_split(in_order, min(fold_count, len(largest))) + others
