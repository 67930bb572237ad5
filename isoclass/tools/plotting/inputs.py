"""What `plot` may be given: a map, the image under it, and saved signatures."""

import numpy as np

from isoclass.bands.info import BandInfo, band_titles
from isoclass.bands.matching import StoredBands
from isoclass.imagery.source import Source
from isoclass.maps.class_map import ClassMap
from isoclass.models.band_roles import band_roles
from isoclass.records import record
from isoclass.stats.covariance import total_covariance
from isoclass.stats.moments import Moments
from isoclass.stats.signatures import Signatures

PIXELS_TO_TELL_BANDS_BY = 2000


@record
class PlotInputs:
    """The open inputs of `plot`. If there is both an image and signatures, they have the same bands and units."""

    class_map: ClassMap
    image: Source | None
    stored: Signatures | None

    @property
    def bands(self) -> tuple[BandInfo, ...]:
        """The bands of the image or of the signatures. There are none if only the map was given."""
        if self.image:
            return self.image.bands
        if self.stored:
            return self.stored.bands
        return ()

    @property
    def band_titles(self) -> list[str]:
        """The title of each band."""
        return band_titles(self.bands)

    def find_band_roles(self) -> dict[str, int]:
        """Return the positions of the "blue", "green", "red" and "nir" bands, as far as they can be told."""
        if self.image:
            return band_roles(self.image.bands, _rough_covariance(self.image))
        if self.stored:
            return band_roles(self.stored.bands, total_covariance(self.stored))
        return {}


def matched_to_image(stored: Signatures, path: str, image: Source) -> Signatures:
    """Return saved signatures with their bands in the image's order, and in its physical units."""
    image_positions, _ = StoredBands(path, stored.bands).match_all(image.bands, image.name)
    stored_positions = np.argsort(image_positions).tolist()
    return stored.with_bands(stored_positions).in_units_of(image.physical_bands)


def _rough_covariance(image: Source) -> np.ndarray:
    """Return the covariance of a few pixels from the middle of the image."""
    window = image.from_the_middle()[0]
    step = window.size // PIXELS_TO_TELL_BANDS_BY + 1
    pixels = image.read(window, np.arange(0, window.size, step), keep=True).valid_pixels()
    if pixels.size == 0:
        return np.eye(len(image.bands))
    return Moments.of(pixels).covariance
