"""A map, and the image under it, cut down to a picture's size by taking the pixel under each dot."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from affine import Affine

from isoclass.bands.info import conversion
from isoclass.errors import FileError
from isoclass.imagery.source import Source
from isoclass.io.raster.grid import Grid, compose
from isoclass.io.raster.placement import Placement
from isoclass.io.raster.window import Window
from isoclass.limits import NODATA, UNCLASSIFIED
from isoclass.maps.chips import grid_under_map
from isoclass.maps.class_map import ClassMap
from isoclass.records import record
from isoclass.stats.moments import Moments, merge_into, moments_by_group

NARROWEST_DEGREE = 0.1  # of longitude, against one of latitude; a polar map is squeezed no further


@record
class ImageThumbnail:
    """An image at the dots of a picture."""

    bands: dict[int, np.ndarray]  # those asked for, by index, in physical units; each is (rows, columns)
    valid: np.ndarray
    moments: dict[int, Moments]  # over all bands, by the map's ids


@record
class _ImagePart:
    """What one block of an image adds to its thumbnail."""

    dots: np.ndarray  # those that lie on its valid pixels
    pixels: np.ndarray  # (bands asked for, dots)
    moments: dict[int, Moments]


class _Dots:
    """Knows which pixel of a grid lies under each dot of a picture."""

    def __init__(self, path: str, grid: Grid, picture: Grid) -> None:
        lookup = Placement(path, grid, picture).lookup(picture.window)
        # Where the two are parallel, these hold one entry for each row or column of dots, and else one for each dot.
        self._rows = lookup.source.top + _or_every(lookup.rows, picture.height)
        self._columns = lookup.source.left + _or_every(lookup.columns, picture.width)
        self._width = picture.width
        self._is_covered = lookup.covered

    def within(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Return the dots over a block, and their pixels in it, both as positions in scan order."""
        rows = self._rows - window.top
        columns = self._columns - window.left
        is_row_inside = (rows >= 0) & (rows < window.height)
        is_column_inside = (columns >= 0) & (columns < window.width)
        if rows.ndim == 1:
            dot_rows, dot_columns = np.ix_(is_row_inside, is_column_inside)
            dots = (dot_rows * self._width + dot_columns).ravel()
            at = (rows[dot_rows] * window.width + columns[dot_columns]).ravel()
        else:
            dots = np.flatnonzero(is_row_inside & is_column_inside)
            at = rows.take(dots) * window.width + columns.take(dots)
        if self._is_covered is None:
            return dots, at
        is_covered = self._is_covered.take(dots)
        return dots[is_covered], at[is_covered]


def _or_every(indices: np.ndarray | None, count: int) -> np.ndarray:
    """Return a lookup's indices, or 0 to count - 1 if it has none because it goes pixel for pixel."""
    if indices is None:
        return np.arange(count)
    return indices


def picture_grid(grid: Grid, size: int) -> Grid:
    """Return a grid of at most `size` dots a side, square on the ground and no finer than a pixel's shorter side.

    It has north at the top and east on the right, however the rows and columns of the grid run, unless that is rotated.
    """
    affine = _north_up(grid)
    pixel_width = math.hypot(affine.a, affine.d)
    pixel_height = math.hypot(affine.b, affine.e)
    if grid.transform is not None and grid.crs is not None and grid.crs.is_geographic:
        _, south, _, north = grid.bounds()
        latitude = math.radians((south + north) / 2)
        pixel_width *= max(math.cos(latitude), NARROWEST_DEGREE)

    ground_width = grid.width * pixel_width
    ground_height = grid.height * pixel_height
    dot_size = max(ground_width, ground_height) / size
    dot_size = max(dot_size, min(pixel_width, pixel_height))
    width = max(round(ground_width / dot_size), 1)
    height = max(round(ground_height / dot_size), 1)
    dots_to_pixels = Affine.scale(grid.width / width, grid.height / height)
    return Grid(width, height, compose(affine, dots_to_pixels), grid.crs)


def _north_up(grid: Grid) -> Affine:
    """Return the transform of the same pixels, counted from their north-west corner if they lie along the axes."""
    affine = grid.affine
    if grid.transform is None or grid.is_rotated:
        return affine
    west, _, _, north = grid.bounds()
    return Affine(abs(affine.a), 0, west, 0, -abs(affine.e), north)


def map_thumbnail(class_map: ClassMap, picture: Grid) -> np.ndarray:
    """Return the map's id under each dot of a picture, as (rows, columns)."""
    grid = replace(class_map.grid, transform=class_map.grid.affine)  # A picture always has a transform.
    task = partial(_read_map_block, _Dots(class_map.path, grid, picture))
    ids = np.full(picture.window.size, NODATA, np.uint8)
    for dots, block_ids in class_map.map(task, "Reading the map"):
        ids[dots] = block_ids
    return ids.reshape(picture.height, picture.width)


def _read_map_block(all_dots: _Dots, class_map: ClassMap, window: Window) -> tuple[np.ndarray, np.ndarray]:
    dots, at = all_dots.within(window)
    return dots, class_map.ids(window).take(at)


def image_thumbnail(
    image: Source, class_map: ClassMap, picture: Grid, ids: np.ndarray, bands: Sequence[int], with_moments: bool
) -> ImageThumbnail:
    """Return some bands of the image under a map's thumbnail `ids`, and if asked, the moments of each class."""
    all_dots = _Dots(image.name, grid_under_map(image, class_map), picture)
    task = partial(_read_image_block, all_dots, bands, ids, with_moments)
    pixels = np.zeros((len(bands), ids.size), image.dtype)
    valid = np.zeros(ids.shape, bool)
    moments: dict[int, Moments] = {}
    for part in image.map(task, "Reading the image"):
        if part is not None:
            pixels[:, part.dots] = part.pixels
            valid.put(part.dots, True)
            merge_into(moments, part.moments)

    if not (valid & (ids != NODATA)).any():
        raise FileError(
            f"{image.name} has no valid pixel under {class_map.path}: it covers {image.grid.describe()}, "
            f"and the map {class_map.grid.describe()}; check the files"
        )
    moments.pop(UNCLASSIFIED, None)
    moments.pop(NODATA, None)
    physical = {}
    for band, values in zip(bands, pixels):
        physical[band] = _in_physical_units(image, band, values.reshape(ids.shape))
    return ImageThumbnail(physical, valid, moments)


def _read_image_block(
    all_dots: _Dots, bands: Sequence[int], ids: np.ndarray, with_moments: bool, image: Source, window: Window
) -> _ImagePart | None:
    """Read the image's valid pixels under the dots in one block, or return None if no dot lies there."""
    dots, at = all_dots.within(window)
    if not len(dots):
        return None
    block = image.read(window, at)
    dots = dots[block.valid]
    pixels = block.valid_pixels()
    moments = {}
    if with_moments:
        moments = moments_by_group(pixels, ids.take(dots))
    return _ImagePart(dots, pixels[list(bands)], moments)


def _in_physical_units(image: Source, band: int, values: np.ndarray) -> np.ndarray:
    gains, biases = conversion(image.bands, image.physical_bands)
    if gains[band] == 1 and biases[band] == 0:
        return values
    return values * np.float32(gains[band]) + np.float32(biases[band])
