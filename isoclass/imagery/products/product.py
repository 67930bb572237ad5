"""A product, whoever made it and however it is packed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from isoclass.bands.info import BandInfo, Units
from isoclass.errors import FileError
from isoclass.imagery.quality import QualityLayer
from isoclass.imagery.sensors import MSI, Sensor
from isoclass.io import remote
from isoclass.io.raster.window import Bounds
from isoclass.records import record
from isoclass.runtime import journal

SURFACE = "surface reflectance"
TOP_OF_ATMOSPHERE = "top-of-atmosphere reflectance"
CLOUDS = "clouds"  # the name under which a product lists its quality layer
MSK_CLASSI = QualityLayer("MSK_CLASSI", values=(0,))  # of Sentinel-2's level 1C


class Layer(NamedTuple):
    """One band of one file. A band may come in several resolutions."""

    name: str
    path: str
    gdal_name: str
    resolution: float = 0  # in metres, if the product says
    band: int = 1
    refusal: str = ""  # why the file may not be read, which matters only if it is needed


@record
class ProductBand:
    """An available band of a product, whose file has not been opened."""

    info: BandInfo
    layer: Layer | None  # None if its file is missing
    product: "Product"
    name: str  # in its product, without a date
    is_usual: bool = True
    is_too_fine: bool = False  # for the resolution that was asked for


@dataclass(frozen=True, eq=False)
class Product:
    """Which files of a product are which bands, and what their numbers mean."""

    path: str
    name: str
    time: str  # as 2023-06-01T10:04:07Z, or only the day; empty if it has none
    sensor: Sensor | None
    units: dict[str, Units | None]  # by the bands' names
    layers: list[Layer]
    cloud_coding: QualityLayer | None
    nodata: float | None = 0
    saturated: float | None = None  # the number that marks a pixel too bright to be measured
    metadata: tuple[str, ...] = ()  # its other files
    warning: str = ""
    own_bands: tuple[BandInfo, ...] = ()  # where it has no sensor
    never_made: tuple[str, ...] = ()  # the bands that its metadata says it was made without
    finest: dict[str, int] = field(default_factory=dict)  # in metres, for bands that ship in several resolutions
    is_catalogued: bool = False  # its units are a catalogue's word about files that others may have reprocessed
    platform: str = ""  # the satellite, if the product's name does not tell it
    footprint: Bounds | None = None  # west, south, east and north in degrees; across 180 degrees, east is the lower

    def __post_init__(self) -> None:
        """Make the name safe, since it becomes a part of file names."""
        object.__setattr__(self, "name", re.sub(r"^\W|[^\w.+-]", "_", self.name))

    @property
    def date(self) -> str:
        """Return its day, as 2023-06-01, or nothing if it has none."""
        day = re.match(r"\d{4}-\d\d-\d\d", self.time)
        if not day:
            return ""
        return day[0]

    @property
    def bands(self) -> dict[str, BandInfo]:
        """Return its sensor's usual bands and the others that are present, in the sensor's order."""
        if not self.sensor:
            return {band.name or "": band for band in self.own_bands}
        names = sorted({*self.sensor.usual, *(layer.name for layer in self.layers)})
        bands = {}
        for number in self.sensor.bands:
            for name in names:
                if name.partition("_")[0] == number:  # ETM+ has B6_VCID_1 and B6_VCID_2
                    bands[name] = self.sensor.identified(BandInfo(name, units=self.units.get(name)))
        return bands

    @property
    def cloud_bands(self) -> tuple[int, ...]:
        """Return the bands of its mask's file that mark cloud."""
        if self.cloud_coding == MSK_CLASSI:
            return (1, 2)  # opaque cloud and cirrus; the third is snow
        return (1,)

    def local_files(self) -> set[str]:
        """Return those of its files that are not on a server."""
        names = [*self.metadata, *(layer.path for layer in self.layers)]
        return {name for name in names if not remote.is_remote(name)}

    def layer(self, name: str, resolution: int | None) -> Layer | None:
        """Return the band's file that is nearest to that resolution; by default the finest."""
        own = [layer for layer in self.layers if layer.name == name]
        readable = [layer for layer in own if not layer.refusal]
        wanted = resolution or 0
        return min(readable or own, key=lambda layer: abs(layer.resolution - wanted), default=None)

    def available_bands(self, resolution: int | None, is_one_of_several: bool) -> list[ProductBand]:
        """Return the bands to choose from. Among several products, each band's name ends in its date."""
        if self.warning:
            journal.warn(f"{self.path}: {self.warning}")
        if resolution and resolution not in {layer.resolution for layer in self.layers}:
            raise FileError(f"{self.path} ships no files at {resolution} m; drop `resolution`")
        bands = []
        for name, info in self.bands.items():
            layer = self.layer(name, resolution)
            is_usual = self._is_usual(name, resolution)
            if not layer and not is_usual:
                continue
            if is_one_of_several and self.date:
                info = replace(info, name=f"{name}_{self.date}")
            is_too_fine = bool(layer and resolution and layer.resolution < resolution)
            bands.append(ProductBand(info, layer, self, name, is_usual, is_too_fine))
        return bands

    def _is_usual(self, name: str, resolution: int | None) -> bool:
        """Return whether a band is classified by default at this resolution."""
        if not self.sensor:
            return True
        if self.sensor is MSI and name == "B8" and resolution in (20, 60):
            layer = self.layer(name, resolution)
            return layer is not None and layer.resolution >= resolution  # at these, B8A usually ships in its place
        return name in self.sensor.usual

    def file_of(self, band: ProductBand, resolution: int | None) -> Layer:
        """Return the file of a band that was chosen, with a warning if it is coarser than the user expects."""
        layer = band.layer
        if not layer:
            raise self._missing_band_error(band, resolution)
        if layer.refusal:
            raise FileError(layer.refusal)
        expected = max(self.finest.get(band.name, layer.resolution), resolution or 0)
        if layer.resolution > expected:
            journal.warn(
                f"{self.path} has no {expected:g} m file of {band.name}, which is read at {layer.resolution:g} m"
            )
        return layer

    def _missing_band_error(self, band: ProductBand, resolution: int | None) -> FileError:
        """Return the error for a chosen band whose file is missing, which suggests the bands that are there."""
        title = f"its band {band.name} ({band.info.common_name})"
        present = [name for name in self.bands if self.layer(name, resolution)]
        others = [name for name in present if self._is_usual(name, resolution)] or present
        if not others:
            return FileError(f"{self.path} has the file of none of its bands; put them with its metadata")
        remedy = f"classify and train without it, as with `bands={','.join(others)}`"
        if band.name in self.never_made:
            return FileError(f"{self.path} was made without {title}; {remedy}")
        return FileError(f"{self.path} lacks {title}; add its file, or {remedy}")

    def cloud_file(self, resolution: int | None) -> Layer:
        """Return the file of the cloud mask, for a product that has a `cloud_coding`."""
        assert self.cloud_coding
        name = self.cloud_coding.name
        layer = self.layer(CLOUDS, resolution)
        if not layer:
            raise FileError(f"{self.path} lacks its cloud mask ({name}); add its file, or go without by `keep_clouds`")
        if layer.refusal:
            raise FileError(layer.refusal)
        if not (self.cloud_coding.values or self.cloud_coding.bits):
            raise FileError(
                f"{self.path} has a cloud mask ({name}) whose coding is unknown; give `keep_clouds`, and to apply "
                f"the mask, give {layer.path} as `mask` with its clear values as `mask_values`"
            )
        return layer


def footprint_of(longitudes: Sequence[float], latitudes: Sequence[float]) -> Bounds | None:
    """Return the bounds of a product's outline, which may cross 180 degrees, or None if it has no points."""
    if not longitudes or not latitudes:
        return None
    first = longitudes[0]
    by_easting = sorted(longitudes, key=lambda longitude: (longitude - first + 180) % 360)
    return by_easting[0], min(latitudes), by_easting[-1], max(latitudes)
