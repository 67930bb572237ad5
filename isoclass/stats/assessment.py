"""What the assessment of a map finds. What cannot be known is NaN."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from isoclass.legend.labels import Label
from isoclass.stats.estimates import Accuracy


@dataclass(frozen=True)
class Heading:
    """A row of the matrix, and the column of the same class."""

    code: Label | None  # None for a reference class that has no place among the map's numbers
    name: str
    ids: tuple[int, ...]  # on the map: none, or all that share the name
    counts: np.ndarray  # of the class's reference pixels, by the map's ids
    labels: tuple[Label, ...] = ()  # by which the reference calls it

    @property
    def title(self) -> str:
        """The code and the name, or only the name where the code adds nothing."""
        if self.code is None or self.name == str(self.code):
            return self.name
        return f"{self.code} {self.name}".strip()


@dataclass(frozen=True)
class SiteCounts:
    """What became of the features of a reference. Each one is counted once."""

    used: int
    empty: int
    unsure: int  # points of a sample that have no class, since the labeller could not tell it
    unchecked: int  # still at -1
    outside: int  # off the map, or with no geometry
    no_pixel: int  # polygons that hold no pixel's centre, or only those of other polygons
    nodata: int
    deleted: int  # drawn by `sample`, and no longer in the file


@dataclass(frozen=True)
class AreaEstimates:
    """Area-adjusted figures for the frame: the part of the map that was sampled. The arrays go by class."""

    frame_hectares: float
    frame_share: float  # of the map
    overall: float
    producers: np.ndarray
    shares: np.ndarray
    mapped_hectares: np.ndarray
    overall_margin: float
    users_margins: np.ndarray
    producers_margins: np.ndarray
    shares_margins: np.ndarray
    hectares_margins: np.ndarray

    def without_margins(self) -> "AreaEstimates":
        """Return the same estimates with every margin unknown."""
        unknown = np.full(len(self.shares), np.nan)
        return replace(
            self,
            overall_margin=np.nan,
            users_margins=unknown,
            producers_margins=unknown,
            shares_margins=unknown,
            hectares_margins=unknown,
        )


@dataclass(frozen=True)
class Assessment:
    """The result of comparing a map with its reference."""

    headings: Sequence[Heading]
    matrix: np.ndarray  # The map is in rows, with a last one for its unclassified pixels.
    accuracy: Accuracy
    estimates: AreaEstimates
    has_own_strata: bool  # The sample came with the strata that it was drawn from.
    on_nodata: int  # reference samples where the map has no data
    contested: int  # pixels in sites of two classes
    sites: SiteCounts | None  # None for a label raster
    area_method: str
