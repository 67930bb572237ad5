"""Planes of float32, in which the mixture's kernels hold several numbers for each pixel, and linear maps of tiles.

Planes are laid out as (rows, planes, columns), so that all that a row needs lies together. Rows are padded on the right
to whole lanes, and what the padding holds means nothing. The last plane is a spare one, so that lanes may read past the
end of the one before it.
"""

import math

import numpy as np

from isoclass.kernels.jit.lanes import LANES, Flags, Lanes, aligned, load, narrow, scratch, set_row, where
from isoclass.kernels.jit.native import helper
from isoclass.kernels.tiles import four_dots

FARTHEST = 1e6  # keeps the squares of stray values finite
LEAST_WEIGHT = 1e-20  # keeps a pixel with no valid neighbours from dividing by 0
SPARE_PLANES = 1
OUTPUTS_AT_ONCE = 4


def new_planes(rows: int, plane_count: int, columns: int) -> np.ndarray:
    """Return so many unfilled planes, and the spare one."""
    planes = aligned((rows, plane_count + SPARE_PLANES, whole_lanes(columns)), np.float32)
    planes[:, plane_count:, :LANES] = 0
    return planes


def new_rings(count: int, rows: int, plane_count: int, columns: int) -> np.ndarray:
    """Return planes for so many stages of a filter, each of which keeps only its latest rows.

    Row y of a stage lies at y modulo `rows`. So little stays in the processor's cache, however high the image is.
    """
    planes = new_planes(count * rows, plane_count, columns)
    return planes.reshape(count, rows, *planes.shape[1:])


def whole_lanes(columns: int) -> int:
    """Round a number of columns up to a multiple of LANES."""
    return math.ceil(columns / LANES) * LANES


def as_layer(matrix: np.ndarray) -> np.ndarray:
    """Return a matrix, whose last column is its bias, as float32 and padded with zeros to an even number of rows."""
    layer = np.zeros((len(matrix) + len(matrix) % 2, matrix.shape[1]), np.float32)
    layer[: len(matrix)] = matrix
    return layer


def tile_for(layer: np.ndarray) -> np.ndarray:
    """Return a tile that can take a layer's outputs."""
    return scratch(math.ceil(len(layer) / OUTPUTS_AT_ONCE) * OUTPUTS_AT_ONCE, np.float32)


@helper
def load_centred(pixels: np.ndarray, y: int, x: int, middle: np.ndarray, present: Flags, bands: np.ndarray) -> None:
    """Fill the tile `bands` with the pixels from column `x` of row `y`, less `middle`. Those not present give 0."""
    for band in range(len(pixels)):
        centred = narrow(load(pixels[band, y], x) - middle[band])
        set_row(bands, band, where(present, centred, 0))


@helper
def apply_layer(source: np.ndarray, layer: np.ndarray, target: np.ndarray) -> None:
    """Fill the tile `target`, which comes from `tile_for`, with the layer's map of the tile `source`."""
    for index in range(0, len(layer), OUTPUTS_AT_ONCE):
        first, second, third, fourth = four_outputs(source, layer, index)
        set_row(target, index, first)
        set_row(target, index + 1, second)
        set_row(target, index + 2, third)
        set_row(target, index + 3, fourth)


@helper
def four_outputs(source: np.ndarray, layer: np.ndarray, index: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Return the layer's outputs from `index` on, for the tile `source`. Any beyond its last row are 0."""
    inputs = layer.shape[1] - 1
    return four_dots(source, layer, layer[:, inputs], index, inputs, inputs)
