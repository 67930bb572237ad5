"""Check that the statistics in a signature file are ones that pixels can have."""

from dataclasses import replace

import numpy as np

from isoclass.io.signatures.saved_json import check_weights, is_sane
from isoclass.legend.classes import MapClass
from isoclass.legend.labels import Label, folded
from isoclass.limits import MAX_CLASSES, MAX_MAGNITUDE
from isoclass.stats.covariance import is_invertible
from isoclass.stats.signatures import Signature, Signatures

MAX_COUNT = 10**15
FLOAT_NOISE = 1e-12
LEAST_DEVIATION = 1 / MAX_MAGNITUDE  # Less would overflow when a covariance is inverted.

# Other programs print few digits. These bound what that can do to a matrix of correlations.
ASYMMETRY = 1e-3
NEGATIVE_VARIANCE = 0.1


def checked_signatures(signatures: Signatures) -> Signatures:
    """Return the signatures with the effects of rounding mended, or raise a ValueError if they are impossible."""
    if not 1 <= len(signatures) <= MAX_CLASSES:
        raise ValueError(f"it needs 1 to {MAX_CLASSES} classes")
    identities = {identity(map_class) for map_class in signatures.classes}
    if len(set(signatures.ids)) < len(signatures) or len(identities) < len(signatures):
        raise ValueError("two classes have one number or label")
    check_weights(signatures.weights, len(signatures.bands))

    members = []
    for member in signatures.members:
        _check_numbers(member, len(signatures.bands))
        members.append(replace(member, covariance=_possible_covariance(member)))
    return signatures.with_members(members)


def identity(map_class: MapClass) -> Label:
    """Return what reference data call the class: its original label, or else its number."""
    return folded(map_class.original_label)


def _check_numbers(member: Signature, band_count: int) -> None:
    """Raise ValueError unless a class's mean, bounds, counts and covariance have the right shapes and ranges."""
    name = member.map_class
    for values in (member.mean, member.minimum, member.maximum):
        if values is not None and not is_sane(values, (band_count,)):
            raise ValueError(f"{name} needs {band_count} finite numbers for its mean, and for each bound")
    if not _has_sound_bounds(member):
        raise ValueError(f"{name} needs a minimum that is at most its maximum, or neither")
    if not (0 <= member.count < MAX_COUNT and 0 <= member.weight < MAX_COUNT):
        raise ValueError(f"{name} has an impossible count")
    is_finite_square = is_sane(member.covariance, (band_count, band_count), MAX_MAGNITUDE**2)
    if not is_finite_square or (np.diag(member.covariance) < 0).any():
        raise ValueError(f"{name} needs a {band_count} x {band_count} covariance, finite, with no negative variance")


def _has_sound_bounds(member: Signature) -> bool:
    if member.minimum is None or member.maximum is None:
        return member.minimum is None and member.maximum is None
    return bool((member.minimum <= member.maximum).all())


def _possible_covariance(member: Signature) -> np.ndarray:
    """Undo what rounding did to a covariance: make it symmetric, and raise any negative eigenvalue to 0.

    Raise ValueError if it is further from a true covariance than rounding can explain.
    """
    covariance = member.covariance
    deviations = np.sqrt(np.diag(covariance))
    largest_possible = np.outer(deviations, deviations)
    asymmetry = np.abs(covariance - covariance.T)
    if (asymmetry > ASYMMETRY * largest_possible).any():
        raise ValueError(f"the covariance of {member.map_class} is not symmetric")
    impossible = ValueError(f"no pixels can have the covariance of {member.map_class}: it exceeds its variances")
    largest_after_rounding = (1 + NEGATIVE_VARIANCE) * largest_possible + LEAST_DEVIATION**2
    if (np.abs(covariance) > largest_after_rounding).any():
        raise impossible

    varies = deviations > LEAST_DEVIATION
    both_vary = np.outer(varies, varies)
    covariance = np.where(both_vary, (covariance + covariance.T) / 2, 0)
    correlation = covariance / np.where(both_vary, largest_possible, 1)
    # Most covariances are sound, which this shows more quickly than their eigenvalues would.
    if is_invertible(correlation + 2 * FLOAT_NOISE * np.eye(len(deviations))):
        return covariance

    variances, axes = np.linalg.eigh(correlation)
    if variances.min() < -NEGATIVE_VARIANCE:
        raise impossible
    if variances.min() > -FLOAT_NOISE:
        return covariance
    root = axes * np.sqrt(np.maximum(variances, 0))
    return np.where(both_vary, root @ root.T * largest_possible, 0)
