"""A source without the pixels that the user's masks or its own clouds hide."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from isoclass.blocks import Block
from isoclass.imagery.masks.clouds import Clouds
from isoclass.imagery.masks.user import Mask
from isoclass.imagery.source import CLOUDY, MASKED, Gap, Source
from isoclass.imagery.wrappers.wrapper import Wrapper
from isoclass.io.raster.window import Window


class Masked(Wrapper):
    """A source under masks, which lie on the full grid. They are read first, so a hidden block is never decoded."""

    def __init__(self, inner: Source, masks: Sequence[Mask], clouds: Sequence[Clouds]) -> None:
        super().__init__(inner)
        self._masks = masks
        self._clouds = clouds

    def read_allowed(self, allowed: np.ndarray | None, window: Window, at: np.ndarray | None, keep: bool) -> Block:
        """Read a window, and tally its masked pixels and, inside the masks, its cloudy ones."""
        allowed, hidden, tallies = self._admit(allowed, window, at, keep)
        if not allowed.any():
            return Block(np.zeros((len(self.bands), len(allowed)), self.dtype), allowed, dict(tallies), hidden=hidden)
        block = self.inner.read_allowed(allowed, window, at, keep)
        tallies.update(block.tallies)
        if block.hidden is not None:
            hidden |= block.hidden
        return replace(block, tallies=dict(tallies), hidden=hidden)

    def _admit(
        self, allowed: np.ndarray | None, window: Window, at: np.ndarray | None, keep: bool
    ) -> tuple[np.ndarray, np.ndarray, Counter[str]]:
        """Return which of the allowed pixels all the masks admit, which they hide, and how many each kind hides.

        A pixel that a cloud mask marks as fill is neither admitted nor hidden.
        """
        if allowed is None:
            pixel_count = window.size if at is None else len(at)
            allowed = np.ones(pixel_count, bool)
        in_image = self._in_image(window)
        tallies = Counter[str]()
        hidden = np.zeros_like(allowed)

        if self._masks:
            before = allowed
            for mask in self._masks:
                if allowed.any():
                    allowed = allowed & mask.read(in_image, at, keep)
            hidden = before ^ allowed
            tallies["masked"] = int(np.count_nonzero(hidden))

        if self._clouds:
            is_clear = allowed.copy()
            is_cloud = np.zeros_like(allowed)
            for clouds in self._clouds:
                clear, cloud = clouds.read(in_image, at, keep)
                is_clear &= clear
                is_cloud |= cloud
            is_cloud &= allowed
            hidden |= is_cloud
            tallies["cloud"] = int(np.count_nonzero(is_cloud))
            allowed = is_clear
        return allowed, hidden, tallies

    def count_cloud(self, allowed: np.ndarray | None, window: Window) -> tuple[int, int]:
        """Count a window's cloudy pixels and its clear ones, by the masks alone."""
        admitted, _, tallies = self._admit(allowed, window, None, keep=False)
        inner_cloud_count, clear_count = self.inner.count_cloud(admitted, window)
        return tallies["cloud"] + inner_cloud_count, clear_count

    def gaps(self, window: Window, at: np.ndarray | None) -> list[Gap]:
        """Say which pixels each mask hides, and which each input lacks."""
        in_image = self._in_image(window)
        gaps = []
        for mask in self._masks:
            gaps.append(Gap(MASKED, mask.name, ~mask.read(in_image, at, keep=True)))
        for clouds in self._clouds:
            _, is_cloud = clouds.read(in_image, at, keep=True)
            gaps.append(Gap(CLOUDY, clouds.name, is_cloud))
        return gaps + self.inner.gaps(window, at)

    def unmasked(self) -> Source:
        """Return the source inside, without any masks of its own."""
        return self.inner.unmasked()

    def with_clouds_kept(self) -> Source:
        """Return the source with the user's masks alone."""
        if not self._clouds:
            return super().with_clouds_kept()
        if not self._masks:
            return self.inner.with_clouds_kept()
        return type(self)(self.inner.with_clouds_kept(), self._masks, ())

    def _every_mask(self) -> list[Mask | Clouds]:
        return [*self._masks, *self._clouds]

    def files(self) -> set[str]:
        """Return the files of the image and of its masks."""
        files = set(self.inner.files())
        for mask in self._every_mask():
            files |= mask.files()
        return files

    def close(self) -> None:
        """Close the image and its masks."""
        super().close()
        for mask in self._every_mask():
            mask.close()
