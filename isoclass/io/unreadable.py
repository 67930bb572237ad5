"""Files that GDAL cannot read: what to tell of them, and what to give instead."""

import os
import re

from isoclass.errors import FileError

_ENVI_REGIONS = "an ENVI region file; in ENVI, export the regions as a shapefile, and give that"
_COLOUR_MAP = "a colour map of QGIS or ArcGIS; write its rows as CSV, with the columns cluster, class, name and colour"
_PARQUET = "GeoParquet, which this GDAL cannot read; save it as a GeoPackage, as with ogr2ogr"
_KINDS_BY_SUFFIX = {
    ".roi": _ENVI_REGIONS,
    ".evf": _ENVI_REGIONS,
    ".parquet": _PARQUET,
    ".geoparquet": _PARQUET,
    ".clr": _COLOUR_MAP,
    ".qml": _COLOUR_MAP,
    ".dim": "the header of a SNAP product; name the .img files in the .data folder beside it",
    ".xls": "an old Excel workbook; save it as .xlsx or CSV",
}
_KINDS_BY_MARK = {
    b"<RegionsOfInterest": _ENVI_REGIONS,
    b"; ENVI Output of ROIs": _ENVI_REGIONS,
    b"QGIS Generated Color Map": _COLOUR_MAP,
}
MARK_WITHIN_BYTES = 200

# How GDAL and its codecs word what they find in a damaged file. They also fail on sound files that they do not know.
_SHOWS_DAMAGE = re.compile(
    r"truncat|corrupt|premature|checksum|CRC error|too (short|small)|end of file|read error|decoding error"
    r"|not enough data|got \d+ bytes, expected"
    r"|(failed to|cannot|can't) read (the )?(directory|TIFF|scanline|\d+ bytes)",
    re.IGNORECASE,
)
_SHOWS_ABSENCE = re.compile(r"no such file|does not exist|response code: 4\d\d", re.IGNORECASE)


def shows_absence(cause: str) -> bool:
    """Return whether GDAL says that it found no such file."""
    return bool(_SHOWS_ABSENCE.search(cause))


def remedy_for(cause: str, known_format: str = "GeoTIFF") -> str:
    """Return the advice for one of GDAL's error messages. It calls a file damaged only if the message shows that."""
    if shows_absence(cause):
        return "check the name"
    if _SHOWS_DAMAGE.search(cause):
        return "it is truncated or damaged, so fetch it again"
    if cause.startswith("Unsupported codec"):  # Older releases of GDAL know only a draft of Zarr 3.
        return "save it by to_zarr(zarr_format=2), or give it to isoclass in Python, from xarray.open_zarr"
    return f"if it is the file that you meant, export it as {known_format} from a program that reads it"


def refuse_if_unreadable(path: str) -> None:
    """Refuse a file of a kind that users often give and that cannot be read, saying what to give instead."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return
    with open(path, "rb") as file:
        head = file.read(MARK_WITHIN_BYTES)
    for mark, kind in _KINDS_BY_MARK.items():
        if mark in head:
            raise FileError(f"{path} is {kind}")
    _, suffix = os.path.splitext(path.lower())
    if suffix in _KINDS_BY_SUFFIX:
        raise FileError(f"{path} is {_KINDS_BY_SUFFIX[suffix]}")
