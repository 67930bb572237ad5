"""Make a mixture take the training points that it would get wrong.

An analyst corrects a map by adding points where it is wrong. Their weight in the fit carries the lesson to similar
pixels. Where other sites outweigh a point, it still gets its way among the spectra that are nearer to it than any
training pixel of another class is. Larger sites get no such favour, so that a mislabelled polygon stays outvoted.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from isoclass.imagery.source import Source
from isoclass.kernels.context import choose
from isoclass.methods.mixture.fitted import Corrections, FittedMixture
from isoclass.methods.mixture.trial import working_values
from isoclass.sites.site_sample import SiteSample
from isoclass.sites.surroundings import Canvas, around

MOST_CORRECTIONS = 256  # Each costs time at every pixel.
LEAST_RADIUS = 1e-5  # Any less, and another class has the same spectrum to within rounding.


def corrected(source: Source, sample: SiteSample, mixture: FittedMixture) -> FittedMixture:
    """Return the mixture with a correction for each spot that it labels wrongly, as far as one can be made."""
    wrong = _wrong_spots(source, sample, mixture)
    features = (sample.pixels - mixture.subclasses.middle) @ mixture.subclasses.projection.T
    radii = np.empty(len(wrong))
    for place, index in enumerate(wrong):
        rivals = features[sample.members != sample.members[index]]
        radii[place] = np.linalg.norm(rivals - features[index], axis=1).min()

    widest_first = np.argsort(-radii, kind="stable")
    kept = widest_first[radii[widest_first] > LEAST_RADIUS][:MOST_CORRECTIONS]
    if not len(kept):
        return mixture
    ids = mixture.ids[sample.members[wrong[kept]]]
    return replace(mixture, corrections=Corrections(ids, features[wrong[kept]], radii[kept]))


def _wrong_spots(source: Source, sample: SiteSample, mixture: FittedMixture) -> np.ndarray:
    """Return the indexes of the sample pixels that lie in spots, and that the mixture gives to another class."""
    spots = np.flatnonzero(sample.is_spot)
    if not len(spots):
        return spots
    labels = np.empty(len(spots), np.intp)
    task = partial(_label_chosen, mixture)
    room = working_values(len(mixture.ids))
    for batch, batch_labels in around(source, sample.positions[spots], mixture.halo, task, "Checking the points", room):
        labels[batch] = batch_labels
    return spots[labels != mixture.ids[sample.members[spots]]]


def _label_chosen(mixture: FittedMixture, batch: np.ndarray, canvas: Canvas) -> np.ndarray:
    """Return the id of the class that the mixture gives to each chosen pixel of a canvas."""
    own = mixture.planes(canvas.pixels, canvas.valid, canvas.stride)
    labels, _ = choose(own, mixture.context, mixture.factors, mixture.ids, 0, layer_count=0, stride=canvas.stride)
    return canvas.chosen(labels[None])[:, 0]
