"""Training and reference sites: which pixels carry which label."""

import re
from collections.abc import Collection, Iterable

import numpy as np

from isoclass.io.raster.grid import Grid
from isoclass.io.raster.layout import plan_blocks
from isoclass.io.raster.lineage import Lineage, digest_of_sites
from isoclass.io.raster.stored_legend import foreign_legend, own_classes, with_colours
from isoclass.io.raster.window import Window
from isoclass.io.request import SitesRequest
from isoclass.runtime import journal
from isoclass.runtime.parallel import Resources
from isoclass.scene.fill import NEVER_MEASURED, corner_values
from isoclass.scene.overlay import Overlay, open_overlay
from isoclass.scene.patches import Patch, Sites, factorize
from isoclass.scene.stack import Stack
from isoclass.stats.legend import Label, MapClass, as_label, check_class_count, number_classes

_NO_CLASS = re.compile(r"un(classified|defined|known|label+ed)|not classified|background|no ?data|none", re.IGNORECASE)


def open_sites(request: SitesRequest, grid: Grid) -> Sites:
    opened = open_overlay(request, grid)
    sites: Sites
    if isinstance(opened, Overlay):
        sites = LabelRaster(opened)
    else:
        from isoclass.scene.vector_sites import VectorSites

        sites = VectorSites(request, opened, grid)
    sites.digest = digest_of_sites(request.path, request.layer)
    return sites


class LabelRaster(Sites):
    """A raster of class codes: sites, or a map. 0 is no class, unless the file names it or has another background."""

    def __init__(self, overlay: Overlay) -> None:
        self.overlay, self.path, band = overlay, overlay.raster.path, overlay.band
        with overlay.raster.dataset() as dataset:
            self.own = own_classes(self.path, dataset)
            self._names, self._colours = foreign_legend(dataset) if self.own is None else ({}, {})
            self.lineage = Lineage.of(dataset.tags())
        self._relabelled: dict[Label, Label] = {
            each.id: each.label for each in self.own or () if each.label is not None
        }
        for each in self.own or ():
            if each.name:
                self._names[self._relabelled.get(each.id, each.id)] = each.name
        self.border: float | None = None  # an undeclared value that lines the corners
        if self.own is None:
            grid, declared = band.source.grid, [] if band.nodata is None else [band.nodata]
            border = next(iter(corner_values(Stack([band], grid, (0, 0)).values, grid.window, declared)), None)
            self.border = None if border is None or self._is_named(as_label(border)) else border
        has_other_background = self.border != 0 and (self.border or band.nodata) not in (None, 0)
        self.zero_is_class = self.own is None and (self._is_named(0) if 0 in self._names else has_other_background)
        self._background = {*NEVER_MEASURED, *([] if self.zero_is_class else [0]), *filter(None, [self.border])}

    def _is_named(self, label: Label | None) -> bool:
        return label in self._names and not _NO_CLASS.fullmatch(self._names[label])

    def read(self, window: Window, every_point: bool = False) -> Patch | None:
        values, present = self.overlay.read(window, skip=self._background)
        if not present.any():
            return None
        at = np.flatnonzero(present)
        codes, labels = factorize(values if len(at) == len(values) else values[at], self.path)
        return Patch(at, codes, {code: self._relabelled.get(label, label) for code, label in labels.items()})

    def classes(self, seen: Iterable[Label], resources: Resources) -> dict[Label, MapClass]:
        labels = set(seen)
        if self.border:
            journal.note(f"{self.path}: {self.border:g} lines its corners, and is taken for background")
        if self.overlay.placement.shift != (0, 0) or self.overlay.band.source.grid.window != self.overlay.grid.window:
            labels |= LabelRaster(Overlay(self.overlay.raster)).scan(resources)
        return self.numbered(labels)

    def numbered(self, labels: Collection[Label]) -> dict[Label, MapClass]:
        own = {self._relabelled.get(each.id, each.id): each for each in self.own or ()}
        if self.own is not None and set(labels) <= set(own):
            return {label: each for label, each in own.items() if label in labels}
        return with_colours(number_classes(labels, self._names, self.path), self._colours)

    def windows(self, resources: Resources) -> list[Window]:
        band = self.overlay.band
        return plan_blocks(self.overlay.grid.window, band.source.block_shape, (0, 0), band.dtype.itemsize, resources, 4)

    def scan(self, resources: Resources) -> set[Label]:
        labels: set[Label] = set()
        for found in resources.local.map(self._labels_in, self.windows(resources)):
            labels |= found
            check_class_count(len(labels), self.path)
        return labels

    def _labels_in(self, window: Window) -> set[Label]:
        patch = self.read(window)
        return set(patch.labels.values()) if patch else set()

    def name_of(self, label: Label) -> str | None:
        return self._names.get(label)

    def files(self) -> set[str]:
        return self.overlay.raster.files()
