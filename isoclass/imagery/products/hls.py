"""Harmonized Landsat and Sentinel-2, version 2, by the names of its files."""

import re
from collections.abc import Mapping
from datetime import datetime

from isoclass.bands.info import Units
from isoclass.imagery.products.product import CLOUDS, SURFACE, Layer, Product
from isoclass.imagery.quality import FMASK
from isoclass.imagery.sensors import MSI, OLI, Sensor
from isoclass.io.package import Member

FILL = -9999


def hls_units(sensor: Sensor, band: str) -> Units:
    """Return the units of a band, which are the same in every granule."""
    if sensor is OLI and band in ("B10", "B11"):
        return Units(0.01, 0, "celsius")
    return Units(0.0001, 0, SURFACE)


def read_hls(path: str, name: str, members: Mapping[str, Member]) -> Product:
    """Return the granule of this name, such as HLS.L30.T18SUJ.2023152T154000.v2.0."""
    layers = []
    for file, member in members.items():
        found = re.fullmatch(re.escape(name) + r"\.(?:B0?(\d+A?)|Fmask)\.(?i:tif)", file)
        if not found:
            continue
        band = CLOUDS
        if found[1]:
            band = f"B{found[1]}"
        layers.append(Layer(band, member.path, member.gdal_name))
    sensor = MSI
    if ".L30." in name:
        sensor = OLI
    acquired = name.split(".")[3]  # such as 2023152T154000
    time = datetime.strptime(acquired, "%Y%jT%H%M%S").isoformat()
    units: dict[str, Units | None] = {band: hls_units(sensor, band) for band in sensor.bands}
    return Product(path, name, time, sensor, units, layers, FMASK, FILL)
