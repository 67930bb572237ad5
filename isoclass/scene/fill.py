"""The one rule that finds fill which a file does not declare, in images, label rasters and maps.

Programs fill with few values: 0, a type's limit, a row of nines, or a negative number. Those that are
never measured are fill anywhere. The others are fill only where they line a corner of the image.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator

import numpy as np

from isoclass.io.raster.window import Window

NEVER_MEASURED = (-9999, -32768, -99999, -(2**31))  # in any one band
SATURATED = (32767, 65535, 2**32 - 1)  # in every band of a pixel, nothing is left of its spectrum
RUN = 8  # pixels along an edge
ABRUPT = 0.9  # of white: the pixels around a saturated cloud are brighter than this

Reader = Callable[[Window], np.ndarray]  # gives (bands, n)


def is_marker(value: float) -> bool:
    if value != round(value):
        return False
    return value < 0 or value >= 1e9 or value in (127, 255, *SATURATED) or bool(re.fullmatch("99+", f"{value:.0f}"))


def corner_values(read: Reader, whole: Window, declared: Collection[float]) -> list[float | None]:
    """The markers, zeros and nodata (as None) that line corners in every band, the commonest first."""
    width, height = min(RUN, whole.width), min(RUN, whole.height)
    votes = Counter[float | None]()
    for row, column in ((0, 0), (0, -1), (-1, 0), (-1, -1)):
        window = Window(column * (width - whole.width), row * (height - whole.height), width, height)
        patch = read(window).reshape(-1, height, width)
        value = float(patch[0, row, column])
        if value in declared or not np.isfinite(value):
            votes[None] += 1
        elif value == 0 or is_marker(value):
            edges = patch[:, row], patch[:, :, column]
            votes[value] += any(edge.shape[1] == RUN and bool((edge == value).all()) for edge in edges)
    return sorted(+votes, key=lambda value: (-votes[value], value is not None, value != 0))


def border_values(read: Reader, whole: Window, declared: Collection[float]) -> list[float]:
    """The values at an image's corners that also lie beyond its data, which begins abruptly beside them."""
    candidates = [value for value in corner_values(read, whole, declared) if value is not None]
    return [value for value in candidates if _stands_apart(value, _lines(read, whole), [*declared, *candidates])]


def _lines(read: Reader, whole: Window) -> Iterator[np.ndarray]:
    """Rows first, which are cheaper to read."""
    rows = [Window(0, top, whole.width, 1) for top in (whole.height // 2, 0, whole.height - 1)]
    columns = [Window(left, 0, 1, whole.height) for left in (whole.width // 2, 0, whole.width - 1)]
    return (read(window).astype(np.float64) for window in (*rows, *columns))


def _stands_apart(value: float, lines: Iterator[np.ndarray], blanks: list[float]) -> bool:
    data, beside = [], []
    for number, line in enumerate(lines, 1):
        is_border = (line == value).all(0)
        is_data = np.isfinite(line).all(0) & ~np.isin(line, [0, *blanks]).all(0)
        data.append(line[:, is_data])
        beside.append(line[:, is_data & (np.r_[False, is_border[:-1]] | np.r_[is_border[1:], False])].mean(0))
        if number % 3 == 0 and any(map(len, beside)):
            rest = np.hstack(data)
            if value > 0:
                return bool(np.percentile(rest, 95) <= value and np.median(np.hstack(beside)) < ABRUPT * value)
            # Calm water is a negative whole number in decibels, but then so is the land.
            return bool(value == 0 or (rest.min() > value and (rest.min() >= 0 or value <= -99)))
    return False
