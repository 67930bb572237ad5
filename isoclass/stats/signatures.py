"""Class statistics: what training and clustering produce, and everything else consumes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from isoclass.errors import UsageError
from isoclass.stats.legend import MapClass, choose_class
from isoclass.stats.moments import Moments

BandName = str | None  # None where the image gave the band no name


@dataclass(frozen=True)
class Signature:
    map_class: MapClass
    count: int  # the pixels behind the statistics
    mean: np.ndarray
    covariance: np.ndarray
    minimum: np.ndarray | None = None
    maximum: np.ndarray | None = None
    population: int | None = None  # a cluster's pixels in the whole image

    @classmethod
    def of(cls, map_class: MapClass, moments: Moments) -> "Signature":
        return cls(map_class, moments.count, moments.mean, moments.covariance, moments.minimum, moments.maximum)

    @property
    def weight(self) -> int:
        return self.count if self.population is None else self.population


@dataclass(frozen=True)
class Signatures:
    bands: tuple[BandName, ...]
    members: tuple[Signature, ...]  # in order of class number
    weights: np.ndarray | None = None  # multiply the bands before distances are taken

    def __len__(self) -> int:
        return len(self.members)

    @property
    def classes(self) -> list[MapClass]:
        return [member.map_class for member in self.members]

    @property
    def ids(self) -> np.ndarray:
        return np.array([member.map_class.id for member in self.members])

    @property
    def counts(self) -> np.ndarray:
        return np.array([member.count for member in self.members], np.float64)

    @property
    def means(self) -> np.ndarray:
        return np.array([member.mean for member in self.members])

    @property
    def covariances(self) -> np.ndarray:
        return np.array([member.covariance for member in self.members])

    @property
    def deviations(self) -> np.ndarray:
        """(classes, bands)."""
        return np.sqrt(np.diagonal(self.covariances, axis1=1, axis2=2))

    @property
    def scales(self) -> np.ndarray:
        return np.ones(len(self.bands)) if self.weights is None else self.weights

    def with_members(self, members: Sequence[Signature]) -> "Signatures":
        return replace(self, members=tuple(sorted(members, key=lambda member: member.map_class.id)))

    def without(self, typed: Sequence[str], source: str) -> "Signatures":
        """Leave out the classes that a user named."""
        gone = {choose_class(self.classes, each, source) for each in typed}
        if len(gone) == len(self):
            raise UsageError(f"--exclude leaves no class of {source}; keep at least one")
        return self.with_members([member for member in self.members if member.map_class not in gone])

    def with_bands(self, chosen: Sequence[int]) -> "Signatures":
        """Keep or reorder bands, counted from 0."""

        def pick(values: np.ndarray | None) -> np.ndarray | None:
            return None if values is None else values[list(chosen)]

        members = tuple(
            replace(
                member,
                mean=member.mean[list(chosen)],
                covariance=member.covariance[np.ix_(chosen, chosen)],
                minimum=pick(member.minimum),
                maximum=pick(member.maximum),
            )
            for member in self.members
        )
        return Signatures(tuple(self.bands[band] for band in chosen), members, pick(self.weights))


def band_titles(names: Sequence[BandName]) -> list[str]:
    return [name or f"band{position}" for position, name in enumerate(names, 1)]
