"""Choose the bands and the stretch in which images are shown. Both are the same at every point."""

import math
from collections.abc import Sequence

import numpy as np

from isoclass.bands.info import conversion
from isoclass.blocks import Block
from isoclass.errors import FileError
from isoclass.imagery.source import Source
from isoclass.maps.chips import read_chips
from isoclass.models.band_roles import band_roles
from isoclass.records import record
from isoclass.stats.moments import Moments
from isoclass.tools.labelling.framing import Framing
from isoclass.tools.plotting.choices import composite_title, numbers_of, page_composites
from isoclass.tools.scale import stretch_limits

SURVEYED_POINTS = 100
SURVEYED_PIXELS = 200  # around each of them
PERCENTILES = (1.0, 99.0)
LEAST_MEDIAN = 0.4  # of full brightness. A darker image is lifted, or forest beside bright sand would be black.
LEAST_GAMMA = 0.5
NO_DATA_GREY = 128


@record
class Rendering:
    """One way to show an image: three of its bands as red, green and blue."""

    title: str
    bands: list[int]  # from 0
    lows: np.ndarray  # the stored numbers that are shown darkest, in each of the three
    highs: np.ndarray
    tones: np.ndarray  # what is shown for each byte of the linear stretch, in which 0 is nodata


def choose_renderings(
    images: Sequence[Source], framings: Sequence[Framing], rgb: Sequence[int | str] | None
) -> list[list[Rendering]]:
    """Return the renderings of each image, judged by its pixels around the points.

    Images that have the same bands in the same known units share a stretch, so that a change of colour between them is
    a change on the ground.
    """
    surveys = [_survey(image, framing) for image, framing in zip(images, framings)]
    renderings = []
    for image in images:
        alike = [pixels for other, pixels in zip(images, surveys) if _are_comparable(image, other)]
        renderings.append(_renderings_of(image, np.hstack(alike), rgb))
    return renderings


def _are_comparable(one: Source, other: Source) -> bool:
    """Return whether the numbers of two images are known to mean the same."""
    if one is other:
        return True
    units = [band.units for band in one.physical_bands]
    other_units = [band.units for band in other.physical_bands]
    return all(units) and units == other_units and one.band_titles == other.band_titles


def _survey(image: Source, framing: Framing) -> np.ndarray:
    """Return some valid pixels from the wide views of the first points that have any, in physical units."""
    wide_views = [frame.views[-1:] for frame in framing.frames.values()]
    for start in range(0, len(wide_views), SURVEYED_POINTS):
        batch = wide_views[start : start + SURVEYED_POINTS]
        pixels = np.hstack(read_chips(image, batch, _some_valid_pixels, "Surveying the image"))
        if pixels.size:
            return image.to_physical(pixels.T).T
    raise FileError(f"{image.name} has no valid pixel around any point; give another `image`")


def _some_valid_pixels(blocks: list[Block]) -> np.ndarray:
    pixels = blocks[0].valid_pixels()
    step = pixels.shape[1] // SURVEYED_PIXELS + 1
    return pixels[:, ::step].copy()  # A view would keep all the others in memory.


def _renderings_of(image: Source, physical: np.ndarray, rgb: Sequence[int | str] | None) -> list[Rendering]:
    """Return the renderings that suit these pixels, which are (bands, n) in physical units."""
    moments = Moments.of(np.ascontiguousarray(physical))
    roles = band_roles(image.bands, moments.covariance)
    gains, biases = conversion(image.physical_bands, image.bands)
    stored = (physical.T * gains + biases).T
    renderings = []
    chosen = numbers_of(rgb, image.bands, roles, image.name)
    for numbers in page_composites(chosen, roles, len(image.bands)):
        bands = [number - 1 for number in numbers]
        lows, highs = stretch_limits(stored[bands], PERCENTILES)
        title = composite_title(numbers, roles, image.band_titles)
        tones = _tones(stored[bands], lows, highs)
        renderings.append(Rendering(title, bands, lows, highs, tones))
    return renderings


def _tones(pixels: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """Return a curve of 256 bytes that brightens three bands alike, if their stretched pixels are mostly dark."""
    ranges = np.where(highs > lows, highs - lows, 1)
    median = np.median((pixels.T - lows) / ranges)
    gamma = 1.0
    if median <= 0:
        gamma = LEAST_GAMMA
    elif median < LEAST_MEDIAN:
        gamma = max(math.log(LEAST_MEDIAN) / math.log(median), LEAST_GAMMA)
    tones = np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)
    tones[0] = NO_DATA_GREY
    return tones
