"""Where --mask lets a command work."""

import numpy as np

from isoclass.errors import FileError, UsageError
from isoclass.io.raster.grid import Grid, Window
from isoclass.io.request import MaskRequest, SitesRequest
from isoclass.scene.overlay import Overlay, open_overlay


class Mask:
    def __init__(self, request: MaskRequest, grid: Grid) -> None:
        self._request = request
        opened = open_overlay(SitesRequest(request.path), grid)
        self._raster = opened if isinstance(opened, Overlay) else None
        if isinstance(opened, list):
            from isoclass.io.vector.shapes import Shapes

            if request.values or request.bits:
                raise UsageError(f"--mask-values and --mask-bits need a raster, and {request.path} is not one")
            features = sum(len(layer.geometries) for layer in opened)
            self._shapes = Shapes(request.path, opened, np.ones(features, np.uint8), grid)
            if not len(self._shapes.polygons):
                raise FileError(f"{request.path} has no polygon over the image; a mask needs polygons or a raster")
        elif request.bits and max(request.bits) >= 8 * opened.band.dtype.itemsize:
            raise FileError(f"{request.path} is {opened.band.dtype}, and has no bit {max(request.bits)}; count from 0")

    def files(self) -> set[str]:
        if self._raster:
            return self._raster.raster.files()
        from isoclass.io.vector.layers import vector_files

        return vector_files(self._request.path)

    def read(self, window: Window) -> np.ndarray:
        if self._raster is None:
            burnt = self._shapes.burn(window)
            return np.zeros(window.size, bool) if burnt is None else burnt[0] > 0
        wanted, bits = self._request.values, self._request.bits
        values, allowed = self._raster.read(window, skip=None if wanted or bits else 0)
        if wanted:
            allowed &= np.isin(values, wanted, kind="sort" if len(wanted) < 20 else None)
        if bits:
            whole = values if values.dtype.kind in "iu" else np.where(allowed, values, 0).astype(np.int64)
            allowed &= (whole.view(f"u{whole.itemsize}") & sum(1 << bit for bit in set(bits))) == 0
        return allowed
