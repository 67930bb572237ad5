"""The recipe by which a mixture measures texture."""

from dataclasses import replace

import numpy as np

from isoclass.imagery.source import Source
from isoclass.kernels.texture import REACH, measure, measure_count
from isoclass.methods.mixture.features import LEAST_VARIANCE, RIDGE, standardizing_scales
from isoclass.records import record
from isoclass.sites.site_sample import SiteSample
from isoclass.sites.surroundings import Canvas, around

MOST_COMPONENTS = 8
WORKING_VALUES = 64  # for each pixel: its sums after each round, and its measures


@record
class Recipe:
    """The components whose means and spreads are measured around each pixel: projection @ (pixel - middle)."""

    middle: np.ndarray
    projection: np.ndarray  # (components, bands)

    def measure(self, pixels: np.ndarray, valid: np.ndarray, stride: int = 1) -> np.ndarray:
        """Return the measures of pixels that are given as (bands, rows, columns), without a rim of REACH pixels."""
        return measure(pixels, valid, self.middle, self.projection, stride)

    def measure_canvas(self, canvas: Canvas) -> Canvas:
        """Return a canvas that has the measures for its bands, and whose reach is REACH less."""
        measures = self.measure(canvas.pixels, canvas.valid, canvas.stride)
        return replace(canvas.with_reach(canvas.reach - REACH), pixels=measures)

    def measure_sample(self, source: Source, sample: SiteSample) -> SiteSample:
        """Return the sample with the measures in place of its pixels."""
        measures = np.empty((len(sample.positions), measure_count(len(self.projection))))
        batches = around(source, sample.positions, REACH, self._measure_chosen, "Measuring texture", WORKING_VALUES)
        for batch, values in batches:
            measures[batch] = values
        return replace(sample, pixels=measures)

    def _measure_chosen(self, batch: np.ndarray, canvas: Canvas) -> np.ndarray:
        return canvas.chosen(self.measure(canvas.pixels, canvas.valid, canvas.stride))


def find_recipe(sample: SiteSample) -> Recipe:
    """Return the components that vary most over the sample, for how much they vary between neighbours.

    This is the minimum noise fraction (Green and others). It takes no notice of the classes, so that all the folds of
    a validation can share it.
    """
    pixel_count, band_count = sample.pixels.shape
    middle = sample.pixels.mean(axis=0)
    scales = standardizing_scales(sample.pixels)
    standard = (sample.pixels - middle) * scales
    differences = (sample.pixels - sample.neighbours) * scales

    noise = differences.T @ differences / pixel_count
    ridge = RIDGE * np.trace(noise) / band_count + LEAST_VARIANCE
    whitening = np.linalg.inv(np.linalg.cholesky(noise + ridge * np.eye(band_count)))
    total = whitening @ (standard.T @ standard / pixel_count) @ whitening.T
    _, columns = np.linalg.eigh(total)
    widest_first = columns.T[::-1]
    return Recipe(middle, widest_first[:MOST_COMPONENTS] @ whitening * scales)
