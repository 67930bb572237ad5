"""Pictures and numbers in the compact forms in which a page holds them."""

import numpy as np

from isoclass.reports.pages.document import data_address

SIGNIFICANT_DIGITS = 4
FALLING_QUALITIES = (95, 88, 78, 65, 50, 30, 12)  # of JPEG


def jpeg_address(rgb: np.ndarray, quality: int) -> str:
    """Return the address that holds a picture of (rows, columns, 3) bytes as a JPEG, with each dot's own colour."""
    from imagecodecs import jpeg8_encode

    content = jpeg8_encode(np.ascontiguousarray(rgb), quality, subsampling="444", optimize=True)
    return data_address("image/jpeg", bytes(content))


def best_address(rgb: np.ndarray, most_characters: float) -> str:
    """Return the truest form of a picture that has room: an exact PNG, or else the best JPEG, or else the least."""
    from imagecodecs import png_encode

    address = data_address("image/png", bytes(png_encode(np.ascontiguousarray(rgb), 1)))
    for quality in FALLING_QUALITIES:
        if len(address) <= most_characters:
            break
        address = jpeg_address(rgb, quality)
    return address


def rounded(values: np.ndarray) -> list[float]:
    """Return the values with no more digits than a drawing needs."""
    return [float(f"{value:.{SIGNIFICANT_DIGITS}g}") for value in values]
