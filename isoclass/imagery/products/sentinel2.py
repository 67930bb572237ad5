"""Sentinel-2 L1C and L2A, by their MTD_MSIL*.xml."""

import re
from collections.abc import Mapping
from xml.etree import ElementTree

from isoclass.bands.info import Units
from isoclass.imagery.products.product import (
    CLOUDS,
    MSK_CLASSI,
    SURFACE,
    TOP_OF_ATMOSPHERE,
    Layer,
    Product,
    footprint_of,
)
from isoclass.imagery.quality import SCL, QualityLayer
from isoclass.imagery.sensors import MSI
from isoclass.io.package import Member

SATURATED = 65535
FINEST_METRES = dict.fromkeys(("B2", "B3", "B4", "B8"), 10)
FINEST_METRES |= dict.fromkeys(("B5", "B6", "B7", "B8A", "B11", "B12"), 20)

_IMAGE = re.compile(r"GRANULE/[^/]+/IMG_DATA/.*_(?:B0?(\d+A?)|SCL)(?:_(\d+)m)?\.(?:jp2|tiff?)", re.IGNORECASE)
_LEVEL_1_MASK = re.compile(r"GRANULE/[^/]+/QI_DATA/MSK_CLASSI_B00\.(?:jp2|tiff?)", re.IGNORECASE)


def read_sentinel2(path: str, metadata: bytes, members: Mapping[str, Member]) -> Product:
    """Return the product that an MTD_MSIL file describes. Its files are found among `members`, not in the metadata."""
    elements = list(ElementTree.fromstring(metadata).iter())
    text = {}
    for element in elements:
        # Baselines before 02.07 spell their keys L2A_BOA_QUANTIFICATION_VALUE and PRODUCT_URI_2A.
        key = element.tag.removeprefix("L2A_").removesuffix("_2A")
        text[key] = (element.text or "").strip()
    layers = _images(members)
    coding: QualityLayer | None
    if "BOA_QUANTIFICATION_VALUE" in text:
        units = _units(elements, "BOA_ADD_OFFSET", float(text["BOA_QUANTIFICATION_VALUE"]), SURFACE)
        coding = SCL
    else:
        units = _units(elements, "RADIO_ADD_OFFSET", float(text["QUANTIFICATION_VALUE"]), TOP_OF_ATMOSPHERE)
        coding = None  # before baseline 04.00, level 1C has no raster of its clouds
        for file, member in members.items():
            if _LEVEL_1_MASK.fullmatch(file):
                layers.append(Layer(CLOUDS, member.path, member.gdal_name))
                coding = MSK_CLASSI
    name = text["PRODUCT_URI"].removesuffix(".SAFE")
    time = text["PRODUCT_START_TIME"]
    outline = [float(number) for number in text.get("EXT_POS_LIST", "").split()]  # latitude, longitude and so on
    footprint = footprint_of(outline[1::2], outline[::2])
    return Product(
        path, name, time, MSI, units, layers, coding, saturated=SATURATED, finest=FINEST_METRES, footprint=footprint
    )


def _images(members: Mapping[str, Member]) -> list[Layer]:
    """Return a layer for each file of a band or of the scene classification, at each resolution."""
    layers = []
    for file, member in members.items():
        found = _IMAGE.fullmatch(file)
        if not found:
            continue
        number, metres = found.groups()
        name = CLOUDS
        if number:
            name = f"B{number.upper()}"
        layers.append(Layer(name, member.path, member.gdal_name, int(metres or 0)))
    return layers


def _units(
    elements: list[ElementTree.Element], offset_tag: str, divisor: float, quantity: str
) -> dict[str, Units | None]:
    """Return each band's units: reflectance is the stored number plus the band's offset, over `divisor`.

    The offsets are in the elements named `offset_tag`, and are 0 where there is none.
    """
    offsets = {}
    for element in elements:
        if element.tag == offset_tag:
            offsets[int(element.attrib["band_id"])] = float(element.text or "")
    units: dict[str, Units | None] = {}
    for band_id, band in enumerate(MSI.bands):
        units[band] = Units(1 / divisor, offsets.get(band_id, 0) / divisor, quantity)
    return units
