"""A block of pixels, and the rules that label one. Every layer passes these around."""

from abc import ABC, abstractmethod
from dataclasses import field

import numpy as np

from isoclass.records import record


@record
class Sightings:
    """How often the scenes of a composite saw some of its pixels. Those of two parts can be added."""

    pixels: int
    never: int  # the pixels that no scene has clear
    once: int
    interpolated: int  # the periods, over all the other pixels, in which a pixel was not seen
    covered: np.ndarray  # for each scene, the pixels that it has, clear or not
    clear: np.ndarray

    @classmethod
    def none(cls, scene_count: int) -> "Sightings":
        """Return the sightings of no pixel."""
        return cls(0, 0, 0, 0, np.zeros(scene_count, np.int64), np.zeros(scene_count, np.int64))

    def __add__(self, other: "Sightings | None") -> "Sightings":
        if other is None:
            return self
        sums = {name: value + getattr(other, name) for name, value in vars(self).items()}
        return Sightings(**sums)


@record
class Block:
    """Some pixels of an image, and which of them are data."""

    pixels: np.ndarray  # (bands, n) in scan order, C-contiguous, in the stored type
    valid: np.ndarray
    tallies: dict[str, int] = field(default_factory=dict)  # the pixels that are masked, cloud or undeclared fill
    width: int = 0  # of its rows, when it is to be labelled
    hidden: np.ndarray | None = None  # the pixels that a mask or a cloud hides, if there is any mask
    # These are given for a whole window of a composite.
    counts: np.ndarray | None = None  # of each pixel's clear observations
    sightings: Sightings | None = None

    def valid_pixels(self) -> np.ndarray:
        """Return the pixels that are data, as (bands, n)."""
        if self.valid.all():
            return self.pixels
        return self.pixels.compress(self.valid, axis=1)


@record
class Labelled:
    """What a rule makes of a block."""

    labels: np.ndarray
    layers: np.ndarray | None = None  # float32 (layers, n) for the side output; NaN at nodata
    tallies: dict[str, int] = field(default_factory=dict)  # pixel counts that are worth a line in the report


class Rule(ABC):
    """Turns pixels into class numbers."""

    @property
    def halo(self) -> int:
        """How many more pixels a block needs on every side than are labelled."""
        return 0

    @property
    def working_bytes(self) -> int:
        """The memory that it needs for each pixel of a block, beyond what every rule needs."""
        return 0

    @abstractmethod
    def label(self, block: Block, with_layers: bool) -> Labelled:
        """Label a block. `with_layers` asks for the rule's side output too, such as confidence."""

    def with_probabilities(self) -> "Rule | None":
        """Return a rule whose layers are the probabilities of the classes, or None if this rule has none."""
        return None
