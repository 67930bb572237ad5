"""A STAC item, in a file or on a server."""

import re
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real

from isoclass.bands.info import COMMON_NAMES, BandInfo, Units, nanometres
from isoclass.errors import FileError
from isoclass.imagery.products import hls, sentinel2, stac_units
from isoclass.imagery.products.product import MSK_CLASSI, Layer, Product
from isoclass.imagery.products.stac_assets import Asset, Json, read_assets, unprefixed
from isoclass.imagery.products.stac_clouds import cloud_mask, mask_name
from isoclass.imagery.quality import FMASK, QA_PIXEL, SCL
from isoclass.imagery.sensors import MSI, Sensor, sensor_of
from isoclass.io.raster.window import Bounds
from isoclass.io.remote import IMAGE_SUFFIXES

NOT_BANDS = {"thumbnail", "overview", "metadata", "visual"}  # as an asset's key or role


def read_item(path: str, item: Json, home: str) -> Product:
    """Return the product that an item describes. Its relative addresses start from `home`."""
    properties = unprefixed(item["properties"])
    assets = read_assets(item, home)
    sensor = _sensor(item["id"], properties, assets)
    layers, bands = _bands(assets, sensor)
    if not bands:
        raise FileError(f"{path} is a STAC item with no band that has a common name; name the files of its assets")

    # An extension's field of one of these names, such as the time of processing, must not stand in for them.
    time = item["properties"].get("datetime") or item["properties"].get("start_datetime") or ""
    product = Product(
        path,
        item["id"],
        time,
        sensor,
        units={},
        layers=layers,
        cloud_coding=None,
        nodata=_nodata(bands),
        is_catalogued=True,
        platform=str(properties.get("platform") or ""),
        footprint=_footprint(item.get("bbox")),
    )
    if sensor:
        product = _of_known_sensor(product, sensor, bands, properties, assets)
    else:
        product = replace(product, own_bands=tuple(_info(name, fields) for name, fields in bands.items()))
    if properties.get("boa_offset_applied"):  # Earth Search has taken it off the pixels, and still declares it
        product = _without_offsets(product)
    coding, cloud_layers = cloud_mask(assets, product.cloud_coding)
    return replace(product, layers=layers + cloud_layers, cloud_coding=coding)


def _footprint(bbox: object) -> Bounds | None:
    """Return an item's west, south, east and north, or None if its bbox is not four or six numbers."""
    if not isinstance(bbox, list) or len(bbox) not in (4, 6) or not all(isinstance(edge, Real) for edge in bbox):
        return None
    upper = len(bbox) // 2  # With six, each corner has a height too.
    return bbox[0], bbox[1], bbox[upper], bbox[upper + 1]


def _sensor(item_id: str, properties: Json, assets: Sequence[Asset]) -> Sensor | None:
    """Return the sensor that an item's id shows, or else the names of its files, or else its platform."""
    files = " ".join(asset.file for asset in assets)
    platform = " ".join(str(properties.get(key, "")) for key in ("platform", "constellation", "instruments"))
    return sensor_of(item_id) or sensor_of(files) or sensor_of(platform, by_platform=True)


def _bands(assets: Sequence[Asset], sensor: Sensor | None) -> tuple[list[Layer], dict[str, Json]]:
    """Return the files of the bands, and by each band's name the fields of the first asset that has it."""
    layers = []
    bands: dict[str, Json] = {}
    for asset in assets:
        if mask_name(asset) or NOT_BANDS & {asset.key, *asset.roles}:
            continue
        for index, fields in enumerate(asset.bands, 1):
            name = _band_name(asset, fields, sensor)
            if name:
                layers.append(asset.layer(name, index))
                bands.setdefault(name, fields)
    return layers, bands


def _band_name(asset: Asset, fields: Json, sensor: Sensor | None) -> str | None:
    """Return the name by which a product lists one band of an asset, or None if it is not a band to list.

    That is the sensor's number for it, such as B4. Without a sensor, only a band that has a common name is listed,
    under its own name or else that one.
    """
    common_name = fields.get("common_name")
    if not common_name and asset.key in COMMON_NAMES:
        common_name = asset.key
    if not sensor:
        if not common_name:
            return None
        return fields.get("name", common_name)
    if not asset.file.lower().endswith(IMAGE_SUFFIXES) or re.search(r"MSK_|_(TCI|PVI)", asset.file):
        return None

    names = [fields.get("name") or ""]
    if len(asset.bands) == 1:
        names += [asset.key, asset.file]
    for name in names:
        number = BandInfo(name).number
        if number:
            return number
    by_common_name = {name: number for number, (name, _) in sensor.bands.items()}
    if "nir" in by_common_name:
        by_common_name.setdefault("nir08", by_common_name["nir"])  # as catalogues call Landsat's
    for name in (*names, common_name):
        if name in by_common_name:
            return by_common_name[name]
    return None


def _of_known_sensor(
    product: Product, sensor: Sensor, bands: dict[str, Json], properties: Json, assets: Sequence[Asset]
) -> Product:
    """Add what the makers of such products document: the units, the special values and the kind of cloud mask."""
    files = [asset.file for asset in assets]
    clues = " ".join([product.name, *files, str(properties.get("product_type")), str(properties.get("level"))])
    is_level_1 = bool(re.search(r"L1C|MSI1C|_L1(TP|GT|GS)_", clues))
    nodata = 0
    units: stac_units.UnitsByBand
    if "HLS." in clues:
        units = {name: hls.hls_units(sensor, name) for name in bands}
        coding = FMASK
        nodata = hls.FILL
    elif sensor is MSI:
        units = stac_units.sentinel2_units(bands, properties, assets, is_level_1)
        coding = MSK_CLASSI if is_level_1 else SCL
        product = replace(product, saturated=sentinel2.SATURATED, finest=sentinel2.FINEST_METRES)
    elif is_level_1:
        units = stac_units.landsat_level_1_units(bands, properties, assets, sensor)
        coding = QA_PIXEL
    else:
        has_qa_pixel = any(mask_name(asset) == "qa_pixel" for asset in assets)
        units = stac_units.landsat_level_2_units(bands, sensor, has_qa_pixel or "_L2S" in clues)
        coding = QA_PIXEL

    if product.nodata is None:
        product = replace(product, nodata=nodata)
    if not any(units.values()):
        product = replace(product, warning="the item gives no scale and offset, so values stay as they are stored")
    return replace(product, units=units, cloud_coding=coding)


def _without_offsets(product: Product) -> Product:
    units = {name: _without_offset(units) for name, units in product.units.items()}
    own_bands = tuple(replace(band, units=_without_offset(band.units)) for band in product.own_bands)
    return replace(product, units=units, own_bands=own_bands)


def _without_offset(units: Units | None) -> Units | None:
    if units is None:
        return None
    return replace(units, offset=0)


def _nodata(bands: dict[str, Json]) -> float | None:
    """Return the nodata value, if the bands that declare one agree."""
    values = {float(fields["nodata"]) for fields in bands.values() if fields.get("nodata") is not None}
    if len(values) == 1:
        return values.pop()
    return None


def _info(name: str, fields: Json) -> BandInfo:
    """Describe a band of an unknown sensor by the item's fields for it."""
    centre = nanometres(float(fields.get("center_wavelength") or 0), "")
    return BandInfo(name, fields.get("common_name", name), centre, units=stac_units.declared_units(fields))
