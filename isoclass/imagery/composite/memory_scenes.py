"""The scenes that a program holds: the time steps of xarray objects, arrays, and sources."""

from dataclasses import replace
from typing import Any

import numpy as np

from isoclass.imagery.composite.scene import AnyBand, Scene, platform_in
from isoclass.imagery.masks.clouds import Clouds
from isoclass.imagery.memory.array import describe_array
from isoclass.imagery.memory.image import MemoryImage
from isoclass.imagery.memory.source import MemorySource, is_xarray
from isoclass.imagery.source import Source
from isoclass.imagery.stored import BandReader, StoredBand
from isoclass.imagery.wrappers.borrowed import Borrowed, Selected
from isoclass.io.dates import Moment, moment_in
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.raster.window import Window
from isoclass.io.request import ImageRequest
from isoclass.runtime.parallel import Resources


class MemoryScene(Scene):
    """An array, or one time step of an xarray object."""

    def __init__(self, image: MemoryImage, request: ImageRequest, moment: Moment | None, platform: str) -> None:
        super().__init__(image.name, image.bands, request)
        self._image = image
        self.tie_break = str(image.grid.identity)
        self.moment = moment
        self.platform = platform_in(platform) or platform.casefold()

    def _open(self, bands: list[AnyBand], resources: Resources, store: TileStore) -> tuple[Source, list[Clouds]]:
        return MemorySource(self._image, bands, self.request.nodata, resources), []


class SourceScene(Scene):
    """A source that the program has opened, and goes on owning. It has a date if it is one product."""

    def __init__(self, source: Source, request: ImageRequest) -> None:
        numbered = enumerate(source.bands, 1)
        bands = [StoredBand(source=source, index=index, info=info, dtype=source.dtype) for index, info in numbered]
        super().__init__(source.name, bands, request)
        self._source = source
        self.moment = moment_in(" ".join([*source.provenance.dates, source.name]))
        self.platform = platform_in(" ".join([*source.provenance.product_names, source.name]))

    def _open(self, bands: list[AnyBand], resources: Resources, store: TileStore) -> tuple[Source, list[Clouds]]:
        source: Source = Borrowed(self._source, resources)
        positions = [band.index - 1 for band in bands]
        if positions != list(range(len(source.bands))) or self.request.nodata:
            source = Selected(source, positions, self.request.nodata or (), is_certain=True)
        return source, []

    def _reader_of(self, band: StoredBand, source: Source) -> BandReader:
        return _SourceBandReader(self._source, band.index - 1)


class _SourceBandReader(BandReader):
    """Reads one band of a source, with NaN where it is nodata."""

    dtype = np.dtype(np.float64)

    def __init__(self, source: Source, position: int) -> None:
        self._source = source
        self._position = position

    def read(self, window: Window, at: np.ndarray | None = None, keep: bool = False) -> tuple[np.ndarray, None]:
        """Return the pixels as (1, n)."""
        band = np.ma.asarray(self._source.read_window(window)[self._position], self.dtype)
        pixels = band.filled(np.nan).reshape(1, window.size)
        if at is None:
            return pixels, None
        return pixels[:, at], None


def scenes_of(pixels: Any, number: int, request: ImageRequest) -> list[Scene]:
    """Return the scenes that an object holds. `number` counts it among the objects that were given, from 1."""
    if isinstance(pixels, Source):
        return [SourceScene(pixels, request)]
    if not is_xarray(pixels):
        image = describe_array(pixels, None)
        return [MemoryScene(replace(image, name=f"array {number}"), request, None, "")]

    from isoclass.imagery.memory.xarray_image import describe_xarray, time_steps

    scenes: list[Scene] = []
    for step_number, (step, when) in enumerate(time_steps(pixels), 1):
        image = describe_xarray(step)
        moment = moment_in(when)
        name = f"{image.name} at {moment or f'step {step_number}'}"
        platform = ""
        if "platform" in step.coords and step.coords["platform"].ndim == 0:  # as stackstac gives it
            platform = str(step.coords["platform"].item())
        scenes.append(MemoryScene(replace(image, name=name), request, moment, platform))
    return scenes
