"""A product, whoever made it and however it is packed."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from isoclass.errors import FileError
from isoclass.runtime import journal
from isoclass.scene.sensors import QualityLayer, Sensor
from isoclass.stats.bands import BandInfo, Units

SURFACE, TOP_OF_ATMOSPHERE = "surface reflectance", "top-of-atmosphere reflectance"
CLOUDS = "clouds"  # the name under which a product lists its quality layer


class Layer(NamedTuple):
    """One band of one file. A band may come in several resolutions."""

    name: str
    path: str
    gdal_name: str
    resolution: float = 0  # in metres, if the product says
    band: int = 1


@dataclass(frozen=True)
class ProductBand:
    info: BandInfo
    layer: Layer | None  # None if its file is missing
    product: "Product" = field(compare=False)
    is_usual: bool = True
    is_too_fine: bool = False  # for the resolution that was asked for


@dataclass(frozen=True, eq=False)
class Product:
    path: str
    name: str
    date: str  # as 2023-06-01; empty if it has none
    sensor: Sensor | None
    units: dict[str, Units | None]  # by the bands' names
    layers: list[Layer]
    cloud_coding: QualityLayer | None
    nodata: float | None = 0
    metadata: tuple[str, ...] = ()  # its other files
    warning: str = ""
    own_bands: tuple[BandInfo, ...] = ()  # where it has no sensor

    def __post_init__(self) -> None:
        # Both become parts of file names.
        object.__setattr__(self, "name", re.sub(r"^\W|[^\w.+-]", "_", self.name))
        object.__setattr__(self, "date", self.date[:10] if re.match(r"\d{4}-\d\d-\d\d", self.date) else "")

    @property
    def bands(self) -> dict[str, BandInfo]:
        """Its sensor's usual ones, and the others that are present, in the sensor's order."""
        if not (sensor := self.sensor):
            return {each.name or "": each for each in self.own_bands}
        names = sorted({*sensor.usual, *(each.name for each in self.layers)})
        ordered = [name for number in sensor.bands for name in names if name.partition("_")[0] == number]
        return {name: sensor.identified(BandInfo(name, units=self.units.get(name))) for name in ordered}

    def layer(self, name: str, resolution: int | None) -> Layer | None:
        """The one nearest to that resolution; by default the finest."""
        own = [each for each in self.layers if each.name == name]
        return min(own, key=lambda each: abs(each.resolution - (resolution or 0)), default=None)

    def offered(self, resolution: int | None, is_one_of_several: bool) -> list[ProductBand]:
        """Among several products, each band's name ends in its date."""
        if self.warning:
            journal.warn(f"{self.path}: {self.warning}")
        if resolution and resolution not in {each.resolution for each in self.layers}:
            raise FileError(f"{self.path} ships no files at {resolution} m; drop `resolution`, which is for Sentinel-2")
        bands = []
        for name, info in self.bands.items():
            layer = self.layer(name, resolution)
            is_too_fine = bool(layer and resolution and layer.resolution < resolution)
            # Sentinel-2 ships B8A in place of B8 at 20 and 60 m.
            is_usual = not self.sensor or (name in self.sensor.usual and not (is_too_fine and name == "B8"))
            info = replace(info, name=f"{name}_{self.date}") if is_one_of_several and self.date else info
            bands.append(ProductBand(info, layer, self, is_usual, is_too_fine))
        return bands

    def lacks(self, what: str, remedy: str) -> FileError:
        return FileError(f"{self.path} lacks {what}; let the download end, fetch it again, or {remedy}")
