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
    new_rings,
    tile_for,
)
from isoclass.kernels.tiles import clipped

ROUNDS = 3
RING_ROWS = 9  # The last round spans so many.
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
    rings = new_rings(ROUNDS + 1, RING_ROWS, component_count + spread_count + 1, columns)
    bands = scratch(len(middle), np.float32)
    measures = np.empty((measure_count(component_count), rows - 2 * REACH, columns - 2 * REACH * stride), np.float32)
    pixels = np.ascontiguousarray(pixels)
    valid = np.ascontiguousarray(valid)
    _measure(pixels, valid, middle, layer, component_count, stride, bands, tile_for(layer), rings, measures)
    return measures


@kernel
def _measure(
    pixels: np.ndarray,
    valid: np.ndarray,
    middle: np.ndarray,
    layer: np.ndarray,
    component_count: int,
    stride: int,
    bands: np.ndarray,
    components: np.ndarray,
    rings: np.ndarray,
    measures: np.ndarray,
) -> None:
    """Take each row through all the rounds that it completes a row of. The first ring holds the pixels' own planes."""
    for newest in range(len(valid)):
        _project(pixels, valid, newest, middle, layer, component_count, bands, components, rings[0, newest % RING_ROWS])
        y = newest
        for done in range(ROUNDS):
            step = 1 << done
            y -= 2 * step
            if y >= 0:
                _add_nine(rings[done], y, step, stride, rings[done + 1, y % RING_ROWS])
        if y >= 0:
            own = rings[0, (y + REACH) % RING_ROWS]
            near = rings[ROUNDS - 1, (y + REACH - NEAR_REACH) % RING_ROWS]
            wide = rings[ROUNDS, y % RING_ROWS]
            _store_measures(own, near, wide, y, component_count, stride, measures)


@helper
def _project(
    pixels: np.ndarray,
    valid: np.ndarray,
    y: int,
    middle: np.ndarray,
    layer: np.ndarray,
    component_count: int,
    bands: np.ndarray,
    components: np.ndarray,
    planes: np.ndarray,
) -> None:
    """Fill the planes of a row's single pixels. `bands` and `components` are the tiles before and after the layer."""
    validity_plane = len(planes) - SPARE_PLANES - 1
    for x in range(0, planes.shape[1], LANES):
        present = narrow(load(valid[y], x)) > 0
        load_centred(pixels, y, x, middle, present, bands)
        apply_layer(bands, layer, components)
        for component in range(component_count):
            values = clipped(row(components, component), -FARTHEST, FARTHEST)
            poke(planes, component, x, values)
            if component_count + component < validity_plane:
                poke(planes, component_count + component, x, values * values)
        poke(planes, validity_plane, x, where(present, narrow(1), 0))


@helper
def _add_three(planes: np.ndarray, plane: int, x: int, across: int) -> Lanes:
    return peek(planes, plane, x) + peek(planes, plane, x + across) + peek(planes, plane, x + 2 * across)


@helper
def _add_nine(ring: np.ndarray, y: int, step: int, stride: int, sums: np.ndarray) -> None:
    """Fill `sums` with row `y` of the round whose pixels are `step` apart, from the ring of the round before."""
    above = ring[y % RING_ROWS]
    level = ring[(y + step) % RING_ROWS]
    below = ring[(y + 2 * step) % RING_ROWS]
    across = step * stride
    margin = 2 * (2 * step - 1) * stride  # which this round and the earlier ones have dropped
    for plane in range(len(sums) - SPARE_PLANES):
        for x in range(0, sums.shape[1] - margin, LANES):
            total = _add_three(above, plane, x, across) + _add_three(level, plane, x, across)
            poke(sums, plane, x, total + _add_three(below, plane, x, across))


@helper
def _store_measures(
    own: np.ndarray, near: np.ndarray, wide: np.ndarray, y: int, component_count: int, stride: int, measures: np.ndarray
) -> None:
    """Fill a row of `measures` from its planes after no round, two rounds and three."""
    validity_plane = len(wide) - SPARE_PLANES - 1
    for x in range(0, measures.shape[2], LANES):
        own_x = x + REACH * stride
        near_x = x + (REACH - NEAR_REACH) * stride
        near_scale = 1 / (peek(near, validity_plane, near_x) + LEAST_WEIGHT)
        wide_scale = 1 / (peek(wide, validity_plane, x) + LEAST_WEIGHT)
        for component in range(component_count):
            mean = peek(near, component, near_x) * near_scale
            store(measures[component, y], x, peek(own, component, own_x))
            store(measures[component_count + component, y], x, mean)
            store(measures[2 * component_count + component, y], x, peek(wide, component, x) * wide_scale)
            if component_count + component < validity_plane:
                mean_square = peek(near, component_count + component, near_x) * near_scale
                variance = mean_square - mean * mean
                store(measures[3 * component_count + component, y], x, sqrt(where(variance > 0, variance, 0)))
