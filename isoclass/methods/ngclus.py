"""Narendra and Goldberg's clustering: each hill of the histogram is a class, bounded by its valleys."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from isoclass.errors import MethodError
from isoclass.io.request import Amount
from isoclass.kernels.adjacency import TooManyNeighbours
from isoclass.kernels.counts import count_labels
from isoclass.kernels.decide import Discriminant, decide
from isoclass.kernels.hills import find_hills, join_hills
from isoclass.kernels.histogram import Histogram
from isoclass.methods.shared.byte_histogram import SPARE_BYTES, byte_pixels, histogram_that_fits
from isoclass.methods.shared.clusters import Clustering, dark_to_bright, pixels_in
from isoclass.methods.shared.model import Model
from isoclass.methods.shared.own_rule import fit_by_rule, members_by_rule
from isoclass.methods.shared.points import Points
from isoclass.reports.report import Column, Table
from isoclass.runtime import journal
from isoclass.scene.scene import Scene
from isoclass.stats.rules import CellRule

WIDTHS = (48, 32, 24, 16, 12, 8, 6, 4, 3, 2)
TRIAL_PIXELS = 250_000
PIXELS_PER_CELL = 4  # in a sparser histogram, counts no longer measure density
FEW_CELLS = 256
DEEP = 0.4  # the highest pass, as a share of the lower peak
NOISE = 3  # deviations of the difference between two counts
DOMINANT = 0.6  # of the pixels
LANDMARKS = 2048
WIDEST_TOOTH_GAP, LEVELS_PER_CELL = 8, 3
FEWER_BANDS = "use fewer bands (--bands, or isoclass pca and then scale)"


@dataclass(frozen=True)
class Parameters(Clustering):
    nlevbin: tuple[int, int, int] | None
    min_size: Amount
    classes: int


class Landscape:
    """The clusters of one histogram, before the class count limits them."""

    def __init__(self, histogram: Histogram, width: int, parameters: Parameters) -> None:
        self.histogram, self.width = histogram, width
        self.least = pixels_in(parameters.min_size, int(histogram.counts.sum()))
        self.hills = hills = find_hills(histogram.coordinates, histogram.counts)
        passes = join_hills(hills, np.zeros(len(hills.peaks), bool), 0).passes
        # How far each peak stands over the pass to a higher one. That of a plateau's second peak is 0.
        self.prominence = (hills.peaks - passes) / np.sqrt(hills.peaks + passes)
        is_distinct = self.prominence > 0
        if parameters.nlevbin is None:
            # Noise and the grid break a ridge into many hills, so only deep valleys count. But a scene's land
            # is often one massif, which would make a useless map whole.
            is_deep = (passes <= DEEP * hills.peaks) & (self.prominence > NOISE) | (passes == 0)
            massifs = join_hills(hills, is_deep, self.least).leaders
            is_distinct &= is_deep | (np.bincount(massifs, hills.sizes) > DOMINANT * hills.sizes.sum())[massifs]
        self.leaders = join_hills(hills, is_distinct, self.least).leaders
        self.clusters = np.flatnonzero(np.bincount(self.leaders, hills.sizes) >= self.least)

    def __str__(self) -> str:
        return f"{len(self.clusters)} clusters at width {self.width}"

    @property
    def summary(self) -> list[int]:
        return [self.width, len(self.histogram), len(self.hills.peaks), len(self.clusters)]

    def classes_of_cells(self, most: int, scales: np.ndarray) -> np.ndarray:
        """From 0. The most prominent clusters stay, and the others join them across their highest passes."""
        kept = self.clusters[np.argsort(-self.prominence[self.clusters], kind="stable")[:most]]
        classes = np.full(len(self.leaders), -1)
        classes[kept] = np.arange(len(kept))
        hills = self.hills._replace(borders=self.hills.borders.copy())
        hills.borders[:, :2] = self.leaders[hills.borders[:, :2]]
        groups = join_hills(hills, classes >= 0, 0).leaders[self.leaders][hills.of_cell]
        return self._with_islands_joined(classes[groups], groups, scales)

    def middles(self, groups: np.ndarray) -> np.ndarray:
        """The mean of each group of cells, taking pixels to lie in the middle of their cells."""
        counts = self.histogram.counts
        sums = np.stack([np.bincount(groups, counts * band) for band in self.histogram.coordinates.T], axis=1)
        return self._grey_levels(sums / np.bincount(groups, counts)[:, None])

    def _grey_levels(self, coordinates: np.ndarray) -> np.ndarray:
        return (coordinates + 0.5) * self.width - 0.5

    def _with_islands_joined(self, classes: np.ndarray, groups: np.ndarray, scales: np.ndarray) -> np.ndarray:
        """Cells that touch no class take that of the nearest cell, since the nearest mean ignores shape."""
        settled, strays = np.flatnonzero(classes >= 0), np.flatnonzero(classes < 0)
        if len(strays):
            landmarks = settled[:: -(-len(settled) // LANDMARKS)]
            places = self._grey_levels(self.histogram.coordinates[landmarks])
            groups = np.unique(groups, return_inverse=True)[1]
            islands, members = np.unique(groups[strays], return_inverse=True)
            means = np.ascontiguousarray(self.middles(groups)[islands].T)
            discriminant = Discriminant(classes[landmarks], places * scales, scales)
            classes[strays] = decide(discriminant, means, np.ones(len(islands), bool)).labels[members]
        return classes


def fit(scene: Scene, parameters: Parameters, given: None) -> Model:
    points = Points(scene, standardize=parameters.standardize)
    try:
        attempts = _attempts(scene, parameters.nlevbin or (_derived_width(points),) * 3, parameters)
    except TooManyNeighbours:
        raise MethodError(f"the cells of {scene.name} have too many neighbours to search; {FEWER_BANDS}") from None
    last = attempts[-1]
    if not len(last.clusters):
        raise MethodError(
            f"no cluster of {scene.name} has {last.least} pixels at width {last.width}; "
            f"lower --min-size, widen the cells with NLEVBIN, or {FEWER_BANDS}"
        )
    histogram, classes = last.histogram, last.classes_of_cells(parameters.classes, points.scales)
    centres, cells = last.middles(classes), histogram.labelled(classes + 1)
    for index, moments in members_by_rule(points, CellRule(cells)).items():
        centres[index] = moments.mean
    order = dark_to_bright(centres)
    peaks = np.zeros(len(centres))
    np.maximum.at(peaks, classes, histogram.counts)
    if len(centres) == 1 < parameters.classes and len(histogram) > 1:
        journal.warn(f"the histogram has one hill at width {last.width}, so there is one class; hindu can divide it")
    return fit_by_rule(
        points,
        centres[order],
        CellRule(cells._replace(labels=(np.argsort(order) + 1).astype(np.uint8)[cells.labels - 1])),
        "cell",
        parameters,
        f"{len(histogram)} cells of width {last.width} climb to {len(last.hills.peaks)} peaks. "
        f"Small and indistinct hills joined their neighbours, which leaves {len(centres)} classes.",
        derived={"nlevbin": parameters.nlevbin or last.width, "width": last.width, "min_size": last.least},
        history=Table(
            [Column(title, "d") for title in ("width", "cells", "peaks", "clusters")],
            [each.summary for each in attempts],
        ),
        densities=(peaks[order] / histogram.counts.mean()).tolist(),
    )


def _attempts(scene: Scene, widths: tuple[int, int, int], parameters: Parameters) -> list[Landscape]:
    initial, narrowest, widest = widths

    def at(width: int) -> Landscape:
        return Landscape(*histogram_that_fits(scene, width, widest, with_sums=False, spare=SPARE_BYTES), parameters)

    first = at(initial)
    found = len(first.clusters)
    retry = widest if not 0 < found <= parameters.classes else narrowest if found == 1 < parameters.classes else initial
    if retry == initial or first.width != initial:
        return [first]
    journal.note(f"{first}; retrying at width {retry}")
    return [first, at(retry)]


def _derived_width(points: Points) -> int:
    """The narrowest at which the sample's cells are well filled."""
    trial = points.subset(TRIAL_PIXELS).pixels
    valid = np.ones(trial.shape[1], bool)
    pixels = byte_pixels(points.scene, trial, valid)

    def is_sparse(width: int) -> bool:
        most = max(len(valid) // PIXELS_PER_CELL, FEW_CELLS)
        histogram = Histogram(Histogram.multipliers_for(width, len(pixels)), with_sums=False, expected_cells=most)
        histogram.add_pixels(pixels, valid)
        return len(histogram) > most

    narrowest = max(map(_narrowest_width, pixels))
    widths = [width for width in WIDTHS if width >= narrowest]
    well_filled = bisect_left(widths, True, key=is_sparse)
    if not well_filled:
        raise MethodError(
            f"{len(pixels)} bands spread the pixels of {points.scene.name} too thinly for a histogram; {FEWER_BANDS}"
        )
    return widths[well_filled - 1]


def _narrowest_width(band: np.ndarray) -> float:
    """A stretch leaves grey levels unused, and narrow cells would take the teeth of that comb for peaks."""
    counts = count_labels(band)
    shares = np.cumsum(counts) / len(band)
    gaps = np.diff(np.flatnonzero((counts > 0) & (shares > 0.05) & (shares < 0.95)))
    gaps = gaps[gaps <= WIDEST_TOOTH_GAP]
    return LEVELS_PER_CELL * gaps.mean() if len(gaps) >= 8 and gaps.mean() > 1.2 else 1
