"""Landsat Collection 2, by its MTL file in any of its three forms."""

import json
import math
import re
from collections.abc import Mapping
from xml.etree import ElementTree

from isoclass.errors import FileError
from isoclass.io.package import Member
from isoclass.scene.products.product import CLOUDS, SURFACE, TOP_OF_ATMOSPHERE, Layer, Product
from isoclass.scene.sensors import QA_PIXEL, sensor_of
from isoclass.stats.bands import Units

Groups = dict[str, dict[str, str]]


def read_landsat(path: str, metadata: bytes, members: Mapping[str, Member]) -> Product:
    groups = _groups(metadata)
    if "PRODUCT_METADATA" in groups:
        raise FileError(f"{path} is from before Landsat Collection 2; download it anew, or name its band files")
    contents, image = groups["PRODUCT_CONTENTS"], groups["IMAGE_ATTRIBUTES"]
    if not (sensor := sensor_of(name := contents["LANDSAT_PRODUCT_ID"])):
        raise FileError(f"{path} is a Landsat product of a kind that isoclass does not know; name its band files")
    by_name = {name.casefold(): member for name, member in members.items()}
    keys = {CLOUDS: "FILE_NAME_QUALITY_L1_PIXEL"}
    keys |= {f"B{found[2]}": key for key in contents if (found := re.fullmatch(r"FILE_NAME_BAND_(ST_B)?(\w+)", key))}
    files = {band: by_name.get(contents.get(key, "").casefold()) for band, key in keys.items()}
    layers = [Layer(band, *member[:2]) for band, member in files.items() if member]

    is_level_2, elevation = contents["PROCESSING_LEVEL"].startswith("L2"), float(image["SUN_ELEVATION"])
    is_night = elevation <= 0 and not is_level_2
    level_1 = groups.get("LEVEL1_RADIOMETRIC_RESCALING", {})

    def units(band: str) -> Units | None:
        if is_level_2:  # the level-1 factors are there too, under the same keys
            reflective = _units(groups["LEVEL2_SURFACE_REFLECTANCE_PARAMETERS"], "REFLECTANCE", band[1:], SURFACE)
            thermal = groups.get("LEVEL2_SURFACE_TEMPERATURE_PARAMETERS", {})
            return reflective or _units(thermal, "TEMPERATURE", f"ST_{band}", "kelvin")
        sun = 1 if is_night else math.sin(math.radians(elevation))
        reflective = _units(level_1, "REFLECTANCE", band[1:], TOP_OF_ATMOSPHERE, sun)
        return reflective or _units(level_1, "RADIANCE", band[1:], "radiance")

    known = {band: units(band) for band in keys}
    if unknown := [each.name for each in layers if each.name in sensor.usual and not known[each.name]]:
        raise KeyError(f"REFLECTANCE_MULT_BAND_{unknown[0][1:]}")
    warning = "the sun is below the horizon, so reflectance is not corrected for it" * is_night
    return Product(path, name, image["DATE_ACQUIRED"], sensor, known, layers, QA_PIXEL, warning=warning)


def _units(group: Mapping[str, str], key: str, band: str, quantity: str, divisor: float = 1) -> Units | None:
    scale, offset = (group.get(f"{key}_{term}_BAND_{band}", "NULL") for term in ("MULT", "ADD"))
    return None if "NULL" in (scale, offset) else Units(float(scale) / divisor, float(offset) / divisor, quantity)


def _groups(metadata: bytes) -> Groups:
    text = metadata.decode(json.detect_encoding(metadata)).strip()
    if text.startswith("{"):
        return next(iter(json.loads(text).values()))
    if text.startswith("<"):
        return {group.tag: {item.tag: item.text or "" for item in group} for group in ElementTree.fromstring(text)}
    if not re.search(r"END_GROUP = \w+_METADATA_FILE", text):
        raise ValueError("it lacks its end")
    groups: Groups = {}
    group: dict[str, str] = {}
    for key, value in re.findall(r'(?m)^\s*(\w+) *= *"?([^"\r\n]*)', text):
        if key == "GROUP":
            group = groups.setdefault(value, {})
        group[key] = value.strip()
    return groups
