"""Read the images around the points, and turn them into the pictures and spectra of the page."""

from collections.abc import Mapping, Sequence

import numpy as np

from isoclass.bands.info import conversion
from isoclass.blocks import Block
from isoclass.errors import UsageError
from isoclass.imagery.source import Source
from isoclass.io.paths import last_name
from isoclass.kernels.linear import stretch
from isoclass.maps.chips import read_chips
from isoclass.maps.class_map import ClassMap
from isoclass.reports.pages.encoding import best_address, rounded
from isoclass.reports.pages.labelling import ShownImage, Sight, labelling_page
from isoclass.runtime import journal
from isoclass.runtime.text import counted
from isoclass.tools.labelling.framing import Framing, frame_points, pixel_shapes
from isoclass.tools.labelling.stretching import Rendering, choose_renderings

MOST_SIGHTS = 10_000  # of one image at one point. A browser is slow to open a larger page.

# These are characters of the page. One image's share of a point is kept between the least and the most.
PAGE_ROOM = 28_000_000
LEAST_ROOM = 14_000
MOST_ROOM = 40_000
ROOM_FOR_PLACING = 400
ROOM_FOR_A_BAND = 8  # in a spectrum
CLOSE_SHARE = 0.4  # of the room for a rendering, at most. The wide view gets what is left.


def make_page(
    path: str,
    class_map: ClassMap,
    points: Mapping[str, np.ndarray],
    places: np.ndarray,
    images: Sequence[Source],
    rgb: Sequence[int | str] | None,
) -> str:
    """Return the page for a sample. `points` are its columns, and `places` the centres of its pixels in the map."""
    most_points = MOST_SIGHTS // len(images)
    if len(places) > most_points:
        raise UsageError(
            f"a page with {counted(len(images), 'image')} holds at most {most_points} points, and the sample has "
            f"{len(places)}; draw fewer with `size`, or write them to a .gpkg"
        )
    shown = _show_images(images, class_map, places, rgb)
    return labelling_page(path, class_map, points, pixel_shapes(class_map.grid, places), shown)


def _show_images(
    images: Sequence[Source], class_map: ClassMap, places: np.ndarray, rgb: Sequence[int | str] | None
) -> list[ShownImage]:
    """Return what the page shows of each image around some places of the map, which are columns and rows."""
    framings = [frame_points(image, class_map, places) for image in images]
    renderings = choose_renderings(images, framings, rgb)
    room = np.clip(PAGE_ROOM / (len(places) * len(images)), LEAST_ROOM, MOST_ROOM)
    shown = []
    for image, title, framing, own_renderings in zip(images, _titles_of(images), framings, renderings):
        painter = _Painter(image, own_renderings, room)
        sights = _sights_of(image, framing, painter)
        _warn_of_unseen(image, sights, len(places))
        rendering_titles = [rendering.title for rendering in own_renderings]
        shown.append(ShownImage(title, image.band_titles, rendering_titles, framing.spans, sights))
    return shown


def _warn_of_unseen(image: Source, sights: Mapping[int, Sight], point_count: int) -> None:
    seen = [sight for sight in sights.values() if sight.spectrum]
    unseen_count = point_count - len(seen)
    if unseen_count:
        journal.warn(f"{image.name} has no valid pixel at {unseen_count} of the {point_count} points")


def _titles_of(images: Sequence[Source]) -> list[str]:
    """Return the names of the images, without their folders unless only those tell them apart."""
    titles = []
    for image in images:
        title = image.name
        for path in image.provenance.inputs:
            title = title.replace(path, last_name(path))
        titles.append(title)
    if len(set(titles)) < len(titles):
        return [image.name for image in images]
    return titles


def _sights_of(image: Source, framing: Framing, painter: "_Painter") -> dict[int, Sight]:
    """Return what is seen around each point that lies on the image, by the point's index."""
    chip_sets = [[frame.pixel, *frame.views] for frame in framing.frames.values()]
    painted = read_chips(image, chip_sets, painter.paint, "Reading the image")
    sights = {}
    for (index, frame), (spectrum, addresses) in zip(framing.frames.items(), painted):
        sights[index] = Sight(spectrum, frame.transforms, addresses)
    return sights


class _Painter:
    """Turns the pixels around a point into its spectrum and its pictures, which take at most `room` characters."""

    def __init__(self, image: Source, renderings: Sequence[Rendering], room: float) -> None:
        self._renderings = renderings
        self._gains, self._biases = conversion(image.bands, image.physical_bands)
        room_for_pictures = room - ROOM_FOR_PLACING - ROOM_FOR_A_BAND * len(image.bands)
        self._room_for_a_rendering = room_for_pictures / len(renderings)

    def paint(self, blocks: list[Block]) -> tuple[list[float] | None, list[list[str]]]:
        """Return the spectrum of a point's pixel if that is valid, and its close and wide view in each rendering."""
        pixel, close, wide = blocks
        spectrum = None
        if pixel.valid[0]:
            spectrum = rounded(pixel.pixels[:, 0] * self._gains + self._biases)
        addresses = []
        for rendering in self._renderings:
            close_address = best_address(_picture(close, rendering), CLOSE_SHARE * self._room_for_a_rendering)
            wide_address = best_address(_picture(wide, rendering), self._room_for_a_rendering - len(close_address))
            addresses.append([close_address, wide_address])
        return spectrum, addresses


def _picture(block: Block, rendering: Rendering) -> np.ndarray:
    """Return a chip as (rows, columns, 3) bytes, which are grey where it has no data."""
    channels = stretch(block.pixels[rendering.bands], block.valid, rendering.lows, rendering.highs)
    return rendering.tones[channels].T.reshape(-1, block.width, 3)
