"""Where masks let a command work."""

from collections.abc import Sequence

import numpy as np

from isoclass.errors import FileError, UsageError
from isoclass.io.raster.formats import COMMAND_TAG
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.raster.window import Window
from isoclass.io.request import MaskRequest, SitesRequest
from isoclass.kernels.relabel import translate
from isoclass.runtime import journal
from isoclass.runtime.text import phrase
from isoclass.scene.overlay import Overlay, open_overlay
from isoclass.scene.sensors import QualityLayer


class RasterMask:
    """Keeps the pixels with one of `values` and none of `bits`; with neither, those that are not 0."""

    def __init__(self, overlay: Overlay, values: Sequence[int], bits: Sequence[int]) -> None:
        self._overlay, path, layer = overlay, overlay.raster.path, overlay.band.quality
        if layer and not (values or bits):
            values, bits = layer.values, layer.bits
            if not (values or bits):
                raise FileError(
                    f"{path} is a quality layer ({layer.name}) whose coding varies or is unknown; "
                    "give the values to keep as `mask_values`, or the bits to drop as `mask_bits`"
                )
            rule = f"the values {phrase(values)} are kept" if values else f"the bits {phrase(bits)} drop a pixel"
            journal.note(f"{path} is taken for {layer.name}, in which {rule}")
        if bits and max(bits) >= 8 * overlay.band.dtype.itemsize:
            raise FileError(f"{path} is {overlay.band.dtype}, and has no bit {max(bits)}; count from 0")
        self._values, self._bits = values, sum(1 << bit for bit in set(bits))

    def files(self) -> set[str]:
        return self._overlay.raster.files()

    def read(self, window: Window, at: np.ndarray | None, keep: bool) -> np.ndarray:
        values, allowed = self._overlay.read(window, () if self._values or self._bits else (0,), at, keep)
        if self._values:
            allowed &= np.isin(values, self._values, kind="sort" if len(self._values) < 20 else None)
        if self._bits:
            whole = values if values.dtype.kind in "iu" else np.where(allowed, values, 0).astype(np.int64)
            allowed &= (whole.view(f"u{whole.itemsize}") & self._bits) == 0
        return allowed


class CloudMask:
    """A product's own, which tells cloud from fill."""

    def __init__(self, overlay: Overlay, coding: QualityLayer) -> None:
        if overlay.band.dtype not in (np.uint8, np.uint16):
            raise FileError(
                f"{overlay.raster.path} is not coded as {coding.name}; fetch it again, or use `keep_clouds`"
            )
        self._overlay, codes = overlay, np.arange(1 << 16)
        is_clear = np.isin(codes, coding.values) if coding.values else codes & sum(1 << bit for bit in coding.bits) == 0
        is_fill = codes == (0 if coding.values else 255) if coding.fill_bit is None else codes >> coding.fill_bit & 1
        self._states = np.where(is_clear, 0, np.where(is_fill, 1, 2)).astype(np.uint8)

    def files(self) -> set[str]:
        return self._overlay.raster.files()

    def read(self, window: Window, at: np.ndarray | None, keep: bool) -> tuple[np.ndarray, np.ndarray]:
        """Where it is clear, and where there is cloud."""
        states = translate(self._overlay.read(window, (), at, keep)[0], self._states)
        return states == 0, states == 2


class PolygonMask:
    def __init__(self, path: str, layers: list, grid: Grid) -> None:
        from isoclass.io.vector.shapes import Shapes

        self._path = path
        self._shapes = Shapes(path, layers, np.ones(sum(len(layer.geometries) for layer in layers), np.uint8), grid)
        if not len(self._shapes.polygons):
            raise FileError(f"{path} has no polygon over the image; a mask needs polygons or a raster")

    def files(self) -> set[str]:
        from isoclass.io.vector.layers import vector_files

        return vector_files(self._path)

    def read(self, window: Window, at: np.ndarray | None, keep: bool) -> np.ndarray:
        burnt = self._shapes.burn(window)
        return (np.zeros(window.size, bool) if burnt is None else burnt[0] > 0)[slice(None) if at is None else at]


def open_masks(requests: Sequence[MaskRequest], grid: Grid, store: TileStore) -> list[RasterMask | PolygonMask]:
    """Values and bits that all masks share go to the coded ones among them, or failing that to every raster."""
    opened = [open_overlay(SitesRequest(each.path), grid, each.band, store) for each in requests]
    codings = [_coding(each) if isinstance(each, Overlay) else None for each in opened]
    is_shared = len({(each.values, each.bits) for each in requests}) == 1 and bool(
        requests[0].values or requests[0].bits
    )
    if is_shared and len(set(codings) - {None}) > 1:
        raise UsageError(
            "the masks are coded differently; put each `mask_values` or `mask_bits` right after its `mask`"
        )
    masks: list[RasterMask | PolygonMask] = []
    for request, overlay, coding in zip(requests, opened, codings):
        if isinstance(overlay, Overlay):
            is_passed_over = is_shared and any(codings) and not coding
            masks.append(RasterMask(overlay, *(((), ()) if is_passed_over else (request.values, request.bits))))
        elif (request.values or request.bits) and not (is_shared and any(isinstance(each, Overlay) for each in opened)):
            raise UsageError(f"`mask_values` and `mask_bits` need a raster, and {request.path} is not one")
        else:
            masks.append(PolygonMask(request.path, overlay, grid))
    return masks


def _coding(overlay: Overlay) -> str | None:
    if overlay.band.quality:
        return overlay.band.quality.name
    with overlay.raster.dataset() as dataset:
        return "classes" if COMMAND_TAG in dataset.tags() else None
