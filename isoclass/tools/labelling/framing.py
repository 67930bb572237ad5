"""Choose which pixels of an image are shown around each point, and work out where they lie on the screen.

Images are not resampled. The page lays their own pixels on the ground around a point, where x runs to the right of the
map and y down it, from the middle of the point's pixel. The unit is the side of a square as large as that pixel.
"""

import math

import numpy as np

from isoclass.errors import FileError
from isoclass.imagery.source import Source
from isoclass.io.raster.grid import Grid, apply, snapped
from isoclass.maps.chips import Chip, places_in_image
from isoclass.maps.class_map import ClassMap
from isoclass.maps.thumbnail import NARROWEST_DEGREE
from isoclass.records import record

# The close view and the wide view span at least so many pixels of the image, and so many of the map.
IMAGE_PIXELS_ACROSS = (15, 101)
MAP_PIXELS_ACROSS = (3, 15)
MOST_PIXELS_ACROSS = 1500  # of the image, in any view
MOST_DOTS = 201  # A view that spans more of the image's pixels is thinned.
HALF_STEPS = np.array([[0.5, 0], [0, 0.5]])  # along a row, and down a column


@record
class Frame:
    """What is shown of an image around one point."""

    pixel: Chip  # under the point
    views: list[Chip]  # close, and wide
    transforms: list[list[float]]  # from each view as a unit square to the ground, in a canvas's order


@record
class Framing:
    """What is shown of an image around all the points."""

    spans: list[float]  # of the close and the wide view, on the ground
    frames: dict[int, Frame]  # by the index of the point, for those that lie on the image


def pixel_shapes(grid: Grid, places: np.ndarray) -> np.ndarray:
    """Return for each place the matrix that turns steps along the map's columns and rows into steps on the ground."""
    shapes = np.tile(np.eye(2), (len(places), 1, 1))
    if grid.transform is None:
        return shapes
    affine = grid.transform
    shapes[:] = [[affine.a, affine.b], [-affine.d, -affine.e]]
    if grid.crs and grid.crs.is_geographic:
        _, latitudes = apply(affine, *places.T)
        degree_widths = np.maximum(np.cos(np.radians(latitudes)), NARROWEST_DEGREE)
        shapes[:, 0] *= degree_widths[:, None]
    return shapes / _sides(shapes)[:, None, None]


def frame_points(image: Source, class_map: ClassMap, places: np.ndarray) -> Framing:
    """Frame the views of an image around some places of the map, which are fractional columns and rows."""
    centres = places_in_image(image, class_map, places)
    steps = _steps_in_image(image, class_map, places)
    image_size = (image.extent.width, image.extent.height)
    is_within = (centres >= 0) & (centres < image_size)
    has_steps = np.isfinite(steps).all(axis=(1, 2))
    indices = np.flatnonzero(is_within.all(axis=1) & has_steps)
    if not len(indices):
        raise FileError(
            f"no point lies on {image.name}: it covers {image.grid.describe()}, and the map "
            f"{class_map.grid.describe()}; check the files"
        )

    image_to_map = np.linalg.inv(steps[indices])
    to_ground = pixel_shapes(class_map.grid, places[indices]) @ image_to_map
    image_pixel_side = float(np.median(_sides(to_ground)))
    spans = _spans(image_pixel_side, image.name)
    frames = {}
    for index, matrix in zip(indices.tolist(), to_ground):
        centre = centres[index]
        views = [_chip_around(centre, matrix, span) for span in spans]
        transforms = [_canvas_transform(chip, centre, matrix) for chip in views]
        frames[index] = Frame(Chip.of_pixel(*centre), views, transforms)
    return Framing(spans, frames)


def _sides(matrices: np.ndarray) -> np.ndarray:
    """Return the side of a square as large as the shape that each matrix makes of a pixel."""
    return np.sqrt(np.abs(np.linalg.det(matrices)))


def _steps_in_image(image: Source, class_map: ClassMap, places: np.ndarray) -> np.ndarray:
    """Return for each place the matrix that turns steps in the map's pixels into steps in the image's."""
    steps = []
    for half_step in HALF_STEPS:
        ahead = places_in_image(image, class_map, places + half_step)
        behind = places_in_image(image, class_map, places - half_step)
        step = ahead - behind
        step[:, 0] = image.grid.wrapped(step[:, 0], around=0)  # It may have crossed 180 degrees.
        steps.append(step)
    return np.stack(steps, axis=2)


def _spans(image_pixel_side: float, image_name: str) -> list[float]:
    """Return how much ground the close and the wide view span, given the side of an image's pixel on the ground."""
    widest = MOST_PIXELS_ACROSS * image_pixel_side
    if widest < min(MAP_PIXELS_ACROSS):
        raise FileError(
            f"a pixel of the map is {1 / image_pixel_side:.0f} pixels of {image_name} across, which is too many to "
            "show; give a coarser image"
        )
    spans = []
    for image_pixels, map_pixels in zip(IMAGE_PIXELS_ACROSS, MAP_PIXELS_ACROSS):
        span = max(image_pixels * image_pixel_side, map_pixels)
        spans.append(min(span, widest))
    return spans


def _chip_around(centre: np.ndarray, to_ground: np.ndarray, span: float) -> Chip:
    """Return the pixels of the image that fill a square of the ground around a place in it."""
    reach = np.abs(np.linalg.inv(to_ground)).sum(axis=1) * span / 2
    reach = np.minimum(reach, MOST_PIXELS_ACROSS)  # Near a pole, an image in degrees has very narrow pixels.
    left, top, right, bottom = snapped((*(centre - reach), *(centre + reach)))
    return Chip(_thinned(top, bottom), _thinned(left, right))


def _thinned(start: float, stop: float) -> range:
    """Return the pixels between two places on an axis, or if they are too many, the middle one of every few."""
    first = math.floor(start)
    count = math.ceil(stop) - first
    step = math.ceil(count / MOST_DOTS)
    return range(first + step // 2, first + count + step // 2, step)


def _canvas_transform(chip: Chip, centre: np.ndarray, to_ground: np.ndarray) -> list[float]:
    """Return the ground's x and y for the way along the chip's top, for the way down its side, and for its corner."""
    steps = np.array([chip.columns.step, chip.rows.step])
    corner = np.array([chip.columns.start, chip.rows.start]) - steps // 2
    sides = steps * [len(chip.columns), len(chip.rows)]
    along, down = (to_ground * sides).T
    return [*along, *down, *(to_ground @ (corner - centre))]
