"""Check stored statistics against a scene's pixels, where names and declared units leave a doubt."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from isoclass.errors import FileError
from isoclass.runtime import journal
from isoclass.scene.sampling import draw_sample
from isoclass.scene.source import Source
from isoclass.stats.bands import BandInfo, Units
from isoclass.stats.fit import LOW_FIT, FitMeasure
from isoclass.stats.signatures import Signatures, as_weights

FAR_APART = 30  # a ratio that cloud or open sea alone does not reach
GLANCE = 10_000  # pixels

Reading = tuple[tuple[BandInfo, ...], tuple[BandInfo, ...]]


def adapted(source: Source, path: str, stored: Signatures) -> Signatures:
    """Stored signatures in the source's numbers, with distances in the units that it shows."""
    source.check_room_for(len(stored))
    theirs, ours = units_for(source, path, stored)
    signatures = replace(stored, bands=theirs).in_units_of(ours)
    if stored.weights is None:
        scales = signatures.scales * np.median(source.gains / signatures.scales)
        signatures = replace(signatures, weights=as_weights(scales))
    return replace(signatures, bands=source.band_infos)


def units_for(source: Source, path: str, signatures: Signatures) -> Reading:
    """The stored bands and the scene's, with the units that convert one to the other."""
    stored, own = signatures.bands, source.band_infos
    quantities = {band.units.quantity for band in (*stored, *own) if band.units and band.units.quantity}
    if len(kinds := sorted(each for each in quantities if "reflectance" in each)) > 1:
        journal.warn(f"{path} and {source.name} mix {' and '.join(kinds)}; haze will shift the classes")
    readings = _readings(stored, own)
    candidates = [replace(signatures, bands=theirs).in_units_of(ours) for theirs, ours in readings.values()]
    if len(candidates) == 1 and source.is_surely_matched:
        window = source.from_the_middle()[0]
        glance = source.read(window, np.arange(0, window.size, window.size // GLANCE + 1), keep=True).valid_pixels()
        if glance.size and not _far_apart(glance, candidates[0]):
            return next(iter(readings.values()))
    pixels, _ = draw_sample(source, GLANCE)
    measures = [FitMeasure(each) for each in candidates]
    shares = [measure.share(pixels) for measure in measures]
    best = int(np.argmax(shares)) if max(shares) >= max(LOW_FIT, 2 * shares[0]) else 0
    assumption, reading = list(readings.items())[best]
    if _far_apart(pixels, candidates[best]):
        typical = _magnitudes(candidates[best])
        raise FileError(
            f"{path} is for values of about {typical.min():.4g} to {typical.max():.4g}, but {source.name} holds "
            f"{pixels.min():.4g} to {pixels.max():.4g}; convert the image to the same units, or train on it"
        )
    if not source.is_surely_matched and not measures[best].confirms_order(pixels):
        raise FileError(
            f"the names of the bands do not show which of {source.name} are those of {path}, and nor do the pixels, "
            f"{shares[best]:.0%} of which fit a class in this order; put them in order with `bands`, "
            "or if the order is right, say so with `by_position`"
        )
    if len(readings) > 1:
        journal.note(
            f"only one of {path} and {source.name} declares its units; the other is taken to hold {assumption}"
        )
    return reading


def _readings(stored: tuple[BandInfo, ...], own: tuple[BandInfo, ...]) -> dict[str, Reading]:
    """Where only one side declares units, what the other's numbers may be."""

    def assuming(guess: Callable[[Units], Units]) -> Reading:
        def completed(band: BandInfo, other: BandInfo) -> BandInfo:
            return replace(band, units=guess(other.units)) if other.units and not band.units else band

        return tuple(map(completed, stored, own)), tuple(map(completed, own, stored))

    readings = {"the same numbers": (stored, own)}
    if any(bool(theirs.units) != bool(ours.units) for theirs, ours in zip(stored, own)):
        readings["true values"] = assuming(lambda known: Units())
        readings["the same numbers, without the offset"] = assuming(lambda known: Units(known.scale))
    return readings


def _magnitudes(signatures: Signatures) -> np.ndarray:
    return np.abs(signatures.means) + signatures.deviations


def _far_apart(pixels: np.ndarray, signatures: Signatures) -> bool:
    stored, seen = _magnitudes(signatures).max(1), np.sort(np.abs(pixels.astype(np.float64)).max(0))
    low, high = seen[len(seen) // 100], seen[-1 - len(seen) // 100]
    is_darker = high * FAR_APART < stored.min() or (high * 3 < stored.min() and high * 5 * FAR_APART < stored.max())
    return bool(stored.max() > 0 and (is_darker or low > FAR_APART * stored.max()))
