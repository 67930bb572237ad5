"""Pictures and numbers in the compact forms in which a page holds them."""

import math

import numpy as np

from isoclass.reports.pages.document import data_address

SIGNIFICANT_DIGITS = 4
FALLING_QUALITIES = (95, 88, 78, 65, 50, 30, 12)  # of JPEG
THINNING = 0.8  # the share of its rows and columns that a picture keeps, each time that it is too large
FEWEST_DOTS = 16  # along a side. Thinning further would save nothing.


def jpeg_address(rgb: np.ndarray, quality: int) -> str:
    """Return the address that holds a picture of (rows, columns, 3) bytes as a JPEG, with each dot's own colour."""
    from imagecodecs import jpeg8_encode

    content = jpeg8_encode(np.ascontiguousarray(rgb), quality, subsampling="444", optimize=True)
    return data_address("image/jpeg", bytes(content))


def best_address(rgb: np.ndarray, most_characters: float) -> str:
    """Return the truest form of a picture that has room: an exact PNG, the best JPEG, or a JPEG of fewer dots."""
    from imagecodecs import png_encode

    address = data_address("image/png", bytes(png_encode(np.ascontiguousarray(rgb), 1)))
    for quality in FALLING_QUALITIES:
        if len(address) <= most_characters:
            return address
        address = jpeg_address(rgb, quality)

    height, width, _ = rgb.shape
    while len(address) > most_characters and max(height, width) > FEWEST_DOTS:
        height = math.ceil(THINNING * height)
        width = math.ceil(THINNING * width)
        address = jpeg_address(_thinned(rgb, height, width), min(FALLING_QUALITIES))
    return address


def _thinned(rgb: np.ndarray, height: int, width: int) -> np.ndarray:
    """Return a picture of the same ground in fewer dots, each of which has the colour at its middle."""
    rows = (np.arange(height) + 0.5) * rgb.shape[0] / height
    columns = (np.arange(width) + 0.5) * rgb.shape[1] / width
    return rgb[np.ix_(rows.astype(int), columns.astype(int))]


def rounded(values: np.ndarray) -> list[float]:
    """Return the values with no more digits than a drawing needs."""
    return [float(f"{value:.{SIGNIFICANT_DIGITS}g}") for value in values]
