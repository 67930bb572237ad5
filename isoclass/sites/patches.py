"""What every kind of sites gives: the labelled pixels of each block."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from isoclass.io.raster.window import Window
from isoclass.kernels.counts import count_labels
from isoclass.legend.classes import MapClass, check_class_count
from isoclass.legend.labels import Label, as_label
from isoclass.records import record
from isoclass.runtime import journal
from isoclass.runtime.parallel import Resources

NO_SITE = 0  # the code of a pixel in no site, and of a feature whose class is empty
NO_FEATURE = -1


@record
class Patch:
    """The labelled pixels of a block."""

    at: np.ndarray  # positions in the block's scan order
    codes: np.ndarray  # a BYTE for each, which stands for its label in this block
    labels: dict[int, Label]  # by code
    contested: np.ndarray  # the positions that are left out because two classes claim them


class Sites(ABC):
    """Training, reference or seed sites on an image's grid: features of a vector file, or pixels of a raster."""

    path: str
    field: str | None = None  # the one that gave the classes
    digest: tuple[str, ...] = ()  # a hash of the sites, which is stored with a map that they trained
    has_features = False
    has_polygons = False
    feature_count = 0

    @abstractmethod
    def read(self, window: Window, every_point: bool = False) -> Patch | None:
        """Return a block's labelled pixels, if it has any: each once, or with `every_point` once for each point."""

    @abstractmethod
    def classes(self, seen: Iterable[Label], resources: Resources) -> dict[Label, MapClass]:
        """Return the class of every label in the file, given the labels that were met in reading the whole grid."""

    def features(self, window: Window, at: np.ndarray) -> np.ndarray:
        """Return the feature, counted from 0, over each of these labelled pixels. A raster has NO_FEATURE."""
        return np.full(len(at), NO_FEATURE)

    def points(self, window: Window) -> np.ndarray:
        """Return the positions, in a block's scan order, of the sites that were given as points."""
        return np.zeros(0, np.intp)

    def count_features(self, features: np.ndarray | None) -> dict[Label, int]:
        """Count the different features of each label: among these, or among all."""
        return {}

    def feature_id(self, feature: int) -> int:
        """Return the number by which the user knows a feature that is counted from 0 here."""
        return feature + 1

    def path_of(self, feature: int) -> str:
        """Return the file that holds a feature."""
        return self.path

    def known_labels(self) -> list[Label]:
        """Return the labels that are known without reading any pixels: all those of features, or those of a legend."""
        return []

    def name_of(self, label: Label) -> str | None:
        """Return the name that the file gives to a label, if it gives one."""
        return None

    def warn_of_contested(self, pixel_count: int) -> None:
        """Warn of the pixels that two classes claim, if there are any."""
        if pixel_count:
            journal.warn(f"{self.path}: {pixel_count} pixels lie in sites of two classes, and are left out")

    def files(self) -> set[str]:
        """Return the files that the sites are read from, which no output may replace."""
        return set()


def factorize(values: np.ndarray, path: str) -> tuple[np.ndarray, dict[int, Label]]:
    """Return a BYTE code for each of these finite values, and the label that each code stands for."""
    with np.errstate(invalid="ignore"):
        codes = values.astype(np.uint8, copy=False)
    if values.dtype == np.uint8 or np.array_equal(codes, values):
        present = np.flatnonzero(count_labels(codes)).tolist()
        return codes, {code: code for code in present}

    # Maps have long runs of one value, so only the first of each run is sorted.
    starts_a_run = np.append(True, values[1:] != values[:-1])
    starts = np.flatnonzero(starts_a_run)
    distinct, run_codes = np.unique(values[starts], return_inverse=True)
    check_class_count(len(distinct), path)
    run_lengths = np.diff(starts, append=len(values))
    codes = np.repeat(run_codes.astype(np.uint8), run_lengths)
    return codes, {code: label_of_value(value) for code, value in enumerate(distinct)}


def label_of_value(value: np.generic) -> Label:
    """Return a finite pixel value as a label. It goes by way of text, so that a 32-bit 0.1 stays 0.1."""
    return as_label(str(value)) or 0
