"""The means and spreads of an image's components around each pixel.

Three rounds each add up nine pixels, which are 1, then 2, then 4 apart. Two rounds thus weigh a square of 7 pixels a
side, and three a square of 15, with the most weight near the middle. Only valid pixels count. Every pixel's sums are
added in the same order, so that they do not depend on where a block's edges fall.

The planes of sums are the components, the squares of the first few, and the validity.
"""

import numpy as np

from isoclass.kernels.jit.lanes import LANES, Lanes, load, narrow, peek, poke, row, scratch, sqrt, store, where
from isoclass.kernels.jit.native import check_shapes, helper, kernel
from isoclass.kernels.planes import (
    FARTHEST,
    LEAST_WEIGHT,
    SPARE_PLANES,
    apply_layer,
    as_layer,
    load_centred,
    new_planes,
    tile_for,
)
from isoclass.kernels.tiles import clipped

REACH = 7  # of the wide square
NEAR_REACH = 3
MOST_SPREADS = 3


def measure_count(component_count: int) -> int:
    """Return how many measures `measure` gives for so many components."""
    return 3 * component_count + min(component_count, MOST_SPREADS)


def measure(
    pixels: np.ndarray, valid: np.ndarray, middle: np.ndarray, projection: np.ndarray, stride: int = 1
) -> np.ndarray:
    """Return the measures of texture as (measures, rows, columns), without a rim of REACH pixels.

    They are the components, which are projection @ (pixel - middle), then their near means, their wide means, and the
    near standard deviations of the first few. Neighbours along a row are `stride` columns apart.
    """
    check_shapes(byx=pixels, yx=valid, b=middle, db=projection)
    rows, columns = valid.shape
    component_count = len(projection)
    spread_count = min(component_count, MOST_SPREADS)
    layer = as_layer(np.column_stack([projection, np.zeros(component_count)]))
    own = new_planes(rows, component_count + spread_count + 1, columns)
    bands = scratch(len(middle), np.float32)
    components = tile_for(layer)
    pixels = np.ascontiguousarray(pixels)
    valid = np.ascontiguousarray(valid)
    _project(pixels, valid, middle, layer, component_count, bands, components, own)

    near = _summed(_summed(own, 1, stride), 2, stride)
    wide = _summed(near, 4, stride)
    measures = np.empty((measure_count(component_count), len(wide), columns - 2 * REACH * stride), np.float32)
    _measure(own, near, wide, component_count, stride, measures)
    return measures


def _summed(planes: np.ndarray, step: int, stride: int) -> np.ndarray:
    """Return the sums of each pixel and the eight at `step` from it. They lack a rim of `step` pixels."""
    rows, plane_count, columns = planes.shape
    across = step * stride
    sums = new_planes(rows - 2 * step, plane_count - SPARE_PLANES, columns - 2 * across)
    _add_nine(planes, step, across, sums)
    return sums


@helper
def _add_three(planes: np.ndarray, plane: int, x: int, across: int) -> Lanes:
    return peek(planes, plane, x) + peek(planes, plane, x + across) + peek(planes, plane, x + 2 * across)


@kernel
def _project(
    pixels: np.ndarray,
    valid: np.ndarray,
    middle: np.ndarray,
    layer: np.ndarray,
    component_count: int,
    bands: np.ndarray,
    components: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Fill the planes of single pixels. `bands` and `components` are the tiles before and after the layer."""
    validity_plane = planes.shape[1] - SPARE_PLANES - 1
    for y in range(len(planes)):
        for x in range(0, planes.shape[2], LANES):
            present = narrow(load(valid[y], x)) > 0
            load_centred(pixels, y, x, middle, present, bands)
            apply_layer(bands, layer, components)
            for component in range(component_count):
                values = clipped(row(components, component), -FARTHEST, FARTHEST)
                poke(planes[y], component, x, values)
                if component_count + component < validity_plane:
                    poke(planes[y], component_count + component, x, values * values)
            poke(planes[y], validity_plane, x, where(present, narrow(1), 0))


@kernel
def _add_nine(planes: np.ndarray, down: int, across: int, sums: np.ndarray) -> None:
    for y in range(len(sums)):
        above = planes[y]
        level = planes[y + down]
        below = planes[y + 2 * down]
        for plane in range(sums.shape[1] - SPARE_PLANES):
            for x in range(0, sums.shape[2], LANES):
                total = _add_three(above, plane, x, across) + _add_three(level, plane, x, across)
                poke(sums[y], plane, x, total + _add_three(below, plane, x, across))


@kernel
def _measure(
    own: np.ndarray, near: np.ndarray, wide: np.ndarray, component_count: int, stride: int, measures: np.ndarray
) -> None:
    """Fill `measures` from the planes after no round, two rounds and three."""
    validity_plane = wide.shape[1] - SPARE_PLANES - 1
    near_rim = REACH - NEAR_REACH
    for y in range(len(wide)):
        own_row = own[y + REACH]
        near_row = near[y + near_rim]
        for x in range(0, measures.shape[2], LANES):
            own_x = x + REACH * stride
            near_x = x + near_rim * stride
            near_scale = 1 / (peek(near_row, validity_plane, near_x) + LEAST_WEIGHT)
            wide_scale = 1 / (peek(wide[y], validity_plane, x) + LEAST_WEIGHT)
            for component in range(component_count):
                mean = peek(near_row, component, near_x) * near_scale
                store(measures[component, y], x, peek(own_row, component, own_x))
                store(measures[component_count + component, y], x, mean)
                store(measures[2 * component_count + component, y], x, peek(wide[y], component, x) * wide_scale)
                if component_count + component < validity_plane:
                    mean_square = peek(near_row, component_count + component, near_x) * near_scale
                    variance = mean_square - mean * mean
                    store(measures[3 * component_count + component, y], x, sqrt(where(variance > 0, variance, 0)))
