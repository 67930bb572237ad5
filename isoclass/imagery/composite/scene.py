"""One scene of a composite, as it is known before its pixels are opened: its date, its place and its bands."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from isoclass.bands.matching import StoredBands
from isoclass.errors import FileError, UsageError
from isoclass.imagery.leaf import Leaf
from isoclass.imagery.masks.clouds import Clouds
from isoclass.imagery.masks.own_band import OwnBandMask
from isoclass.imagery.masks.sense import says_cloud
from isoclass.imagery.masks.user import open_masks
from isoclass.imagery.scene_names import Listed, is_pattern
from isoclass.imagery.selection import pick
from isoclass.imagery.source import Source
from isoclass.imagery.stored import BandReader, StoredBand
from isoclass.imagery.wrappers.masked import Masked
from isoclass.io.dates import Moment
from isoclass.io.gdal_names import local_file
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.remote import is_remote
from isoclass.io.request import ImageRequest, MaskRequest
from isoclass.runtime.parallel import Resources

AnyBand = Any  # a band of a file, of a product or of an array; each has `info` and `is_usual`

_PLATFORMS = {  # as names of files and catalogues spell them
    "Sentinel-": r"(?:S|sentinel[-_ ]?)([12][A-D])(?![a-z0-9])",
    "Landsat ": r"(?:L[COTEM]0?|landsat[-_ ]?)(\d)(?:(?![a-z0-9])|\d{13})",
    "HLS ": r"HLS\.([LS]30)",
}


class Scene(ABC):
    """A product, an image file, or one date of a cube. `request` says how it is read, and names no other scene."""

    moment: Moment | None = None
    platform = ""  # the satellite, if it is known
    footprint: Grid | None = None  # in degrees, if its metadata tells where it lies
    listed: Listed | None = None  # by which patterns find its other files
    tie_break = ""  # orders the scenes that have one date and one name
    is_on_servers = False
    is_result = False  # whether isoclass made it, as a composite or a map
    doubtful_date_key: object = None  # Scenes that share this have one grid, and a date that may not be their own.
    nodata_values: tuple[float | None, ...] = (None,)  # of its bands, once it is open

    def __init__(self, name: str, available: Sequence[AnyBand], request: ImageRequest) -> None:
        self.name = name
        self.available = available
        self.request = request

    @property
    def sort_key(self) -> tuple[str, ...]:
        """What orders the scenes by time, and otherwise in a way that does not depend on how they were given."""
        return str(self.moment or ""), self.platform, self.title, self.name, self.tie_break

    @property
    def date(self) -> str:
        """Its day, as 2023-06-01, or nothing if it has none."""
        if self.moment is None:
            return ""
        return self.moment.day.isoformat()

    @property
    def input_name(self) -> str:
        """The input that it is, or that it is one scene of."""
        if self.listed:
            return self.listed.paths[0]
        return self.name

    @property
    def title(self) -> str:
        """Its name without any folder, as reports list it."""
        if self.listed:
            return self.listed.stem
        return self.name

    def band_called(self, name: str) -> StoredBand | None:
        """Return the band of this name, in any letter case, or None."""
        for band in self.available:
            if isinstance(band, StoredBand) and (band.info.name or "").casefold() == name.casefold():
                return band
        return None

    def requested_bands(self) -> list[AnyBand]:
        """Return the bands that were asked for, or else those that measure light."""
        if self.request.bands:
            return pick(self.available, self.request.bands, self.name)
        mask_bands = [self.band_called(mask.path) for mask in self.request.masks]
        usual = [band for band in self.available if band.is_usual and band not in mask_bands]
        measurements = [band for band in usual if not _is_quality_layer(band)]
        if not measurements:
            raise FileError(
                f"{self.name} is a quality layer, and no scene; if it is a file of a product, name the products' "
                "folders in place of their files, and otherwise leave it out, or give it to `mask`"
            )
        return measurements

    def matched_bands(self, wanted: StoredBands) -> tuple[list[AnyBand], bool]:
        """Return the scene's bands that stand for the wanted ones, and whether their names make that certain."""
        bands = self.requested_bands()
        usual = list(range(len(bands)))
        if not self.request.bands:
            bands += [band for band in self.available if not band.is_usual]
        infos = [replace(band.info, summary=None) for band in bands]
        match = wanted.match(infos, usual, self.name)
        return [bands[position] for position in match.order], match.is_certain

    def open(self, wanted: StoredBands, resources: Resources, store: TileStore) -> Source:
        """Open the scene with the wanted bands in their order, under its own masks."""
        bands, is_certain = self.matched_bands(wanted)
        source, clouds = self._open(bands, resources, store)
        source.is_surely_matched = is_certain

        if isinstance(source, Leaf) and self.request.nodata is None:
            self.nodata_values = tuple(band.nodata for band in source.chosen)
        for band, request in self._mask_bands():
            clouds.append(OwnBandMask(self.name, band, self._reader_of(band, source), request))
        masks = open_masks(self._mask_files(), source.grid, store)
        if masks or clouds:
            return Masked(source, masks, clouds)
        return source

    @abstractmethod
    def _open(self, bands: list[AnyBand], resources: Resources, store: TileStore) -> tuple[Source, list[Clouds]]:
        """Return a source of these bands, and the cloud masks that come with it."""

    def _reader_of(self, band: StoredBand, source: Source) -> BandReader:
        """Return a reader of one available band, which need not be among those of the `source` that `_open` gave."""
        assert isinstance(source, Leaf)
        return source.reader([band])

    def files(self) -> set[str]:
        """Return the files that are known to be its own."""
        return set()

    def mask_path(self, name: str) -> str:
        """Return the file that a pattern gives this scene. Any other name stays as it is."""
        if not is_pattern(name):
            return name
        if not self.listed:
            raise UsageError(f"{self.name} has no name by which to find {name}; give `mask` one of its variables")
        return self.listed.find(name)

    def check_has_mask(self, pattern: str) -> None:
        """Refuse the scene if the local file that a pattern gives it does not exist."""
        path = self.mask_path(pattern)
        if not is_remote(path) and not os.path.exists(local_file(path)):
            raise FileError(f"{self.name} has no mask {path}; add that file, or leave the scene out")

    def _mask_files(self) -> list[MaskRequest]:
        """Return the masks that patterns give this scene."""
        files = [mask for mask in self.request.masks if not self.band_called(mask.path)]
        return [replace(mask, path=self.mask_path(mask.path)) for mask in files]

    def _mask_bands(self) -> list[tuple[StoredBand, MaskRequest]]:
        """Return the scene's own bands that mask it: those that the user named, and those of a known coding."""
        named = []
        for mask in self.request.masks:
            band = self.band_called(mask.path)
            if band and not (mask.values or mask.bits or _has_known_coding(band)):
                raise self._unknown_coding(band)
            if band:
                named.append((band, mask))
        if self.request.keep_clouds:
            return named

        named_bands = [band for band, _ in named]
        layers = [band for band in self.available if _is_quality_layer(band) and band not in named_bands]
        known = [(band, MaskRequest(band.info.name or "")) for band in layers if _has_known_coding(band)]
        about_cloud = [band for band in layers if _may_mark_cloud(band)]
        if about_cloud and not known and not self.request.masks:
            raise self._unknown_coding(about_cloud[0])
        return named + known

    def _unknown_coding(self, band: StoredBand) -> FileError:
        return FileError(
            f"{self.name} has the band {band.info.name}, which seems to mark cloud in a coding that is not known; "
            f"give `mask={band.info.name}` with its clear values as `mask_values`, or go without by `keep_clouds`"
        )


def platform_in(text: str) -> str:
    """Return the satellite that a name speaks of, in one spelling, or nothing if it speaks of none."""
    for family, pattern in _PLATFORMS.items():
        found = re.search(rf"(?<![a-z0-9])(?:{pattern})", text, re.IGNORECASE)
        if found:
            return family + found[1].upper()
    return ""


def _is_quality_layer(band: AnyBand) -> bool:
    return isinstance(band, StoredBand) and (band.quality is not None or _may_mark_cloud(band))


def _has_known_coding(band: StoredBand) -> bool:
    return band.quality is not None and bool(band.quality.values or band.quality.bits)


def _may_mark_cloud(band: StoredBand) -> bool:
    """Return whether a band is named for cloud, as a mask or as a layer of flags. A band at 1375 nm is light."""
    name = band.info.name or ""
    is_named_so = says_cloud(name) or re.search(r"mask|udm|(?<![a-z])b?qa(?![a-z])", name, re.IGNORECASE)
    return bool(is_named_so) and not band.info.centre
