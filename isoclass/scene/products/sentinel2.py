"""Sentinel-2 L1C and L2A, by their MTD_MSIL*.xml."""

import re
from collections.abc import Mapping
from xml.etree import ElementTree

from isoclass.io.package import Member
from isoclass.scene.products.product import CLOUDS, SURFACE, TOP_OF_ATMOSPHERE, Layer, Product
from isoclass.scene.sensors import MSI, SCL
from isoclass.stats.bands import Units

_IMAGE = re.compile(r"GRANULE/[^/]+/IMG_DATA/.*_(?:B0?(\d+A?)|SCL)(?:_(\d+)m)?\.(?:jp2|tiff?)", re.IGNORECASE)


def read_sentinel2(path: str, metadata: bytes, members: Mapping[str, Member]) -> Product:
    """The files that are there count, and not those that the metadata lists."""
    elements = list(ElementTree.fromstring(metadata).iter())
    # Baselines before 02.07 spell their keys L2A_BOA_QUANTIFICATION_VALUE and PRODUCT_URI_2A.
    text = {re.sub(r"^L2A_|_2A$", "", each.tag): (each.text or "").strip() for each in elements}
    is_surface = "BOA_QUANTIFICATION_VALUE" in text
    divisor = float(text["BOA_QUANTIFICATION_VALUE" if is_surface else "QUANTIFICATION_VALUE"])
    tag, quantity = ("BOA_ADD_OFFSET", SURFACE) if is_surface else ("RADIO_ADD_OFFSET", TOP_OF_ATMOSPHERE)
    offsets = {int(each.attrib["band_id"]): float(each.text or "") for each in elements if each.tag == tag}
    units: dict[str, Units | None] = {
        band: Units(1 / divisor, offsets.get(id, 0) / divisor, quantity) for id, band in enumerate(MSI.bands)
    }
    layers = [
        Layer(f"B{found[1].upper()}" if found[1] else CLOUDS, *member[:2], int(found[2] or 0))
        for name, member in members.items()
        if (found := _IMAGE.fullmatch(name))
    ]
    name = text["PRODUCT_URI"].removesuffix(".SAFE")
    return Product(path, name, text["PRODUCT_START_TIME"], MSI, units, layers, SCL if is_surface else None)
