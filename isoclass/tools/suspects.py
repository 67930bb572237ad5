"""Find the training sites that look mislabelled."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from isoclass.imagery.source import Source
from isoclass.io.raster.grid import apply
from isoclass.legend.classes import MapClass
from isoclass.reports.validation import Suspect
from isoclass.sites.patches import NO_FEATURE, Sites
from isoclass.sites.site_sample import SiteSample

MOST_SUSPECTS = 20
FEW_PIXELS = 5  # The doubt of a site this small is halved, since a pixel or two can look like anything.
SMALL_PROBABILITY = 1e-3  # It is added to both sides of a ratio, to keep that finite.


def find_suspects(
    source: Source, sites: Sites, sample: SiteSample, classes: Sequence[MapClass], probabilities: np.ndarray
) -> list[Suspect]:
    """Return the sites that another class explains better than their own, the worst first.

    `probabilities` is (sample pixels, classes), from rules that had not seen the pixel's site.
    """
    names = [map_class.name or str(map_class.original_label) for map_class in classes]
    suspects = []
    for in_site in _as_drawn(sample):
        mean_probabilities = probabilities[in_site].mean(axis=0)
        own_class = sample.members[in_site[0]]
        likeliest_class = int(mean_probabilities.argmax())
        if likeliest_class == own_class or not mean_probabilities.any():
            continue

        pixel_count = sample.weights[in_site].sum()
        row, column = _middle_pixel(sample.positions[in_site], source.extent.width)
        x, y = apply(source.grid.affine, np.array(column + 0.5), np.array(row + 0.5))
        feature = int(sample.features[in_site[0]])
        number = int(sample.sites[in_site[0]]) + 1
        if feature != NO_FEATURE:
            number = sites.feature_id(feature)
        suspect = Suspect(
            feature=number,
            labelled_as=names[own_class],
            looks_like=names[likeliest_class],
            probability=float(mean_probabilities[likeliest_class]),
            doubt=_doubt(mean_probabilities[own_class], mean_probabilities[likeliest_class], pixel_count),
            pixels=round(pixel_count),
            x=float(x),
            y=float(y),
            column=column + source.part.left,
            row=row + source.part.top,
            file=sites.path_of(feature),
        )
        suspects.append(suspect)
    suspects.sort(key=attrgetter("doubt"), reverse=True)
    return suspects[:MOST_SUSPECTS]


def _as_drawn(sample: SiteSample) -> list[np.ndarray]:
    """Return the indexes of the sample pixels in each polygon or point, and in each patch of a raster."""
    first_free_number = sample.features.max() + 1
    patches = first_free_number + sample.sites  # They are numbered after the features, so that none shares a number.
    groups = np.where(sample.features == NO_FEATURE, patches, sample.features)
    return [np.flatnonzero(groups == group) for group in np.unique(groups)]


def _doubt(own_probability: float, rival_probability: float, pixel_count: float) -> float:
    """Return a score that grows with the odds against a site's label, and with the site's size."""
    log_odds = np.log((rival_probability + SMALL_PROBABILITY) / (own_probability + SMALL_PROBABILITY))
    strength = log_odds * rival_probability
    return float(strength * pixel_count / (pixel_count + FEW_PIXELS))


def _middle_pixel(positions: np.ndarray, width: int) -> tuple[int, int]:
    """Return the row and column of the pixel that is nearest to the median of these positions."""
    rows, columns = np.divmod(positions, width)
    distances = np.abs(rows - np.median(rows)) + np.abs(columns - np.median(columns))
    nearest = distances.argmin()
    return int(rows[nearest]), int(columns[nearest])
