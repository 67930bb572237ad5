"""A confidence image as a map, whose classes are the tenths from 0 to 1."""

from dataclasses import replace

import numpy as np

from isoclass.bands.info import BandInfo
from isoclass.blocks import Block
from isoclass.imagery.source import Source
from isoclass.imagery.wrappers.wrapper import Wrapper
from isoclass.io.raster.lineage import Lineage
from isoclass.io.raster.window import Window
from isoclass.legend.classes import MapClass
from isoclass.legend.colours import parse_colour
from isoclass.sites.stored_codes import StoredCodes

BAND_NAME = "confidence"
# Doubt is dark and warm, so that it stands out. The lightness rises throughout, and so survives print in grey.
COLOURS = ("#2b0a3d", "#5a1160", "#8c1a62", "#ba2f52", "#dc5239", "#ef7f2c", "#f6a94a", "#f7cb80", "#f6e4b8", "#f4f2e6")
STEPS = len(COLOURS)


class ConfidenceSteps(Wrapper):
    """Gives, in place of each confidence, the number from 1 of the step that it lies in."""

    def _describe(self, inner: Source) -> None:
        super()._describe(inner)
        self.dtype = np.dtype(np.uint8)
        self.bands = (BandInfo(),)

    def read_allowed(self, allowed: np.ndarray | None, window: Window, at: np.ndarray | None, keep: bool) -> Block:
        """Read the confidence, and return its steps."""
        block = self.inner.read_allowed(allowed, window, at, keep)
        confidence = np.where(block.valid, block.pixels, 0)
        steps = np.clip(confidence * STEPS, 0, STEPS - 1).astype(np.uint8)
        return replace(block, pixels=steps + np.uint8(1))


def is_confidence(band_name: str | None, dtype: np.dtype) -> bool:
    """Return whether a band is what the classifiers write as their confidence."""
    return band_name == BAND_NAME and np.dtype(dtype).kind == "f"


def legend_of_steps(path: str) -> StoredCodes:
    """Return the names and the colours of the steps."""
    classes = []
    for step, colour in enumerate(COLOURS):
        name = f"confidence {step / STEPS:.1f} to {(step + 1) / STEPS:.1f}"
        classes.append(MapClass(step + 1, name, parse_colour(colour)))
    return StoredCodes(path, Lineage(), classes)
