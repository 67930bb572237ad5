"""Bring back the classes that are so small that thinning a map to a picture's size loses them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from isoclass.blocks import Block
from isoclass.imagery.source import Source
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.window import Window
from isoclass.limits import ID_COUNT
from isoclass.maps.chips import Chip, places_in_image, read_chips
from isoclass.maps.class_map import ClassMap
from isoclass.stats.moments import Moments
from isoclass.tools.plotting.layers import Layers

MOST_PIXELS = 20  # that are brought back of each class


def with_rare_classes(layers: Layers, class_map: ClassMap, image: Source | None) -> Layers:
    """Return the layers with a few dots for each class that has pixels but no dot, and with its moments too."""
    dot_counts = np.bincount(layers.ids.ravel(), minlength=ID_COUNT)
    is_lost = (class_map.areas.pixels > 0) & (dot_counts == 0)
    lost_ids = [map_class.id for map_class in class_map.classes if is_lost[map_class.id]]
    if not lost_ids:
        return layers
    places_by_id = _find_pixels(class_map, lost_ids)
    ids = _with_dots_at(places_by_id, layers.ids, dot_counts, class_map.grid)

    thumbnail = layers.image
    if image and thumbnail and thumbnail.moments:
        moments = thumbnail.moments | _moments_at(places_by_id, class_map, image)
        thumbnail = replace(thumbnail, moments=moments)
    return replace(layers, ids=ids, image=thumbnail)


def _with_dots_at(
    places_by_id: dict[int, np.ndarray], ids: np.ndarray, dot_counts: np.ndarray, grid: Grid
) -> np.ndarray:
    """Return a copy of a picture's ids, with a dot of each id at its places in the map."""
    ids = ids.copy()
    dot_counts = dot_counts.copy()
    height, width = ids.shape
    dots_per_pixel = np.array([width / grid.width, height / grid.height])
    for id, places in places_by_id.items():
        for column, row in (places * dots_per_pixel).astype(int):
            dot = _spare_dot(ids, dot_counts, row, column)
            dot_counts[ids[dot]] -= 1
            dot_counts[id] += 1
            ids[dot] = id
    return ids


def _spare_dot(ids: np.ndarray, dot_counts: np.ndarray, row: int, column: int) -> tuple[int, int]:
    """Return this dot, or if it is the only one of its class, the next in scan order that is not."""
    position = row * ids.shape[1] + column
    for _ in range(ID_COUNT):  # No more dots than this can be the only ones of their classes.
        if dot_counts[ids.flat[position]] > 1:
            break
        position = (position + 1) % ids.size
    return divmod(position, ids.shape[1])


def _find_pixels(class_map: ClassMap, ids: Sequence[int]) -> dict[int, np.ndarray]:
    """Return the centres of a few pixels of each id, as (pixels, 2). Only the block that has most of each is read."""
    windows = class_map.windows()
    fullest_blocks = class_map.pixels_by_block[:, ids].argmax(axis=0)
    searched = [windows[block] for block in np.unique(fullest_blocks)]
    places_by_id: dict[int, np.ndarray] = {}
    for found in class_map.map(partial(_find_in_block, ids), "Searching", searched):
        for id, places in found.items():
            if len(places) > len(places_by_id.get(id, ())):
                places_by_id[id] = places
    return places_by_id


def _find_in_block(ids: Sequence[int], class_map: ClassMap, window: Window) -> dict[int, np.ndarray]:
    block_ids = class_map.ids(window)
    found = {}
    for id in ids:
        rows, columns = np.nonzero(block_ids == id)
        places = np.column_stack([columns + window.left, rows + window.top]) + 0.5
        step = len(places) // MOST_PIXELS + 1
        found[id] = places[::step]
    return found


def _moments_at(places_by_id: dict[int, np.ndarray], class_map: ClassMap, image: Source) -> dict[int, Moments]:
    """Return the moments of the image's valid pixels at the places of each id, for the ids that have any."""
    places = places_in_image(image, class_map, np.concatenate(list(places_by_id.values())))
    chip_sets = [[Chip.of_pixel(column, row)] for column, row in places]
    found = iter(read_chips(image, chip_sets, _valid_pixels, "Reading the image"))
    moments = {}
    for id, own_places in places_by_id.items():
        pixels = np.hstack([next(found) for _ in own_places])
        if pixels.size:
            moments[id] = Moments.of(pixels)
    return moments


def _valid_pixels(blocks: list[Block]) -> np.ndarray:
    return blocks[0].valid_pixels()
