"""The rules that give a pixel to the class at the least distance: nearest centre, maximum likelihood and boxes."""

from dataclasses import replace

import numpy as np

from isoclass.blocks import Block, Labelled, Rule
from isoclass.errors import MethodError
from isoclass.kernels.chi_square import chi_square_quantile, chi_square_tail
from isoclass.kernels.decide import Discriminant, Metric, decide
from isoclass.kernels.posteriors import posteriors
from isoclass.records import record
from isoclass.runtime import journal
from isoclass.stats.covariance import Conditioned, condition, whitening
from isoclass.stats.signatures import Signatures

TIE_BREAK = 1e-12  # It outweighs rounding in Gaussian scores, so that ties go to the lowest class.


@record
class DiscriminantRule(Rule):
    """Labels by a discriminant, and has no layers."""

    discriminant: Discriminant

    def label(self, block: Block, with_layers: bool) -> Labelled:
        """Give each pixel the class with the lowest score."""
        decision = decide(self.discriminant, block.pixels, block.valid)
        if self.discriminant.boxes is None:
            return Labelled(decision.labels)
        return Labelled(decision.labels, tallies={"in_several_boxes": decision.in_several_boxes})


@record
class GaussianRule(Rule):
    """Labels by maximum likelihood. Its one layer is the chi-square tail probability of the winning distance."""

    discriminant: Discriminant
    degrees_of_freedom: int
    shrinkage: np.ndarray  # for each class, the share of the pooled covariance that was mixed into its own

    def label(self, block: Block, with_layers: bool) -> Labelled:
        """Give each pixel its most probable class."""
        decision = decide(self.discriminant, block.pixels, block.valid, with_distances=with_layers)
        if not with_layers:
            return Labelled(decision.labels)
        confidence = chi_square_tail(decision.distances, block.valid, self.degrees_of_freedom)
        return Labelled(decision.labels, confidence[None])

    def with_probabilities(self) -> Rule:
        """Return a rule whose layers are the posterior probabilities."""
        return PosteriorRule(self.discriminant)


@record
class PosteriorRule(DiscriminantRule):
    """Labels by a Gaussian discriminant. Its layers are the probabilities of the classes, given the priors."""

    def label(self, block: Block, with_layers: bool) -> Labelled:
        """Give each pixel its most probable class."""
        labelled = super().label(block, with_layers)
        if not with_layers:
            return labelled
        return replace(labelled, layers=posteriors(self.discriminant, block.pixels, block.valid))


def nearest_centre(signatures: Signatures, metric: str = "euclidean", limit: float | None = None) -> DiscriminantRule:
    """Return the rule of the nearest class mean. A pixel that is further than `limit` from all stays unclassified."""
    if limit is None:
        limit = np.inf
    if metric == "mahalanobis":
        return DiscriminantRule(_by_pooled_covariance(signatures, limit))
    if metric == "angle":
        return DiscriminantRule(_by_angle(signatures, limit))
    scales = signatures.scales
    centres = signatures.means * scales
    if metric == "cityblock":
        return DiscriminantRule(Discriminant(signatures.ids, centres, scales, Metric.CITYBLOCK, limit=limit))
    return DiscriminantRule(Discriminant(signatures.ids, centres, scales, limit=limit * limit))


def gaussian(
    signatures: Signatures, priors: np.ndarray | None = None, reject: float = 0.0, shrink: float | None = None
) -> GaussianRule:
    """Return the rule of maximum likelihood: the lowest d^2 + log det C - 2 log prior wins.

    Here C is a class's covariance, and d the Mahalanobis distance from its mean.
    """
    conditioned = _conditioned(signatures, shrink)
    band_count = len(signatures.bands)
    matrices, log_determinants = whitening(conditioned.covariances)
    matrices = _over_all_bands(matrices, conditioned.bands, band_count)
    centres = np.einsum("kij,kj->ki", matrices, signatures.means)

    # Only the differences between classes count, so the least log determinant is taken off.
    tie_breaks = TIE_BREAK * np.arange(len(signatures))
    penalties = log_determinants + (tie_breaks - log_determinants.min())
    if priors is not None:
        with np.errstate(divide="ignore"):  # A prior of 0 is an infinite penalty.
            penalties -= 2 * np.log(priors)

    degrees_of_freedom = len(conditioned.bands)
    limit = np.inf
    if reject:
        limit = chi_square_quantile(reject, degrees_of_freedom)
    scales = np.ones(band_count)
    discriminant = Discriminant(signatures.ids, centres, scales, Metric.GAUSSIAN, matrices, penalties, limit)
    return GaussianRule(discriminant, degrees_of_freedom, conditioned.shrinkage)


def boxes(signatures: Signatures, lows: np.ndarray, highs: np.ndarray, overlap: str) -> DiscriminantRule:
    """Return the rule by which a class competes only for the pixels in its box, ends included.

    `overlap` says what decides between the classes whose boxes hold a pixel.
    """
    if overlap == "maxlik":
        discriminant = gaussian(signatures).discriminant
    else:
        discriminant = nearest_centre(signatures).discriminant
    if overlap in ("first", "unclassified"):
        discriminant = replace(discriminant, metric=Metric.ORDER, sole_box=overlap == "unclassified")
    return DiscriminantRule(replace(discriminant, boxes=np.stack([lows, highs], axis=-1)))


def _by_pooled_covariance(signatures: Signatures, limit: float) -> Discriminant:
    """Return the discriminant of Mahalanobis distance under the one covariance that is pooled over all classes."""
    conditioned = _conditioned(signatures, shrink=1.0)
    band_count = len(signatures.bands)
    matrices, _ = whitening(conditioned.pooled[None])
    matrices = _over_all_bands(matrices, conditioned.bands, band_count)
    centres = signatures.means @ matrices[0].T
    return Discriminant(signatures.ids, centres, np.ones(band_count), Metric.POOLED, matrices, limit=limit * limit)


def _by_angle(signatures: Signatures, limit: float) -> Discriminant:
    """Return the discriminant of the spectral angle between a pixel and a class's mean.

    It measures the chord between their directions on the unit sphere, which grows with the angle.
    """
    gains, offsets = signatures.physical_conversion()  # An offset in the stored numbers would distort the angles.
    means = signatures.means * gains + offsets
    lengths = np.linalg.norm(means, axis=1, keepdims=True)
    if len(signatures.bands) < 2 or not lengths.all():
        raise MethodError("spectral angles need two bands or more, and no class mean at zero; choose another `metric`")
    chord = np.inf
    if limit < np.pi:
        chord = 2 * np.sin(limit / 2)
    return Discriminant(signatures.ids, means / lengths, gains, Metric.CHORD, limit=chord * chord, offsets=offsets)


def _conditioned(signatures: Signatures, shrink: float | None) -> Conditioned:
    """Make the covariances invertible, and warn of any change that this took."""
    conditioned = condition(signatures, shrink)
    for remark in conditioned.remarks:
        journal.warn(remark)
    return conditioned


def _over_all_bands(matrices: np.ndarray, used: np.ndarray, band_count: int) -> np.ndarray:
    """Widen matrices of the bands in use, with rows and columns of zeros for the bands that were set aside."""
    widened = np.zeros((len(matrices), band_count, band_count))
    widened[:, used[:, None], used] = matrices
    return widened
