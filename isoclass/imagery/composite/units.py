"""The units and the type in which the scenes of a composite are merged."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from isoclass.bands.info import BandInfo, Units
from isoclass.errors import FileError
from isoclass.imagery.source import Source
from isoclass.imagery.window_pixels import common_dtype

OVERHANG = 0.05  # of a type's range. What is so near the end of a scene's own range is no measurement, and is clipped.
_LEVEL = re.compile(r"(?<![a-z0-9])(?:MSI)?L([12])(?:A|C|TP|GT|GS|SP|SR)(?![a-z0-9])", re.IGNORECASE)
# Products that store reflectance as unlike whole numbers, by the patterns of their names.
_ENCODINGS = {
    "Landsat": r"L[COTE]0[4-9]_",
    "Sentinel-2": r"S2[A-D]_(?!.*_N0[4-9]\d\d_)",
    "Sentinel-2 from baseline 4 on": r"S2[A-D]_.*_N0[4-9]\d\d_",
}


def common_units(
    bands: Sequence[BandInfo], sources: Sequence[Source], titles: Sequence[str]
) -> tuple[tuple[BandInfo, ...], np.dtype]:
    """Return the bands in units that hold the values of all the scenes, and the type for them.

    Scenes that agree keep their numbers. Integers stay integers, in the finest of the scenes' steps that will do.
    """
    refuse_incomparable(sources, titles)
    own_dtypes = [source.dtype for source in sources]
    by_band = [_declared_units(sources, row) for row in range(len(bands))]
    dtype = common_dtype(own_dtypes)
    for wider in (np.int32, np.float64):
        if not all(_can_hold(dtype, units, own_dtypes) for units in by_band):
            dtype = common_dtype([dtype, np.dtype(wider)])
    merged = [replace(band, units=_merged(units, own_dtypes, dtype)) for band, units in zip(bands, by_band)]
    return tuple(merged), dtype


def refuse_incomparable(sources: Sequence[Source], titles: Sequence[str]) -> None:
    """Refuse scenes whose numbers cannot be put on one scale. `titles` are their names without any folder."""
    _refuse_mixed_levels(sources, titles)
    _refuse_unknown_units(sources)
    _refuse_unlike_numbers(sources, titles)


def _declared_units(sources: Sequence[Source], row: int) -> list[Units]:
    """Return the units of one band in each scene that declares them."""
    by_scene = [source.bands[row].units for source in sources]
    return [units for units in by_scene if units]


def _merged(by_scene: Sequence[Units], own_dtypes: Sequence[np.dtype], dtype: np.dtype) -> Units | None:
    """Return the units of one band of the composite, given each scene's."""
    if not by_scene:
        return None
    if _agree(by_scene):
        units = by_scene[0]
    elif dtype.kind == "f":
        units = Units(1, 0)
    else:
        units = _integer_units(by_scene, own_dtypes, dtype) or Units()
    quantities = {own.quantity for own in by_scene}
    if len(quantities) > 1:  # Some scenes do not say.
        return replace(units, quantity=None)
    return replace(units, quantity=quantities.pop())


def _agree(by_scene: Sequence[Units]) -> bool:
    return len({(units.scale, units.offset) for units in by_scene}) <= 1


def _can_hold(dtype: np.dtype, by_scene: Sequence[Units], own_dtypes: Sequence[np.dtype]) -> bool:
    """Return whether a type can hold a band of every scene in one scale and offset. Floats always can."""
    return dtype.kind == "f" or _agree(by_scene) or _integer_units(by_scene, own_dtypes, dtype) is not None


def _integer_units(by_scene: Sequence[Units], own_dtypes: Sequence[np.dtype], dtype: np.dtype) -> Units | None:
    """Return the lowest of the scenes' offsets with the finest of their scales in which all fit a type, or None."""
    ends = []
    for units, own_dtype in zip(by_scene, own_dtypes):
        limits = np.iinfo(own_dtype)
        ends += [limits.min * units.scale + units.offset, limits.max * units.scale + units.offset]
    offset = min(units.offset for units in by_scene)
    limits = np.iinfo(dtype)
    for scale in sorted({abs(units.scale) for units in by_scene}):
        lowest = (min(ends) - offset) / scale
        highest = (max(ends) - offset) / scale
        if lowest >= limits.min * (1 + OVERHANG) and highest <= limits.max * (1 + OVERHANG):
            return Units(scale, offset)
    return None


def _refuse_mixed_levels(sources: Sequence[Source], titles: Sequence[str]) -> None:
    """Refuse scenes that measure different things, by the levels in their names or else by their units."""
    by_level = {}
    for source, title in zip(sources, titles):
        found = _LEVEL.search(title)
        if found:
            by_level[f"level {found[1]}"] = source.name
    _refuse_mixture(by_level)

    for row in range(len(sources[0].bands)):
        by_quantity = {}
        for source in sources:
            units = source.bands[row].units
            if units and units.quantity:
                by_quantity[units.quantity] = source.name
        _refuse_mixture(by_quantity)


def _refuse_mixture(names_by_kind: dict[str, str]) -> None:
    if len(names_by_kind) > 1:
        (kind, name), (other_kind, other_name), *_ = names_by_kind.items()
        raise FileError(
            f"{name} is {kind} and {other_name} is {other_kind}, which cannot be merged; give scenes of one level"
        )


def _refuse_unknown_units(sources: Sequence[Source]) -> None:
    """Refuse scenes whose numbers may be on different scales, where not all of them declare their units."""
    for row in range(len(sources[0].bands)):
        declaring = [source for source in sources if source.bands[row].units]
        silent = [source for source in sources if not source.bands[row].units]
        if declaring and silent:
            raise FileError(
                f"{declaring[0].name} declares its units and {silent[0].name} does not, so their numbers cannot be "
                "compared; declare its scale and offset, as gdal_translate -a_scale and -a_offset do, or leave it out"
            )
        floats = [source for source in silent if source.dtype.kind == "f"]
        integers = [source for source in silent if source.dtype.kind != "f"]
        if floats and integers:
            raise FileError(
                f"{floats[0].name} is {floats[0].dtype} and {integers[0].name} is {integers[0].dtype}, and neither "
                "declares its units, so their numbers may not be comparable; "
                "convert them to one type and scale, with gdal_translate"
            )


def _refuse_unlike_numbers(sources: Sequence[Source], titles: Sequence[str]) -> None:
    """Refuse images of whole numbers without units, if their names show that they are from unlike products."""
    by_encoding = {}
    for source, title in zip(sources, titles):
        if source.dtype.kind == "f" or source.bands[0].units:
            continue
        for encoding, pattern in _ENCODINGS.items():
            if re.search(pattern, title):
                by_encoding[encoding] = source.name
    if len(by_encoding) > 1:
        (encoding, name), (other_encoding, other_name), *_ = by_encoding.items()
        raise FileError(
            f"{name} is of {encoding} and {other_name} of {other_encoding}, whose numbers mean different things, and "
            "neither declares its units; declare their scales and offsets, as gdal_translate -a_scale and -a_offset do"
        )
