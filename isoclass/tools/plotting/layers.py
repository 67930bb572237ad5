"""A map and the image under it at a picture's size, and the composites and scatter pixels that come from them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from isoclass.kernels.linear import stretch
from isoclass.limits import NODATA
from isoclass.maps.thumbnail import ImageThumbnail
from isoclass.records import record
from isoclass.reports.pictures.subject import ScatterPixels, View
from isoclass.tools.plotting.choices import composite_title
from isoclass.tools.scale import stretch_limits

COMPOSITE_PERCENTILES = (2.0, 98.0)
MOST_PIXELS_FOR_PERCENTILES = 500_000


@record
class Layers:
    """The map's ids and some bands of the image, at the dots of one picture."""

    ids: np.ndarray
    image: ImageThumbnail | None
    band_titles: Sequence[str]
    roles: Mapping[str, int]  # the positions of the bands that are known to be blue, green, red and near infrared

    def reduced(self, height: int, width: int) -> "Layers":
        """Return the layers with fewer dots, each of which takes the old dot under its centre."""
        old_height, old_width = self.ids.shape
        if (height, width) == (old_height, old_width):
            return self
        kept = np.ix_(_dots_under_centres(height, old_height), _dots_under_centres(width, old_width))
        image = self.image
        if image:
            bands = {band: values[kept] for band, values in image.bands.items()}
            image = replace(image, bands=bands, valid=image.valid[kept])
        return replace(self, ids=self.ids[kept], image=image)

    def view(self, composites: Sequence[tuple[int, ...]]) -> View:
        """Return the ids, with a composite of each three band numbers if there is an image."""
        by_title = {}
        if self.image:
            for rgb in composites:
                title = composite_title(rgb, self.roles, self.band_titles)
                by_title[title] = _composite(self.image, self.ids, rgb)
        return View(self.ids, by_title)

    def scatter_pixels(self, band_numbers: tuple[int, ...] | None) -> ScatterPixels | None:
        """Return two bands at the dots that are valid in both the image and the map, if there is an image."""
        if self.image is None or band_numbers is None:
            return None
        is_mapped = self.image.valid & (self.ids != NODATA)
        values = [self.image.bands[number - 1][is_mapped] for number in band_numbers]
        return ScatterPixels(np.array(values), self.ids[is_mapped])


def _dots_under_centres(new_count: int, old_count: int) -> np.ndarray:
    """Return, for each new dot along one side, the index of the old dot under its centre."""
    centres = np.arange(new_count) + 0.5
    return (centres * old_count / new_count).astype(int)


def _composite(image: ImageThumbnail, ids: np.ndarray, rgb: Sequence[int]) -> np.ndarray:
    """Return three bands as RGBA bytes. The stretch suits what the map shows, so masked cloud does not darken it."""
    pixels = np.array([image.bands[number - 1].ravel() for number in rgb])
    valid = image.valid.ravel()
    mapped_dots = np.flatnonzero(valid & (ids.ravel() != NODATA))
    if len(mapped_dots) == 0:
        mapped_dots = np.flatnonzero(valid)
    step = len(mapped_dots) // MOST_PIXELS_FOR_PERCENTILES + 1
    lows, highs = stretch_limits(pixels[:, mapped_dots[::step]], COMPOSITE_PERCENTILES)

    red, green, blue = stretch(pixels, valid, lows, highs)
    alpha = np.where(valid, np.uint8(255), np.uint8(0))
    return np.column_stack([red, green, blue, alpha]).reshape(*ids.shape, 4)
