"""The scenes of a composite, each with its place on the grid and in time."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from isoclass.bands.info import BandInfo, conversion
from isoclass.blocks import Block
from isoclass.imagery.source import Source
from isoclass.io.raster.window import Window
from isoclass.kernels.pieces import convert


@dataclass(eq=False)
class Member:
    """One scene of a composite. A scene that misses the area is opened only if sites outside the area lie on it."""

    reach: Window  # the part of the composite's grid that it may cover
    observation: int  # The tiles of one pass share this number, which rises with time.
    period: int
    report_row: int | None  # None if it misses the area
    source: Source | None
    opener: Callable[[], Source] | None = None  # if it has no source yet

    def opened(self) -> Source:
        """Return the scene's source, with the composite's bands in their order."""
        if self.source is None:
            assert self.opener
            self.source = self.opener()
        return self.source

    def read(self, window: Window, bands: tuple[BandInfo, ...], dtype: np.dtype) -> Block:
        """Return a window of the scene's own grid, in the units of `bands` and in this type."""
        source = self.opened()
        block = source.read(window)
        gains, biases = conversion(source.bands, bands)
        is_as_wanted = source.dtype == dtype and (gains == 1).all() and not biases.any()
        if is_as_wanted or not block.valid.any():
            return block
        return replace(block, pixels=convert(block.pixels, gains, biases, dtype))
