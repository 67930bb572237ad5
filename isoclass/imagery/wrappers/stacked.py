"""A source with further layers, such as heights or radar, after its own bands."""

from collections import Counter
from dataclasses import replace

import numpy as np

from isoclass.bands.info import BandInfo
from isoclass.blocks import Block
from isoclass.imagery.source import Gap, Source
from isoclass.imagery.window_pixels import common_dtype
from isoclass.imagery.wrappers.wrapper import Wrapper
from isoclass.io.raster.window import Window


class Stacked(Wrapper):
    """The bands of a source, and then those of `layers`, which lie on its full grid. A pixel needs them all."""

    def __init__(self, inner: Source, layers: Source) -> None:
        self._layers = layers
        super().__init__(inner)

    def _describe(self, inner: Source) -> None:
        super()._describe(inner)
        layers = self._layers
        self.bands = inner.bands + layers.bands
        self.dtype = common_dtype([inner.dtype, layers.dtype])
        self.is_surely_matched = inner.is_surely_matched and layers.is_surely_matched
        self.provenance = replace(inner.provenance, further_layers=layers.provenance.inputs)

    def read_allowed(self, allowed: np.ndarray | None, window: Window, at: np.ndarray | None, keep: bool) -> Block:
        """Read the source, and the layers wherever that has data."""
        block = self.inner.read_allowed(allowed, window, at, keep)
        own_count = len(block.pixels)
        pixels = np.zeros((len(self.bands), len(block.valid)), self.dtype)
        if not block.valid.any():
            return replace(block, pixels=pixels)
        further = self._layers.read_allowed(block.valid.copy(), self._in_image(window), at, keep)
        pixels[:own_count] = block.pixels
        pixels[own_count:] = further.pixels
        tallies = Counter(block.tallies)
        tallies.update(further.tallies)
        return replace(block, pixels=pixels, valid=further.valid, tallies=dict(tallies))

    @property
    def physical_bands(self) -> tuple[BandInfo, ...]:
        """The physical bands of the source and of the layers."""
        return self.inner.physical_bands + self._layers.physical_bands

    def gaps(self, window: Window, at: np.ndarray | None) -> list[Gap]:
        """Say which pixels the source lacks, and which the layers do."""
        return self.inner.gaps(window, at) + self._layers.gaps(self._in_image(window), at)

    def files(self) -> set[str]:
        """Return the files of the source and of the layers."""
        return self.inner.files() | self._layers.files()

    def close(self) -> None:
        """Close the source and the layers."""
        super().close()
        self._layers.close()
