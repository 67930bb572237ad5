"""The masks that users give, rasters or polygons, which say where a command may work."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from isoclass.errors import FileError, UsageError
from isoclass.imagery.masks.named_classes import with_names_as_codes
from isoclass.imagery.masks.sense import name_of, own_coding, says_cloud
from isoclass.imagery.overlay import Overlay, open_overlay
from isoclass.imagery.quality import QualityLayer
from isoclass.io.raster.formats import COMMAND_TAG
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.raster.window import Bounds, Window
from isoclass.io.request import MaskRequest, SitesRequest, ValueRange
from isoclass.runtime import journal
from isoclass.runtime.text import phrase

if TYPE_CHECKING:
    from isoclass.io.vector.layers import Layer

Kept = Sequence[float | ValueRange | str]
OUTSIDE = 0  # the value of a mask of polygons where there is none
INSIDE = 1


class RasterMask:
    """Keeps the pixels with one of `values` and none of `bits`; with neither, those that are not 0."""

    def __init__(self, overlay: Overlay, values: Kept, bits: Sequence[int]) -> None:
        """Prepare the mask. Without `values` or `bits`, a known quality layer supplies its own."""
        path = overlay.raster.path
        values = with_names_as_codes(values, overlay.raster)
        if overlay.band.nodata in values:
            # Cloud masks often declare their clear 0 as nodata, so that it is drawn transparent.
            overlay.band = replace(overlay.band, nodata=None)
        if not values and not bits:
            layer = own_coding(overlay)
            if layer:
                values = layer.values
                bits = layer.bits
                journal.note(f"{path} is taken for {layer.name}, in which {_rule_in_words(layer)}")
        check_bits(path, overlay.band.dtype, bits)
        self.name = path
        self._overlay = overlay
        self._values = values
        self._bits = bits

    def files(self) -> set[str]:
        """Return the files that it reads."""
        return self._overlay.raster.files()

    def close(self) -> None:
        """Close its file."""
        self._overlay.raster.close()

    def read(self, window: Window, at: np.ndarray | None, keep: bool) -> np.ndarray:
        """Return which pixels of a window, or of those at the positions `at`, it keeps."""
        if not self._values and not self._bits:
            _, is_not_zero = self._overlay.read(window, (0,), at, keep)
            return is_not_zero
        values, allowed = self._overlay.read(window, (), at, keep)
        return kept_by(values, allowed, self._values, self._bits)


def check_bits(name: str, dtype: np.dtype, bits: Sequence[int]) -> None:
    """Refuse a bit that a mask of this type does not have."""
    if bits and max(bits) >= 8 * dtype.itemsize:
        raise FileError(f"{name} is {dtype}, and has no bit {max(bits)}; count from 0")


def kept_by(values: np.ndarray, allowed: np.ndarray, kept: Kept, bits: Sequence[int]) -> np.ndarray:
    """Return which of the allowed pixels have one of the `kept` values, if any are given, and none of the `bits`."""
    if kept:
        allowed = allowed & _is_among(values, kept)
    if bits:
        if values.dtype.kind == "f":
            values = np.where(allowed, values, 0).astype(np.int64)
        flags = sum(1 << bit for bit in set(bits))
        unsigned = values.view(f"u{values.itemsize}")
        allowed = allowed & (unsigned & flags == 0)
    return allowed


def _rule_in_words(layer: QualityLayer) -> str:
    if layer.values:
        return f"the values {phrase(layer.values)} are kept"
    return f"the bits {phrase(layer.bits)} drop a pixel"


def _is_among(values: np.ndarray, kept: Kept) -> np.ndarray:
    """Return where the values are one of those numbers, or lie in one of those ranges."""
    found = np.zeros(len(values), bool)
    for item in kept:
        if isinstance(item, str):
            raise UsageError(f"the mask names no classes, so `mask_values` cannot hold {item!r}; give numbers")
        if isinstance(item, ValueRange):
            found |= (values >= item.low) & (values <= item.high)
        else:
            found |= values == item
    return found


class PolygonMask:
    """Keeps the pixels inside polygons, or with the value 0, those outside them."""

    def __init__(self, path: str, layers: list["Layer"], grid: Grid, values: Kept) -> None:
        """Lay the polygons over the grid, or refuse a mask whose sense is in doubt or that cannot apply to it."""
        from isoclass.io.vector.shapes import Shapes

        if grid.is_of_bare_array:
            raise UsageError(
                f"a bare array has no place on the ground, so the polygons of {path} cannot mask it; "
                "give a masked array, or give the pixels as a DataArray"
            )
        if not values and _are_clouds(path, layers):
            raise FileError(
                f"{path} is named for cloud, and a mask keeps what its polygons cover; "
                "give `mask_values=0` to keep what lies outside them, or `mask_values=1` for what lies inside"
            )
        self.name = path
        # Indexed by OUTSIDE or INSIDE, this says whether such pixels are kept.
        self._keeps = _is_among(np.array([OUTSIDE, INSIDE]), values or [INSIDE])
        if not self._keeps.any():
            raise UsageError(f"{path} is no raster; give `mask_values` as 0 for outside its polygons, or 1 for inside")

        self._shapes = None
        feature_count = sum(len(layer.geometries) for layer in layers)
        may_miss = bool(self._keeps[OUTSIDE])  # A clear image has no cloud over it.
        if may_miss and not feature_count:
            return
        burn_values = np.full(feature_count, INSIDE, np.uint8)
        self._shapes = Shapes(path, layers, burn_values, grid, may_miss)
        if len(self._shapes.polygons):
            return
        if not may_miss or len(self._shapes.points):
            raise FileError(f"{path} has no polygon over the image; a mask needs polygons or a raster")
        journal.note(f"{path} has no polygon over the image, and so masks nothing")

    def bounds(self) -> Bounds:
        """Return the bounds of its polygons, in pixel coordinates."""
        assert self._shapes
        return self._shapes.polygon_bounds

    def close(self) -> None:
        """Do nothing, since its polygons are in memory."""

    def files(self) -> set[str]:
        """Return the files that its polygons came from."""
        from isoclass.io.vector.layers import vector_files

        return vector_files(self.name)

    def read(self, window: Window, at: np.ndarray | None, keep: bool) -> np.ndarray:
        """Return which pixels of a window, or of those at the positions `at`, it keeps."""
        burnt = None
        if self._shapes:
            burnt = self._shapes.burn(window)
        if burnt is None or self._keeps.all():
            allowed = np.full(window.size, self._keeps[OUTSIDE])
        elif self._keeps[INSIDE]:
            allowed = burnt[0] == INSIDE
        else:
            allowed = burnt[0] == OUTSIDE
        if at is None:
            return allowed
        return allowed[at]


Mask = RasterMask | PolygonMask


def open_masks(requests: Sequence[MaskRequest], grid: Grid, store: TileStore) -> list[Mask]:
    """Open each mask onto the grid, with the values and bits that are meant for it."""
    opened = _open(requests, grid, store)
    if _share_a_rule(requests):
        requests = _shared_out(requests, opened)
    masks: list[Mask] = []
    for request, contents in zip(requests, opened):
        if isinstance(contents, Overlay):
            masks.append(RasterMask(contents, request.values, request.bits))
        elif request.bits:
            raise UsageError(f"`mask_bits` needs a raster, and {request.path} is not one")
        else:
            masks.append(PolygonMask(request.path, contents, grid, request.values))
    return masks


def with_own_rules(requests: Sequence[MaskRequest]) -> list[MaskRequest]:
    """Return the requests with the values and bits that are meant for each, so that they can be opened apart."""
    if _share_a_rule(requests):
        requests = _shared_out(requests, _open(requests, None, None))
    return [replace(request, is_shared=False) for request in requests]


def _open(requests: Sequence[MaskRequest], grid: Grid | None, store: TileStore | None) -> list["Overlay | list[Layer]"]:
    return [open_overlay(SitesRequest(request.path, band=request.band), grid, store) for request in requests]


def _share_a_rule(requests: Sequence[MaskRequest]) -> bool:
    """Return whether there are several masks, with values or bits that were given once for them all."""
    if len(requests) < 2:
        return False
    first = requests[0]
    return first.is_shared and bool(first.values or first.bits)


def _shared_out(requests: Sequence[MaskRequest], opened: Sequence["Overlay | list[Layer]"]) -> list[MaskRequest]:
    """Return the requests, with the values and bits that were given once left only on the masks they are meant for.

    Those are the masks that have a `_coding`, or if none has, all the rasters. A doubtful case is refused.
    """
    codings = [_coding(request.path, contents) for request, contents in zip(requests, opened)]
    if any(codings):
        takes_rule = [coding is not None for coding in codings]
    else:
        takes_rule = [isinstance(contents, Overlay) for contents in opened]

    # A 0 that follows polygons may well be meant for those, to keep their outside.
    follows_polygons = not isinstance(opened[-1], Overlay) and not takes_rule[-1]
    numbers = [value for value in requests[-1].values if not isinstance(value, str)]
    keeps_zero = _is_among(np.array([OUTSIDE]), numbers).all()
    are_coded_differently = len(set(codings) - {None}) > 1
    if are_coded_differently or not any(takes_rule) or (follows_polygons and keeps_zero):
        raise UsageError(
            "the masks are coded differently; put each `mask_values` or `mask_bits` right after its `mask`, "
            "and the masks that need none last"
        )
    shared_out = []
    for request, is_meant in zip(requests, takes_rule):
        if is_meant:
            shared_out.append(request)
        else:
            shared_out.append(replace(request, values=(), bits=()))
    return shared_out


def _coding(path: str, contents: "Overlay | list[Layer]") -> str | None:
    """Return a name for the way in which a mask is coded, or None if it is plain."""
    if not isinstance(contents, Overlay):
        if _are_clouds(path, contents):
            return "cloud"
        return None
    if contents.band.quality:
        return contents.band.quality.name
    if says_cloud(name_of(contents)):
        return "cloud"
    with contents.raster.dataset() as dataset:
        if COMMAND_TAG in dataset.tags():  # It is one of our class maps.
            return "classes"
    return None


def _are_clouds(path: str, layers: list["Layer"]) -> bool:
    """Return whether the name of a file of polygons, or of a layer in it, speaks of cloud."""
    file_name = os.path.basename(path)
    return says_cloud(file_name) or any(says_cloud(layer.name) for layer in layers)
