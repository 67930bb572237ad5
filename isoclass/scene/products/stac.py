"""A STAC item, in a file or on a server."""

import math
import os
import re
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from isoclass.errors import FileError
from isoclass.io import remote
from isoclass.io.package import MAX_METADATA_BYTES
from isoclass.io.raster.dataset import gdal_name
from isoclass.io.text import read_bytes
from isoclass.scene.products.hls import FILL, hls_units
from isoclass.scene.products.landsat import read_landsat
from isoclass.scene.products.product import CLOUDS, SURFACE, TOP_OF_ATMOSPHERE, Layer, Product
from isoclass.scene.products.sentinel2 import read_sentinel2
from isoclass.scene.sensors import FMASK, MSI, QA_PIXEL, SCL, Sensor, sensor_of
from isoclass.stats.bands import COMMON_NAMES, BandInfo, Units, nanometres

Json = dict[str, Any]
CLOUD_LAYERS = {"qa_pixel": QA_PIXEL, "scl": SCL, "fmask": FMASK}
LANDSAT_SURFACE = Units(2.75e-5, -0.2, SURFACE)  # for all of Collection 2


class Found(NamedTuple):
    layer: Layer
    fields: Json  # those of the band over those of its asset, without prefixes such as eo:


def fetch(address: str) -> bytes:
    return (remote.fetch if remote.is_remote(address) else read_bytes)(address, MAX_METADATA_BYTES)


def read_item(path: str, item: Json) -> Product:
    properties, assets = _unprefixed(item["properties"]), item["assets"]
    files = {key: os.path.basename(urlsplit(asset["href"]).path) for key, asset in assets.items()}
    about = " ".join(str(properties.get(key, "")) for key in ("platform", "constellation", "instruments"))
    sensor = sensor_of(item["id"]) or sensor_of(" ".join(files.values())) or sensor_of(about, by_platform=True)
    found, coding = [], None
    for key, asset in sorted(assets.items(), key=lambda pair: files[pair[0]].lower().endswith(".jp2")):
        address, bands = _address(path, asset["href"]), _bands(asset, properties)
        layer = Layer(CLOUDS, address, gdal_name(address), _resolution(bands[0], files[key]))
        if word := re.search(r"(?<![a-z])(qa_pixel|scl|fmask)(?![a-z])", f"{key} {files[key]}".lower()):
            found.append(Found(layer, {}))
            coding = CLOUD_LAYERS[word[1]]
        elif not {"thumbnail", "overview", "metadata", "visual"} & {key, *asset.get("roles", ())}:
            names = [_name(sensor, band, key, files[key], len(bands)) for band in bands]
            found += [Found(layer._replace(name=n, band=i), b) for i, (n, b) in enumerate(zip(names, bands), 1) if n]
    layers = [each.layer for each in found]
    fields = {each.layer.name: each.fields for each in reversed(found) if each.layer.name != CLOUDS}
    if not fields:
        raise FileError(f"{path} is a STAC item with no band that has a common name; name the files of its assets")

    date, nodata = properties.get("datetime") or properties.get("start_datetime") or "", _nodata(fields)
    if not sensor:
        infos = tuple(_info(name, fields[name]) for name in dict.fromkeys(e.name for e in layers) if name in fields)
        return Product(path, item["id"], date, None, {}, layers, coding, nodata, own_bands=infos)
    clues = " ".join([item["id"], *files.values(), *(str(properties.get(key)) for key in ("product_type", "level"))])
    is_hls, is_level_1 = "HLS." in clues, bool(re.search(r"L1C|MSI1C|_L1(TP|GT|GS)_", clues))
    if is_hls:
        units: dict[str, Units | None] = {name: hls_units(clues, name) for name in fields}
    else:
        units = _sensor_units(path, item, sensor, fields, is_level_1)
    coding = FMASK if is_hls else QA_PIXEL if sensor is not MSI else None if is_level_1 else SCL
    warning = "" if any(units.values()) else "the item gives no scale and offset, so values stay as they are stored"
    nodata = nodata if nodata is not None else FILL if is_hls else 0
    return Product(path, item["id"], date, sensor, units, layers, coding, nodata, warning=warning)


def _unprefixed(fields: Json) -> Json:
    return {key.rpartition(":")[2]: value for key, value in fields.items()}


def _bands(asset: Json, properties: Json) -> list[Json]:
    """STAC 1.1 has one list of bands, and 1.0 two. Before, an asset counted through the item's list."""
    lists = [asset[key] for key in ("bands", "eo:bands", "raster:bands") if asset.get(key)]
    bands = [_unprefixed(asset) for _ in range(max(map(len, lists), default=1))]
    for entries in lists:
        for band, entry in zip(bands, entries):
            band |= _unprefixed(properties["bands"][entry] if isinstance(entry, int) else entry)
    return bands


def _name(sensor: Sensor | None, band: Json, key: str, file: str, count: int) -> str | None:
    common_name = band.get("common_name") or (key if key in COMMON_NAMES else None)
    if not sensor:
        return common_name and band.get("name", common_name)
    if not file.lower().endswith((".tif", ".tiff", ".jp2")) or re.search(r"MSK_|_(TCI|PVI)", file):
        return None
    texts = band.get("name", ""), *((key, file) if count == 1 else ())
    by_colour = {colour: number for number, (colour, _) in sensor.bands.items()}
    by_colour.setdefault("nir08", by_colour.get("nir", ""))  # as catalogues call Landsat's
    numbers = [BandInfo(text).number for text in texts]
    return next(filter(None, (*numbers, *(by_colour.get(text or "") for text in (*texts, common_name)))), None)


def _resolution(fields: Json, file: str) -> float:
    named = re.search(r"_(\d+)m\.", file)
    return float(named[1] if named else fields.get("spatial_resolution") or fields.get("gsd") or 0)


def _address(path: str, href: str) -> str:
    if remote.is_remote(path):
        if not re.match(r"(https?|s3|gs|az)://", address := urljoin(path, href)):
            raise FileError(f"{path} is on a server, and names {href}, which is not; only a local item may name files")
        return address
    folder, file = os.path.dirname(path), os.path.basename(urlsplit(href).path)
    if remote.is_remote(href):  # a name with a date is this scene's alone, so a file that has it is a copy
        return beside if re.search(r"\d{7}", file) and os.path.isfile(beside := os.path.join(folder, file)) else href
    local = os.path.normpath(os.path.join(folder, href.removeprefix("file://")))
    return local if os.path.exists(local) else unquote(local)


def _nodata(fields: dict[str, Json]) -> float | None:
    values = {float(band["nodata"]) for band in fields.values() if band.get("nodata") is not None}
    return values.pop() if len(values) == 1 else None


def _declared(band: Json, quantity: str | None = None, divisor: float = 1) -> Units | None:
    scale, offset = float(band.get("scale") or 1), float(band.get("offset") or 0)
    return Units(scale / divisor, offset / divisor, quantity) if (scale, offset) != (1, 0) else None


def _info(name: str, band: Json) -> BandInfo:
    centre = nanometres(float(band.get("center_wavelength") or 0), "")
    return BandInfo(name, band.get("common_name", name), centre, units=_declared(band))


def _sensor_units(
    path: str, item: Json, sensor: Sensor, fields: dict[str, Json], is_level_1: bool
) -> dict[str, Units | None]:
    """By the item's own factors; else by the product's metadata, if that is an asset; else by its baseline."""
    properties, quantity = _unprefixed(item["properties"]), TOP_OF_ATMOSPHERE if is_level_1 else SURFACE
    needs_sun = is_level_1 and sensor is not MSI  # such factors may also give radiance
    sun = math.sin(math.radians(properties.get("sun_elevation", 90))) if needs_sun else 1
    units = {
        name: _declared(band, band["unit"]) if band.get("unit") else _declared(band, quantity, sun if sun > 0 else 1)
        for name, band in fields.items()
    }
    hrefs = [asset["href"] for asset in item["assets"].values()]
    metadata = [href for href in hrefs if re.search(r"(_MTL|MTD_MSIL..|product_metadata)\.\w+($|\?)", href)]
    is_complete = all(units[name] for name in sensor.usual if name in units)
    if sensor is not MSI and not is_level_1:
        return {
            name: units[name] or (LANDSAT_SURFACE if name in sensor.usual or name == "B1" else None) for name in units
        }
    if metadata and (needs_sun or not is_complete):
        read = read_sentinel2 if sensor is MSI else read_landsat
        units |= read(path, fetch(_address(path, metadata[0])), {}).units
    elif not is_complete and (baseline := properties.get("processing_baseline")):
        units = dict.fromkeys(units, Units(0.0001, -0.1 if float(baseline) >= 4 else 0, quantity))
    if properties.get("boa_offset_applied"):  # Earth Search has taken it off the pixels, and still declares it
        units = {name: each and replace(each, offset=0) for name, each in units.items()}
    return units
