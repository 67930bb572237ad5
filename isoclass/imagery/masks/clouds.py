"""The cloud masks that come with products."""

from collections.abc import Iterable
from functools import cache
from typing import Protocol

import numpy as np

from isoclass.errors import FileError
from isoclass.imagery.files.inputs import CloudLayer
from isoclass.imagery.overlay import Overlay
from isoclass.imagery.quality import QA_PIXEL, SCL, QualityLayer
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.raster.window import Window
from isoclass.kernels.relabel import translate

CLEAR = 0
FILL = 1
CLOUD = 2
FOREIGN = 3  # a value that the coding does not have
HIGHEST_STRAY_SCL = 15  # Its classes end at 11, but lossy compression overshoots. Such values are taken for cloud.


class Clouds(Protocol):
    """Whatever tells a scene's clear pixels from its cloudy ones."""

    name: str

    def read(self, window: Window, at: np.ndarray | None, keep: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return where it is clear, and where there is cloud."""

    def files(self) -> set[str]:
        """Return the files that it reads."""

    def close(self) -> None:
        """Close its files."""


class CloudMask:
    """A product's own mask, which tells cloud from fill. It is refused if it is not coded as its name says."""

    def __init__(self, overlay: Overlay, coding: QualityLayer, product_name: str) -> None:
        self.name = product_name
        self._overlay = overlay
        self._coding = coding
        dtype = overlay.band.dtype
        may_be_bytes = coding != QA_PIXEL
        if not (dtype == np.uint16 or (dtype == np.uint8 and may_be_bytes)):
            raise self._not_its_coding(f"is of type {dtype}")
        self._states = state_table(coding, overlay.band.nodata)

    def files(self) -> set[str]:
        """Return the files that it reads."""
        return self._overlay.raster.files()

    def close(self) -> None:
        """Close its file."""
        self._overlay.raster.close()

    def read(self, window: Window, at: np.ndarray | None, keep: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return where it is clear, and where there is cloud."""
        codes, is_data = self._overlay.read(window, (), at, keep)
        states = translate(codes, self._states)
        if states.max(initial=CLEAR) == FOREIGN:
            raise self._not_its_coding(f"holds the value {codes[states == FOREIGN][0]}")
        is_cloud = is_data & (states == CLOUD)  # Beyond its file, the codes are those of other pixels.
        return states == CLEAR, is_cloud

    def _not_its_coding(self, evidence: str) -> FileError:
        return FileError(
            f"{self._overlay.raster.path} {evidence}, so it is not coded as {self._coding.name}; give `keep_clouds`, "
            "and to apply it, give it as `mask` with its clear values as `mask_values`"
        )


def open_clouds(layers: Iterable[CloudLayer], grid: Grid, store: TileStore) -> list[CloudMask]:
    """Lay the cloud masks of a scene's products over its grid."""
    masks = []
    for layer in layers:
        overlay = Overlay(layer.raster, grid, layer.band, store)
        masks.append(CloudMask(overlay, layer.coding, layer.product_name))
    return masks


@cache  # The scenes of a composite share it.
def state_table(coding: QualityLayer, nodata: float | None) -> np.ndarray:
    """Return a table that gives CLEAR, FILL, CLOUD or FOREIGN for each value of 16 bits."""
    codes = np.arange(1 << 16)
    if coding.values:
        is_clear = np.isin(codes, coding.values)
    else:
        flags = sum(1 << bit for bit in coding.bits)
        is_clear = codes & flags == 0
    if coding.fill_bit is not None:
        is_fill = codes & (1 << coding.fill_bit) != 0
    elif coding.values:
        is_fill = codes == 0
    else:
        is_fill = codes == 255

    states = np.full(len(codes), CLOUD, np.uint8)
    if coding == SCL:
        states[codes > HIGHEST_STRAY_SCL] = FOREIGN
    states[is_fill | (codes == nodata)] = FILL
    states[is_clear] = CLEAR
    return states
