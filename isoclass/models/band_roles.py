"""Tell which bands are blue, green, red and near infrared, from what is known of them or from their covariance."""

from collections.abc import Sequence

import numpy as np

from isoclass.bands.info import BandInfo

# For each role: its usual centre, and the lowest and the highest that can stand in for it, in nanometres.
WAVELENGTHS = {"blue": (485, 430, 520), "green": (560, 520, 600), "red": (660, 620, 700), "nir": (850, 740, 1000)}
SENTINEL_2 = {"blue": "B2", "green": "B3", "red": "B4", "nir": "B8"}
PRIMARY_COLOURS = ("red", "green", "blue")

LEAST_VARIANCE = 1e-150  # keeps a flat band from dividing by 0
CLEAR_DIFFERENCE = 0.3  # between two correlations
BANDS_PER_STEP = 20  # In a hyperspectral image, colours lie one band apart for every so many bands that it has.


def band_roles(bands: Sequence[BandInfo], covariance: np.ndarray) -> dict[str, int]:
    """Return the index of the band in each of the roles blue, green, red and nir, as far as they can be told."""
    is_series = any(band.summary and band.summary.suffix for band in bands)  # Its order is not that of wavelength.
    if is_series or any(band.centre for band in bands) or len(bands) < 3:
        return _by_wavelength(bands)
    deviations = np.sqrt(np.maximum(np.diag(covariance), LEAST_VARIANCE))
    correlation = covariance / np.outer(deviations, deviations)
    roles = _by_sentinel_2_numbers(bands) or _as_declared(bands, correlation)
    if roles:
        return roles
    if len(bands) == 3:
        return _of_three_bands(correlation)
    return _in_order_of_wavelength(correlation)


def _by_wavelength(bands: Sequence[BandInfo]) -> dict[str, int]:
    """Give each role to the band in its range whose centre is nearest the usual one, if there is such a band."""
    roles = {}
    for role, (usual, lowest, highest) in WAVELENGTHS.items():
        gaps = {}
        for index, band in enumerate(bands):
            if band.centre and lowest <= band.centre <= highest:
                gaps[index] = abs(band.centre - usual)
        if gaps:
            least_gap = min(gaps.values())
            roles[role] = _most_typical(bands, [index for index, gap in gaps.items() if gap == least_gap])
    return roles


def _most_typical(bands: Sequence[BandInfo], indexes: list[int]) -> int:
    """Choose among bands of one wavelength: a composite's median or its middle period, or else the first."""
    first = indexes[0]
    if bands[first].summary:
        return indexes[len(indexes) // 2]
    return first


def _as_declared(bands: Sequence[BandInfo], correlation: np.ndarray) -> dict[str, int]:
    """Return the roles if a file says which bands to show as red, green and blue, and else none.

    What it shows may be false colour, which the correlations tell. If it is not, the next band is near infrared.
    """
    declared = [band.shown_as for band in bands]
    if not all(colour in declared for colour in PRIMARY_COLOURS):
        return {}
    shown = [declared.index(colour) for colour in PRIMARY_COLOURS]
    among_shown = _of_three_bands(correlation[np.ix_(shown, shown)])
    roles = {role: shown[position] for role, position in among_shown.items()}
    next_band = max(shown) + 1
    if "nir" not in roles and next_band < len(bands) and not declared[next_band]:
        roles["nir"] = next_band
    return roles


def _of_three_bands(correlation: np.ndarray) -> dict[str, int]:
    """Guess the roles of three bands from their correlations.

    If the first or the last band is clearly less like the middle one than the other is, it is near infrared. Otherwise
    the bands are red, green and blue.
    """
    difference = correlation[0, 1] - correlation[1, 2]
    if difference > CLEAR_DIFFERENCE:
        return {"green": 0, "red": 1, "nir": 2}
    if difference < -CLEAR_DIFFERENCE:
        return {"nir": 0, "red": 1, "green": 2}
    return {"red": 0, "green": 1, "blue": 2}


def _by_sentinel_2_numbers(bands: Sequence[BandInfo]) -> dict[str, int]:
    """Return the roles if the numbers of the bands can only be Sentinel-2's, and else none."""
    indexes = {band.number: index for index, band in enumerate(bands)}
    may_be_landsat = "B5" in indexes and "B8A" not in indexes
    if may_be_landsat or not all(number in indexes for number in SENTINEL_2.values()):
        return {}
    return {role: indexes[number] for role, number in SENTINEL_2.items()}


def _in_order_of_wavelength(correlation: np.ndarray) -> dict[str, int]:
    """Guess the roles of bands that are taken to be in order of wavelength.

    Near infrared is the band that is least correlated with the one a step before it, which is then red.
    """
    band_count = len(correlation)
    step = max(band_count // BANDS_PER_STEP, 1)
    # Near infrared comes after the three colours, and within the first five bands or the first third of many.
    first = min(3 * step, band_count - 1)
    stop = max(min(band_count, 5), band_count // 3)
    likeness_to_red = [correlation[index, index - step] for index in range(first, stop)]
    nir = first + int(np.argmin(likeness_to_red))
    return {"blue": max(nir - 3 * step, 0), "green": max(nir - 2 * step, 0), "red": nir - step, "nir": nir}
