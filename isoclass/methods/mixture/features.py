"""The features in which a mixture measures distances.

They are the bands, whitened within the classes, and turned so that those that part the classes most come first.
"""

import numpy as np

from isoclass.records import record

MOST_FEATURES = 32
FLAT = 1e-9  # A band that varies by less than this share of its mean does not count.
RIDGE = 0.05  # of the mean variance within classes
LEAST_VARIANCE = 1e-6  # within classes, in units of a band's whole variance
DOUBT = 0.1  # the variance added within classes of one pixel each, whose spread is unknown
SEPARATION_WEIGHT = 3  # of the spread between the class means, beside that of the pixels, in ordering the features
SHARPNESS = 0.15  # |z|^2 of a typical pixel
WIDEST = 8.0  # the variance of a feature, over that within classes, beyond which responses grow no broader
NARROWEST = 1e-9  # keeps an image of one value from dividing by 0


@record
class Features:
    """A linear map from pixels to features: z = projection @ (pixel - middle)."""

    middle: np.ndarray
    projection: np.ndarray  # (features, bands)
    variances_within: np.ndarray  # each feature's variance within the classes

    def of(self, pixels: np.ndarray) -> np.ndarray:
        """Return the (n, features) values of pixels that are given as (n, bands)."""
        return (pixels - self.middle) @ self.projection.T


def find_features(pixels: np.ndarray, members: np.ndarray, sizes: np.ndarray) -> Features:
    """Return the map from pixels to features: standardize, whiten within classes, rotate, and scale.

    `pixels` are (n, bands). `members` gives the index of the class of each, and `sizes` the pixels of each class.
    """
    pixel_count, band_count = pixels.shape
    middle = pixels.mean(axis=0)
    scales = standardizing_scales(pixels)
    standard = (pixels - middle) * scales

    is_member = np.eye(len(sizes))[members]
    class_means = is_member.T @ standard / np.maximum(sizes, 1)[:, None]
    residuals = standard - class_means[members]
    pooled = residuals.T @ residuals / pixel_count

    # The fewer pixels there are beyond one for each class, the less their spread can be trusted.
    degrees_of_freedom = pixel_count - np.count_nonzero(sizes)
    doubt = DOUBT / (1 + degrees_of_freedom) ** 2
    identity = np.eye(band_count)
    ridge = RIDGE * np.trace(pooled) / band_count + doubt + LEAST_VARIANCE
    whitening = np.linalg.inv(np.linalg.cholesky(pooled + ridge * identity))

    total = whitening @ (standard.T @ standard / pixel_count) @ whitening.T
    axes = _separating_axes(total, class_means[sizes > 0], whitening)
    variance_along_axes = np.trace(axes @ total @ axes.T)
    variance = np.clip(variance_along_axes, NARROWEST, WIDEST * len(axes))
    projection = axes @ whitening * np.sqrt(SHARPNESS / variance)

    within = pooled + (doubt + LEAST_VARIANCE) * identity
    variances_within = np.diag(projection @ within @ projection.T)
    return Features(middle, projection * scales, variances_within)


def standardizing_scales(pixels: np.ndarray) -> np.ndarray:
    """Return the factors that give each band of (n, bands) a deviation of 1, with 0 for a band that is flat."""
    deviations = pixels.std(axis=0)
    varies = deviations > FLAT * np.abs(pixels.mean(axis=0))
    return np.divide(1, deviations, out=np.zeros(len(deviations)), where=varies)


def _separating_axes(total: np.ndarray, class_means: np.ndarray, whitening: np.ndarray) -> np.ndarray:
    """Return the axes, as rows, along which the whitened pixels and the class means spread most, the widest first."""
    offsets = (class_means - class_means.mean(axis=0)) @ whitening.T
    between = SEPARATION_WEIGHT * offsets.T @ offsets / len(offsets)
    _, columns = np.linalg.eigh(total + between)
    widest_first = columns.T[::-1]
    return widest_first[:MOST_FEATURES]
