"""The histogram of every valid pixel, for the methods that count in grey levels."""

import os
import shlex
from functools import partial

import numpy as np

from isoclass.errors import FileError, MethodError
from isoclass.io.raster.grid import Window
from isoclass.kernels.histogram import Histogram
from isoclass.runtime import journal
from isoclass.scene.scene import Scene

# Out of the program's own allowance, so that a small --memory does not stop a method with no coarser fallback.
SPARE_BYTES = 64 << 20


class Outgrown(Exception):
    """The histogram does not fit the memory budget."""


def count_cells(scene: Scene, multipliers: np.ndarray, with_sums: bool = True, spare: int = 0) -> Histogram:
    """`spare` is how many bytes the histogram may take beyond the budget."""
    histogram = Histogram(multipliers, with_sums)
    cell_bytes = histogram.cell_bytes
    windows = scene.windows(extra_bytes=cell_bytes // 8)
    reserved = 0
    for part in scene.map(partial(_count_block, multipliers, with_sums), "Counting", windows):
        histogram.add(part)
        if len(histogram) * cell_bytes > scene.resources.memory + spare:
            raise Outgrown
        scene.reserve((len(histogram) - reserved) * cell_bytes)
        reserved = len(histogram)
    if not len(histogram):
        raise scene.no_valid_pixel()
    histogram.sort()
    return histogram


def histogram_that_fits(
    scene: Scene, width: int, widest: int, with_sums: bool = True, spare: int = 0
) -> tuple[Histogram, int]:
    """At `width` if that fits in memory, else at `widest`."""

    def histogram_at(width: int) -> Histogram | None:
        try:
            return count_cells(scene, Histogram.multipliers_for(width, len(scene.bands)), with_sums, spare)
        except Outgrown:
            return None

    if histogram := histogram_at(width):
        return histogram, width
    budget = f"--memory ({scene.resources.memory / 2**20:.3g} MiB)"
    if width != widest:
        journal.warn(f"the histogram outgrew {budget} at width {width}; rebuilding at width {widest}")
        if histogram := histogram_at(widest):
            return histogram, widest
    raise MethodError(
        f"the histogram of {scene.name} outgrew {budget} even at width {widest}; "
        "raise --memory, widen the cells with NLEVBIN, or use fewer bands"
    )


def byte_pixels(scene: Scene, pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Whole numbers from 0 to 255 are BYTE data however they are stored. Anything else is refused."""
    if pixels.dtype == np.uint8:
        return pixels
    with np.errstate(invalid="ignore"):
        converted = pixels.astype(np.uint8)
    if ((converted != pixels).any(0) & valid).any():
        raise FileError(
            f"{scene.name} is not BYTE data (whole numbers from 0 to 255); first run: {_scale_command(scene)}"
        )
    return converted


def _count_block(multipliers: np.ndarray, with_sums: bool, scene: Scene, window: Window) -> Histogram:
    block = scene.read(window, keep=True)
    histogram = Histogram(multipliers, with_sums, window.size // 32)
    histogram.add_pixels(byte_pixels(scene, block.pixels, block.valid), block.valid)
    return histogram


def _scale_command(scene: Scene) -> str:
    request = scene.request
    words = [item.path + (f"(:{','.join(map(str, item.bands))})" if item.bands else "") for item in request.inputs]
    stem = os.path.splitext(os.path.basename(request.inputs[0].path))[0]
    words.append(f"{stem}_byte.tif" if len(words) == 1 else "stack_byte.tif")
    if request.bands:
        words += ["--bands", ",".join(map(str, request.bands))]
    if request.nodata is not None:
        words.append(f"--nodata={','.join(map(str, request.nodata)) or 'none'}")
    return shlex.join(["isoclass", "scale", *words])
