"""Which bands the scenes of a composite have in common, and the bands that a rule makes of them."""

from collections.abc import Sequence
from dataclasses import replace

from isoclass.bands.info import BandInfo, band_titles, words_in
from isoclass.bands.matching import StoredBands, match_bands, shared_bands
from isoclass.bands.summary import MEDIAN, Summary
from isoclass.errors import FileError
from isoclass.imagery.composite.scene import AnyBand, Scene
from isoclass.imagery.composite.season import Season
from isoclass.imagery.naming import is_a_name
from isoclass.imagery.stored import StoredBand
from isoclass.limits import MAX_BANDS
from isoclass.runtime import journal


def common_bands(scenes: Sequence[Scene]) -> StoredBands:
    """Return the bands that were asked for, or else those that all the scenes have.

    They are described as by the first of the scenes that have fewest.
    """
    by_scene = {scene: scene.requested_bands() for scene in scenes}
    are_chosen = any(scene.request.bands for scene in scenes)
    if not are_chosen:
        by_scene = _downloaded_bands(by_scene)
    kinds: dict[tuple[BandInfo, ...], Scene] = {}  # The scenes of one sensor mostly describe their bands alike.
    for scene, own_bands in by_scene.items():
        kinds.setdefault(tuple(replace(band.info, units=None) for band in own_bands), scene)

    wanted = min(kinds, key=len)
    reference = kinds[wanted]
    rows = set(range(len(wanted)))
    for bands, scene in kinds.items():
        if are_chosen:
            is_unlike = len(bands) != len(wanted) or not match_bands(wanted, bands, range(len(bands)))
            if is_unlike:
                raise _unlike_choices(reference, wanted, scene, bands)
            continue
        rows &= set(shared_bands(wanted, bands))
        if not rows or _are_named_apart(wanted, bands):
            raise _nothing_in_common(reference, wanted, scene, bands)

    common = [wanted[row] for row in sorted(rows)]
    if len(common) < max(map(len, kinds)):
        journal.note(f"only the bands that all the scenes have are merged: {_listed(common)}")
    return StoredBands(reference.name, common)


def composite_bands(bands: Sequence[BandInfo], season: Season) -> list[BandInfo]:
    """Return the composite's bands: period by period, in each band by band, and for each band its percentiles."""
    by_period = season.summaries()
    band_count = len(by_period) * len(bands) * len(season.percents)
    if band_count > MAX_BANDS:
        raise FileError(
            f"`composite={season.rule}` makes more than the limit of {MAX_BANDS} bands from {len(bands)}; "
            "choose fewer with `bands`, or fewer periods with `dates`, or take longer ones"
        )
    merged = []
    for summaries in by_period:
        for band, title in zip(bands, _titles(bands)):
            merged += [_composite_band(band, title, summary) for summary in summaries]
    return merged


def bands_behind(stored: StoredBands) -> StoredBands:
    """Return the bands of the scenes from which those of a model were made, each once."""
    distinct: dict[object, BandInfo] = {}
    for position, band in enumerate(stored.bands):
        summary = band.summary
        if not summary or summary.rule == MEDIAN:
            distinct[position] = replace(band, summary=None)
            continue
        title = (band.name or "").removesuffix(summary.suffix)
        behind = replace(band, name=None, place=None, summary=None)
        if is_a_name(title):
            behind = replace(behind, name=title)
        distinct.setdefault((title, band.wavelength), behind)
    return replace(stored, bands=list(distinct.values()))


def _composite_band(band: BandInfo, title: str, summary: Summary) -> BandInfo:
    if not summary.suffix:
        return replace(band, summary=summary)
    return replace(band, name=title + summary.suffix, place=None, summary=summary)


def _titles(bands: Sequence[BandInfo]) -> list[str]:
    """Return the names of the bands. One that has none goes by its number in its file."""
    titles = band_titles(bands)
    for position, band in enumerate(bands):
        if band.place and not band.name:
            index, _ = band.place
            titles[position] = f"band{index}"
    return titles


def _downloaded_bands(by_scene: dict[Scene, list[AnyBand]]) -> dict[Scene, list[AnyBand]]:
    """Leave out the bands of products whose files no scene has, which were never downloaded.

    A file that only some lack stays, and is reported as missing when that scene is opened.
    """
    present = {band.info.common_name for bands in by_scene.values() for band in bands if _has_file(band)}
    kept = {}
    for scene, bands in by_scene.items():
        kept[scene] = [band for band in bands if band.info.common_name in present] or bands
    return kept


def _has_file(band: AnyBand) -> bool:
    return isinstance(band, StoredBand) or band.layer is not None


def _are_named_apart(one: Sequence[BandInfo], other: Sequence[BandInfo]) -> bool:
    """Return whether two scenes have one band each, whose names share no word and are all that is known of them."""
    if len(one) != 1 or len(other) != 1:
        return False
    bands = (one[0], other[0])
    have_centres = all(band.centre for band in bands)
    have_numbers = all(band.number for band in bands)
    if have_centres or have_numbers:
        return False
    words, other_words = (set(words_in(band.name or "")) for band in bands)
    return bool(words and other_words) and not words & other_words


def _nothing_in_common(one: Scene, bands: Sequence[BandInfo], other: Scene, its_bands: Sequence[BandInfo]) -> FileError:
    remedy = "leave one kind out, or if they are the same bands, give their numbers as `bands`"
    if len(bands) == len(its_bands) == 1:
        remedy = "each input is a whole scene, so join the band files of each date first, with gdalbuildvrt -separate"
    return FileError(
        f"the scenes have no band in common: {one.name} has {_listed(bands)}, and {other.name} has "
        f"{_listed(its_bands)}; {remedy}"
    )


def _unlike_choices(one: Scene, bands: Sequence[BandInfo], other: Scene, its_bands: Sequence[BandInfo]) -> FileError:
    return FileError(
        f"`bands` chooses {_listed(bands)} of {one.name}, but {_listed(its_bands)} of {other.name}, which are other "
        "bands; choose them by their common names, as in red,nir"
    )


def _listed(bands: Sequence[BandInfo]) -> str:
    names = [band.common_name or title for band, title in zip(bands, _titles(bands))]
    return ", ".join(names)
