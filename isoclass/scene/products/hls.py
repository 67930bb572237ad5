"""Harmonized Landsat and Sentinel-2, version 2, by the names of its files."""

import re
from collections.abc import Mapping
from datetime import datetime

from isoclass.io.package import Member
from isoclass.scene.products.product import CLOUDS, SURFACE, Layer, Product
from isoclass.scene.sensors import FMASK, MSI, OLI
from isoclass.stats.bands import Units

FILL = -9999


def hls_units(name: str, band: str) -> Units:
    return Units(0.01, 0, "celsius") if ".L30." in name and band in ("B10", "B11") else Units(0.0001, 0, SURFACE)


def read_hls(path: str, name: str, members: Mapping[str, Member]) -> Product:
    layers = [
        Layer(f"B{found[1]}" if found[1] else CLOUDS, *member[:2])
        for file, member in members.items()
        if (found := re.fullmatch(re.escape(name) + r"\.(?:B0?(\d+A?)|Fmask)\.(?i:tif)", file))
    ]
    sensor, date = OLI if ".L30." in name else MSI, datetime.strptime(name.split(".")[3][:7], "%Y%j").isoformat()
    return Product(
        path, name, date, sensor, {band: hls_units(name, band) for band in sensor.bands}, layers, FMASK, FILL
    )
