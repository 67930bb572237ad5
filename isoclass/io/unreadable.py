"""Files that users try and GDAL cannot read: what each is, and what to give instead."""

import os

from isoclass.errors import FileError

_ENVI_REGIONS = "an ENVI region file; in ENVI, export the regions as a shapefile, and give that"
_COLOUR_MAP = "a colour map of QGIS or ArcGIS; write its rows as CSV, with the columns cluster, class, name and colour"
_PARQUET = "GeoParquet, which this GDAL cannot read; save it as a GeoPackage, as with ogr2ogr"
KINDS = {".roi": _ENVI_REGIONS, ".evf": _ENVI_REGIONS, ".parquet": _PARQUET, ".geoparquet": _PARQUET}
KINDS |= {".clr": _COLOUR_MAP, ".qml": _COLOUR_MAP}
KINDS |= {".dim": "the header of a SNAP product; name the .img files in the .data folder beside it"}
KINDS |= {".xls": "an old Excel workbook; save it as .xlsx or CSV"}
_BY_CONTENT = {b"<RegionsOfInterest": _ENVI_REGIONS, b"; ENVI Output of ROIs": _ENVI_REGIONS}
_BY_CONTENT |= {b"QGIS Generated Color Map": _COLOUR_MAP}


def refuse_if_unreadable(path: str) -> None:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return
    with open(path, "rb") as file:
        head = file.read(200)
    by_content = (kind for mark, kind in _BY_CONTENT.items() if mark in head)
    if kind := next(by_content, KINDS.get(os.path.splitext(path)[1].lower())):
        raise FileError(f"{path} is {kind}")
