"""Read chosen bands of several files onto one grid."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from isoclass.io.raster.grid import Grid
from isoclass.io.raster.placement import Placement
from isoclass.io.raster.window import Window
from isoclass.kernels.pixels import deinterleave
from isoclass.scene.bands import Band
from isoclass.scene.nodata import common_dtype

FEW_BANDS = 16  # up to here, reading them all as stored beats having GDAL pick some out


class Raw(NamedTuple):
    values: np.ndarray  # (bands, n); with `picks`, (n, all the file's bands)
    unmasked: np.ndarray | None  # by the files' mask and alpha bands
    picks: list[int] | None = None

    def pixels(self, at: np.ndarray | None = None) -> np.ndarray:
        """(bands, n), C-contiguous: all the pixels, or those at some positions."""
        if self.picks is None:
            return self.values if at is None else self.values.take(at, axis=1)
        planar = deinterleave(self.values if at is None else self.values.take(at, axis=0))
        return planar if self.picks == list(range(len(planar))) else planar[self.picks]

    @property
    def size(self) -> int:
        return self.values.nbytes + (0 if self.unmasked is None else self.unmasked.nbytes)


class Stack:
    def __init__(self, bands: Sequence[Band], grid: Grid, origin: tuple[int, int], first_nodata: Any = None) -> None:
        """Where the first band is all `first_nodata`, the others need no decoding."""
        self.bands = bands
        self.dtype = common_dtype([band.dtype for band in bands])
        self.placements = {
            source: Placement(source.raster.path, source.grid, grid, origin)
            for source in dict.fromkeys(band.source for band in bands)
        }
        # rasterio reads one type at a time.
        self._runs = [list(run) for _, run in groupby(bands, lambda band: (band.source, band.dtype))]
        first = bands[0].source
        self._first_nodata = None if first.is_plain or first.is_interleaved or len(bands) == 1 else first_nodata
        if self._first_nodata is not None:
            self._runs[:1] = filter(None, (self._runs[0][:1], self._runs[0][1:]))
        is_lone = len(self.placements) == 1 and self.placements[first].shift and bands[0].dtype == self.dtype
        is_most = first.count <= max(FEW_BANDS, 2 * len(bands))
        self._as_stored = is_lone and is_most and first.raster.is_direct and first.is_interleaved

    def read(self, window: Window, with_masks: bool = True) -> Raw:
        if self._as_stored:
            source = self.bands[0].source
            stored = np.empty((window.height, window.width, source.count), self.dtype)
            every = list(range(1, source.count + 1))
            masks = self._read_run(self.bands, every, window, stored.transpose(2, 0, 1), with_masks)
            return Raw(stored.reshape(window.size, -1), _combined(masks), [band.index - 1 for band in self.bands])
        pixels = np.empty((len(self.bands), window.height, window.width), self.dtype)
        masks, done = [], 0
        for run in self._runs:
            masks += self._read_run(
                run, [band.index for band in run], window, pixels[done : done + len(run)], with_masks
            )
            done += len(run)
            if (
                done == 1
                and self._first_nodata is not None
                and pixels[0, 0, 0] == self._first_nodata
                and (pixels[0] == self._first_nodata).all()
            ):
                pixels[1:] = 0
                masks.append(np.zeros(pixels.shape[1:], bool))
                break
        return Raw(pixels.reshape(len(self.bands), -1), _combined(masks))

    def values(self, window: Window) -> np.ndarray:
        """(bands, n), whatever the files' masks say."""
        return self.read(window, with_masks=False).pixels()

    def _read_run(
        self, run: Sequence[Band], indexes: list[int], window: Window, target: np.ndarray, with_masks: bool
    ) -> list[np.ndarray]:
        source = run[0].source
        lookup = self.placements[source].lookup(window)
        masks = [] if lookup.covered is None else [lookup.covered]
        with source.raster.dataset() as dataset:
            if lookup.rows is None and run[0].dtype == self.dtype:
                dataset.read(indexes, out=target, window=lookup.source.ranges)
            else:
                target[:] = lookup.read(lambda part: dataset.read(indexes, window=part.ranges))
            if with_masks:
                if masked := sorted({band.mask_index for band in run if band.mask_index}):
                    masks.append(lookup.read(lambda part: dataset.read_masks(masked, window=part.ranges).all(0)))
                if source.alphas:
                    masks.append(lookup.read(lambda part: dataset.read(source.alphas, window=part.ranges).all(0)))
        return masks


def _combined(masks: list[np.ndarray]) -> np.ndarray | None:
    return np.logical_and.reduce(masks).ravel() if masks else None
