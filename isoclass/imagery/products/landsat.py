"""Landsat Collection 2, by its MTL file in any of its three forms."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from xml.etree import ElementTree

from isoclass.bands.info import Units
from isoclass.errors import FileError
from isoclass.imagery.products.metadata import CutShort
from isoclass.imagery.products.product import CLOUDS, SURFACE, TOP_OF_ATMOSPHERE, Layer, Product, footprint_of
from isoclass.imagery.quality import QA_PIXEL
from isoclass.imagery.sensors import sensor_of
from isoclass.io.package import Member
from isoclass.io.raster.window import Bounds

Groups = dict[str, dict[str, str]]  # the values of an MTL file, by their group and their key

ABSENT = ("M", "N")  # the values of PRESENT_BAND_n for a band that is missing


def read_landsat(path: str, metadata: bytes, members: Mapping[str, Member]) -> Product:
    """Return the product that an MTL file describes, with those of its files that are among `members`."""
    groups = _groups(metadata)
    if "PRODUCT_METADATA" in groups:
        raise FileError(f"{path} is from before Landsat Collection 2; get it in Collection 2, or name its band files")
    contents = groups["PRODUCT_CONTENTS"]
    image = groups["IMAGE_ATTRIBUTES"]
    name = contents["LANDSAT_PRODUCT_ID"]
    sensor = sensor_of(name)
    if not sensor:
        raise FileError(f"{path} is a Landsat product of a kind that isoclass does not know; name its band files")

    is_level_2 = contents["PROCESSING_LEVEL"].startswith("L2")
    sun_sine = math.sin(math.radians(float(image["SUN_ELEVATION"])))
    warning = ""
    if sun_sine <= 0 and not is_level_2:
        sun_sine = 1
        warning = "the sun is below the horizon, so reflectance is not corrected for it"

    # MSS scenes mark a band that was not acquired, and may still ship a file of zeros for it.
    never_made = tuple(band for band in sensor.bands if contents.get(f"PRESENT_BAND_{_number(band)}") in ABSENT)
    by_file = {file.casefold(): member for file, member in members.items()}
    layers = []
    units = {}
    for band, file in _listed_files(contents).items():
        if is_level_2:
            units[band] = _level_2_units(groups, band)
        else:
            units[band] = _level_1_units(groups, band, sun_sine)
        member = by_file.get(file.casefold())
        if not member or band in never_made:
            continue
        if band in sensor.usual and not units[band]:
            # `understood` reports this like any other key that the metadata lacks.
            raise KeyError(f"REFLECTANCE_MULT_BAND_{_number(band)}")
        layers.append(Layer(band, member.path, member.gdal_name))
    time = f"{image['DATE_ACQUIRED']}T{image.get('SCENE_CENTER_TIME', '')}"
    product = Product(path, name, time, sensor, units, layers, QA_PIXEL, warning=warning, never_made=never_made)
    return replace(product, footprint=_footprint(groups.get("PROJECTION_ATTRIBUTES", {})))


def _footprint(projection: Mapping[str, str]) -> Bounds | None:
    longitudes = [float(value) for key, value in projection.items() if key.endswith("_LON_PRODUCT")]
    latitudes = [float(value) for key, value in projection.items() if key.endswith("_LAT_PRODUCT")]
    return footprint_of(longitudes, latitudes)


def _number(band: str) -> str:
    """Return a band's name as it ends the keys of an MTL file: 4 for B4."""
    return band.removeprefix("B")


def _listed_files(contents: Mapping[str, str]) -> dict[str, str]:
    """Return the name of each band's file, and that of the cloud mask."""
    files = {CLOUDS: contents.get("FILE_NAME_QUALITY_L1_PIXEL", "")}
    for key, file in contents.items():
        found = re.fullmatch(r"FILE_NAME_BAND_(?:ST_B)?(\w+)", key)
        if found:
            files[f"B{found[1]}"] = file
    return files


def _level_2_units(groups: Groups, band: str) -> Units | None:
    """Return a band's reflectance or temperature. The level-1 factors are in another group, under the same keys."""
    reflectance = _units(groups["LEVEL2_SURFACE_REFLECTANCE_PARAMETERS"], "REFLECTANCE", _number(band), SURFACE)
    thermal = groups.get("LEVEL2_SURFACE_TEMPERATURE_PARAMETERS", {})
    return reflectance or _units(thermal, "TEMPERATURE", f"ST_{band}", "kelvin")


def _level_1_units(groups: Groups, band: str, sun_sine: float) -> Units | None:
    """Return a band's reflectance, or else its radiance. `sun_sine` is the sine of the sun's elevation."""
    factors = groups.get("LEVEL1_RADIOMETRIC_RESCALING", {})
    reflectance = _units(factors, "REFLECTANCE", _number(band), TOP_OF_ATMOSPHERE, sun_sine)
    return reflectance or _units(factors, "RADIANCE", _number(band), "radiance")


def _units(group: Mapping[str, str], key: str, band: str, quantity: str, divisor: float = 1) -> Units | None:
    """Return the units that a group's _MULT_ and _ADD_ factors give a band, or None if it lacks either."""
    scale = group.get(f"{key}_MULT_BAND_{band}", "NULL")
    offset = group.get(f"{key}_ADD_BAND_{band}", "NULL")
    if "NULL" in (scale, offset):
        return None
    return Units(float(scale) / divisor, float(offset) / divisor, quantity)


def _groups(metadata: bytes) -> Groups:
    """Parse an MTL file, which is JSON, XML or lines of KEY = VALUE."""
    text = metadata.decode(json.detect_encoding(metadata)).strip()
    if text.startswith("{"):
        return next(iter(json.loads(text).values()))  # The groups lie under one key at the top.
    if text.startswith("<"):
        return _groups_in_xml(text)
    return _groups_in_lines(text)


def _groups_in_xml(text: str) -> Groups:
    groups = {}
    for group in ElementTree.fromstring(text):
        groups[group.tag] = {item.tag: item.text or "" for item in group}
    return groups


def _groups_in_lines(text: str) -> Groups:
    """Parse the text form of an MTL file, in which a line GROUP = NAME begins each group."""
    if not re.search(r"END_GROUP = \w+_METADATA_FILE", text):
        raise CutShort("it lacks its end")
    groups: Groups = {}
    group: dict[str, str] = {}
    for key, value in re.findall(r'(?m)^\s*(\w+) *= *"?([^"\r\n]*)', text):
        if key == "GROUP":
            group = groups.setdefault(value, {})
        group[key] = value.strip()
    return groups
