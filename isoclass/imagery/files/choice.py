"""Which bands of the input files a command works on."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from isoclass.bands.matching import StoredBands
from isoclass.errors import FileError
from isoclass.imagery.files.bands import Band, RasterFile
from isoclass.imagery.files.inputs import AvailableBand
from isoclass.imagery.selection import match_and_note, pick, refuse_quality_layers
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.overlap import common_grid
from isoclass.io.raster.placement import Placement
from isoclass.io.request import ImageRequest
from isoclass.limits import MAX_BANDS

LEAST_OVERLAP = 0.75  # of the smaller of two like files; dates of one place overlap by more
LIKE_AREAS = 0.01  # Pixels whose areas differ by a smaller share are of one size.


def requested_bands(request: ImageRequest, by_input: Sequence[Sequence[AvailableBand]]) -> list[AvailableBand]:
    """Return the bands that a request asks for, given the available bands of each of its inputs."""
    bands_apply_to_each_input = _are_dates_chosen_by_name(request, by_input)
    stack: list[AvailableBand] = []
    for item, available in zip(request.inputs, by_input):
        wanted = item.bands
        if bands_apply_to_each_input:
            wanted = request.bands
        if not item.bands and not request.bands:
            _refuse_quality_layers_and_palettes(item.path, available, is_alone=len(by_input) == 1)
        if wanted:
            stack += [_as_usual(band) for band in pick(available, wanted, item.path)]
        else:
            stack += available

    owner = "the stack of inputs"
    if len(by_input) == 1:
        owner = request.inputs[0].path
    if bands_apply_to_each_input:
        chosen = pick(stack, None, owner)
    else:
        chosen = pick(stack, request.bands, owner)
    if len(chosen) > MAX_BANDS:
        raise FileError(f"the inputs have {len(chosen)} bands, and the limit is {MAX_BANDS}; choose some with `bands`")
    return chosen


def _are_dates_chosen_by_name(request: ImageRequest, by_input: Sequence[Sequence[AvailableBand]]) -> bool:
    """Return whether `bands` chooses from each input in turn, and not from the stack of them all.

    It does if it has only names, and the inputs are whole products, which are dates of one place.
    """
    are_names = all(isinstance(band, str) for band in request.bands or ())
    are_products = not any(isinstance(available[0], Band) for available in by_input)
    are_whole = not any(item.bands for item in request.inputs)
    return are_names and are_products and are_whole


def _as_usual(band: AvailableBand) -> AvailableBand:
    """Return the band marked as one to classify, as every band is that the user names."""
    if band.is_usual:
        return band
    return replace(band, is_usual=True)


def _refuse_quality_layers_and_palettes(path: str, available: Sequence[AvailableBand], is_alone: bool) -> None:
    """Refuse an input whose values are codes and not measurements: a quality layer, or a paletted image."""
    bands = [band for band in available if isinstance(band, Band)]
    if not bands:  # A product's usual bands are all measurements.
        return
    refuse_quality_layers(path, bands, is_alone)
    refuse_palette(path, bands)


def refuse_palette(path: str, bands: Sequence[Band]) -> None:
    """Refuse an image whose values are places in a colour table."""
    if bands[0].source.is_paletted:
        raise FileError(
            f"{path} has a colour table, so its values are places in a palette; expand it first, with "
            "gdal_translate -expand rgb, or if they are measurements, pick its band with `bands`"
        )


def matched_bands(
    stored: StoredBands, chosen: list[AvailableBand], others: list[AvailableBand], name: str
) -> tuple[list[AvailableBand], bool]:
    """Return the bands, chosen or other, that stand for the stored ones, and whether their names make that certain."""
    usual = list(range(len(chosen)))
    good = [position for position, band in enumerate(chosen) if not (isinstance(band, Band) and band.is_bad)]
    if len(good) == len(stored.bands):  # The bad bands were set aside in training.
        usual = good
    available = chosen + others
    match = match_and_note(stored, [band.info for band in available], usual, name)
    return [available[position] for position in match.order], match.is_certain


def refuse_missing_the_grid(bands: Sequence[Band], grid: Grid) -> None:
    """Refuse a file that has no pixel on a grid which it is to be read onto."""
    for file in dict.fromkeys(band.source for band in bands):
        if not Placement(file.name, file.grid, grid).overlaps():
            raise FileError(
                f"{file.name} covers {file.grid.describe()}, and does not overlap the grid that it is to be read onto, "
                f"at {grid.describe()}; check the files"
            )


def refuse_neighbouring_scenes(bands: Sequence[Band]) -> None:
    """Refuse files of one kind that overlap only in part. They are scenes side by side, not bands or dates of one."""
    distinct = {}
    for band in bands:
        distinct[band.source.count, band.dtype, band.source.grid.bounds()] = band
    for one, other in combinations(distinct.values(), 2):
        if not _are_of_one_kind(one, other):
            continue
        share = _overlap(one.source, other.source)
        if share < LEAST_OVERLAP:
            raise FileError(
                f"{one.source.name} and {other.source.name} overlap by only {share:.0%}, like neighbouring scenes; "
                "mosaic them with `composite=median`, or classify them apart with `each`, "
                "or stack them where they overlap by giving that part as `bbox`"
            )


def _are_of_one_kind(one: Band, other: Band) -> bool:
    """Return whether the files of two bands agree in their count of bands, their type and their size of pixel."""
    if one.source.count != other.source.count or one.dtype != other.dtype:
        return False
    area_ratio = abs(one.source.grid.affine.determinant) / abs(other.source.grid.affine.determinant)
    return abs(area_ratio - 1) < LIKE_AREAS


def _overlap(one: RasterFile, other: RasterFile) -> float:
    """Return the share of the smaller file that the other covers."""
    shared = common_grid({one.name: one.grid, other.name: other.grid})
    return shared.window.size / min(one.grid.window.size, other.grid.window.size)
