"""How well pairs of Gaussian classes can be told apart."""

import numpy as np

from isoclass.stats.covariance import condition, is_invertible
from isoclass.stats.signatures import Signatures

POOR, GOOD = 1.0, 1.9  # Jeffries-Matusita
PAIR_VALUES = 1 << 17  # the stack of matrices handled at once stays in the processor's cache
SATURATED = 38.0  # from this Bhattacharyya distance on, Jeffries-Matusita rounds to 2
SKETCH_SIZES = (4, 16, 48, 96)
SKETCH_NOISE = 1e-9
BATCH = 256  # pairs measured between two prunings


def gaussians(signatures: Signatures) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The bands in use and invertible covariances over them, with remarks on any change that these needed."""
    bands = len(signatures.bands)
    if all(member.count > bands and is_invertible(member.covariance) for member in signatures.members):
        return np.arange(bands), signatures.covariances, []
    conditioned = condition(signatures)
    return conditioned.bands, conditioned.covariances, conditioned.remarks


class Classes:
    """Gaussian classes. Pairs of them are given as two arrays of positions."""

    def __init__(self, means: np.ndarray, covariances: np.ndarray) -> None:
        self.means, self.covariances = means, covariances
        self._log_dets = _log_dets(np.linalg.cholesky(covariances))

    def bhattacharyya(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """B = d'C^-1 d / 8 + ln(det C / sqrt(det Ci det Cj)) / 2, with C the average covariance."""
        bands = self.means.shape[1]
        distances, step = np.empty(len(first)), max(1, PAIR_VALUES // bands**2)
        # With d as a last row, one Cholesky factor gives both det C and the whitened d.
        bordered = np.zeros((min(step, len(first)), bands + 1, bands + 1))
        bordered[:, -1, -1] = np.finfo(np.float64).max
        for start in range(0, len(first), step):
            i, j = first[start : start + step], second[start : start + step]
            stack = bordered[: len(i)]
            np.add(self.covariances[i], self.covariances[j], out=stack[:, :-1, :-1])
            stack[:, -1, :-1] = stack[:, :-1, -1] = self.means[i] - self.means[j]
            roots = np.linalg.cholesky(stack)
            shapes = _log_dets(roots[:, :-1, :-1]) - bands * np.log(2)
            shapes -= (self._log_dets[i] + self._log_dets[j]) / 2
            distances[start : start + step] = (roots[:, -1, :-1] ** 2).sum(1) / 4 + shapes / 2
        return np.maximum(distances, 0)

    def divergence(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """D = tr(Ci^-1 Cj + Cj^-1 Ci - 2I) / 2 + d'(Ci^-1 + Cj^-1)d / 2."""
        count, bands = self.means.shape
        inverses = np.linalg.inv(self.covariances)
        one_way = inverses.reshape(count, -1) @ self.covariances.reshape(count, -1).T - bands
        for index, inverse in enumerate(inverses):
            shifts = self.means - self.means[index]
            one_way[index] += (shifts @ inverse * shifts).sum(1)
        return np.maximum(one_way[first, second] + one_way[second, first], 0) / 2

    def sketches(self) -> list["Classes"]:
        """The classes along ever more of the axes that best part their means.

        Neither dropping axes nor adding noise can raise a Bhattacharyya distance, so each gives lower bounds.
        """
        sizes = [size for size in SKETCH_SIZES if 2 * size <= self.means.shape[1]]
        if not sizes or len(self.means) < 12:
            return []
        whiten = np.linalg.inv(np.linalg.cholesky(self.covariances.mean(0)))
        centred = self.means - self.means.mean(0)
        axes = np.linalg.svd(centred @ whiten.T)[2][: sizes[-1]] @ whiten
        means, covariances = centred @ axes.T, axes @ self.covariances @ axes.T
        covariances += SKETCH_NOISE * np.abs(covariances).max() * np.eye(len(axes))
        return [Classes(means[:, :size], covariances[:, :size, :size].copy()) for size in sizes]


def _log_dets(roots: np.ndarray) -> np.ndarray:
    return 2 * np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(1)


def jeffries_matusita(bhattacharyya: np.ndarray) -> np.ndarray:
    return -2 * np.expm1(-bhattacharyya)


def transformed_divergence(divergence: np.ndarray) -> np.ndarray:
    return -2 * np.expm1(-divergence / 8)


def from_most_similar(signatures: Signatures) -> list[float | None]:
    """Each class's Jeffries-Matusita separability from its most similar class."""
    if len(signatures) < 2:
        return [None] * len(signatures)
    bands, covariances, _ = gaussians(signatures)
    return jeffries_matusita(_least_distances(Classes(signatures.means[:, bands], covariances))).tolist()


def _least_distances(classes: Classes) -> np.ndarray:
    """Only a pair whose lower bound could still be the least for one of its classes is measured in full."""
    count = len(classes.means)
    first, second = np.triu_indices(count, 1)
    least, bounds = np.full(count, SATURATED), np.zeros(len(first))

    def measure(pairs: np.ndarray) -> None:
        distances = classes.bhattacharyya(first[pairs], second[pairs])
        np.minimum.at(least, np.r_[first[pairs], second[pairs]], np.r_[distances, distances])
        bounds[pairs] = np.inf

    def promising(pairs: np.ndarray) -> np.ndarray:
        return pairs[bounds[pairs] < np.maximum(least[first[pairs]], least[second[pairs]])]

    pairs = np.arange(len(first))
    for sketch in classes.sketches():
        bounds[pairs] = sketch.bhattacharyya(first[pairs], second[pairs])
        pairs = promising(pairs[np.argsort(bounds[pairs], kind="stable")])
        # Each class's likeliest neighbour sets the mark for the rest.
        places = np.unique(np.column_stack([first[pairs], second[pairs]]), return_index=True)[1]
        measure(pairs[np.unique(places // 2)])
        pairs = promising(pairs)
    for start in range(0, len(pairs), BATCH):
        measure(promising(pairs[start : start + BATCH]))
    return least
