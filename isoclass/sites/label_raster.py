"""Sites given as a raster of class codes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from isoclass.io.raster.window import Window
from isoclass.legend.classes import MapClass, check_class_count
from isoclass.legend.labels import Label
from isoclass.limits import UNCLASSIFIED
from isoclass.runtime.parallel import Resources
from isoclass.sites.background import Background
from isoclass.sites.code_raster import CodeRaster
from isoclass.sites.patches import Patch, Sites


class LabelRaster(Sites):
    """A file or an array in which every pixel is a site, unless it is nodata or background."""

    def __init__(self, raster: CodeRaster, background: tuple[float, ...] | None = None) -> None:
        self.path = raster.path
        self.lineage = raster.codes.lineage
        self._on_image = raster
        self._as_stored = raster.laid_on(raster.own_grid)
        self._codes = raster.codes
        is_made_by_isoclass = self._codes.own is not None
        if is_made_by_isoclass:
            background = (UNCLASSIFIED, *(background or ()))
        self._background = Background(self.path, self._codes.names, background)
        self._background.settle(self._stored_blocks(), raster.declares_nodata)

    def read(self, window: Window, every_point: bool = False) -> Patch | None:
        """Return the labelled pixels of a block of the image, if it has any."""
        return self._read(self._on_image, window)

    def classes(self, seen: Iterable[Label], resources: Resources) -> dict[Label, MapClass]:
        """Return the class of every label, including those beyond the image, so that cropping changes no id."""
        labels = set(seen)
        if not self._on_image.is_as_stored:
            for found in resources.local.map(self._stored_labels, self._as_stored.own_windows(resources)):
                labels |= found
                check_class_count(len(labels), self.path)
        return self._codes.numbered(labels)

    def known_labels(self) -> list[Label]:
        """Return the labels that the raster's legend names."""
        return list(self._codes.names)

    def name_of(self, label: Label) -> str | None:
        """Return a label's name in the raster's legend, if it has one."""
        return self._codes.names.get(label)

    def files(self) -> set[str]:
        """Return the files that the raster is read from."""
        return self._on_image.files()

    def _read(self, raster: CodeRaster, window: Window) -> Patch | None:
        values, is_present = raster.read(window)
        patch = self._background.patch(values, is_present)
        if patch is None:
            return None
        labels = {code: self._codes.label_of(value) for code, value in patch.labels.items()}
        return replace(patch, labels=labels)

    def _stored_blocks(self) -> Iterator[tuple[np.ndarray, bool]]:
        """Yield each block's values other than nodata, and whether it has any nodata.

        The first row comes first, since it usually shows enough to settle the background.
        """
        first_row = Window(0, 0, self._as_stored.own_grid.width, 1)
        for window in (first_row, *self._as_stored.own_windows(Resources.serial())):
            values, is_present = self._as_stored.read(window)
            if is_present.all():
                yield values, False
            else:
                yield values[is_present], True

    def _stored_labels(self, window: Window) -> set[Label]:
        patch = self._read(self._as_stored, window)
        if patch is None:
            return set()
        return set(patch.labels.values())
