"""Write points, in the vector format that a name's ending says."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from isoclass.errors import FileError, UsageError
from isoclass.io.crs import is_on_a_globe, reproject
from isoclass.io.gdal_errors import gdal_cause
from isoclass.io.publish import Outputs
from isoclass.io.staging import StagedOutput
from isoclass.runtime.spreadsheet import csv_text

SHAPEFILE_COMPANIONS = (".shx", ".dbf", ".prj", ".cpg")
SHAPEFILE_INDEXES = (".qix", ".sbn", ".sbx")  # which a GIS adds, and which would go on listing the old points
SQLITE_LOGS = ("-wal", "-shm", "-journal")  # SQLite would replay an old GeoPackage's on the new one.
DRIVERS = {
    ".gpkg": "GPKG",
    ".kml": "KML",
    ".json": "GeoJSON",
    ".geojson": "GeoJSON",
    ".csv": "CSV",
    ".xlsx": "XLSX",
    ".ods": "ODS",
}
TABLE_DRIVERS = ("CSV", "XLSX", "ODS")  # These hold coordinates in columns, and no geometries.
COORDINATE_DECIMALS = 9
DEGREE_DECIMALS = 7  # about a centimetre

Fields = Mapping[str, np.ndarray]  # a value for each point, by title


def claim_points(outputs: Outputs, path: str) -> StagedOutput:
    """Claim a file of points as an output, with the other files of a shapefile."""
    companions = []
    stale = []
    if _driver(path) == "ESRI Shapefile":
        stem, _ = os.path.splitext(path)
        companions = [stem + suffix for suffix in SHAPEFILE_COMPANIONS]
        stale = [stem + suffix for suffix in SHAPEFILE_INDEXES]
    elif _driver(path) == "GPKG":
        stale = [path + ending for ending in SQLITE_LOGS]
    return outputs.claim(path, companions, stale)


def write_points(staged: StagedOutput, xs: np.ndarray, ys: np.ndarray, crs: Any, fields: Fields) -> None:
    """Write points with their fields. The field "point" must hold their numbers, which KML shows as their names."""
    driver = _driver(staged.target)
    if driver in TABLE_DRIVERS:
        fields = {**fields, **_coordinate_fields(xs, ys, crs)}
    if "KML" in driver:
        if not is_on_a_globe(crs):
            raise FileError(f"{staged.target}: KML needs a map with a CRS; write a .gpkg or a .csv")
        names = fields["point"].astype(str).astype(object)
        fields = {"Name": names, **fields}
    if driver == "CSV":
        columns = [column.tolist() for column in fields.values()]
        staged.write(csv_text([list(fields), *zip(*columns)]))
    else:
        _write_through_gdal(staged, driver, xs, ys, crs, fields)


def _driver(path: str) -> str:
    """Return the GDAL driver for the ending of a file's name, or refuse an ending that has none."""
    _, suffix = os.path.splitext(path.lower())
    if suffix in DRIVERS:
        return DRIVERS[suffix]
    import pyogrio

    try:
        return pyogrio.detect_write_driver(path)
    except ValueError:
        raise UsageError(f"{path} is no name for points; end it in .gpkg, .csv, .kml, .geojson or .shp") from None


def _coordinate_fields(xs: np.ndarray, ys: np.ndarray, crs: Any) -> Fields:
    """Return the columns x and y for a table, and longitude and latitude too if the CRS can give them."""
    fields = {"x": xs.round(COORDINATE_DECIMALS), "y": ys.round(COORDINATE_DECIMALS)}
    if is_on_a_globe(crs):
        longitudes, latitudes = reproject(xs, ys, crs, "EPSG:4326")
        fields["longitude"] = longitudes.round(DEGREE_DECIMALS)
        fields["latitude"] = latitudes.round(DEGREE_DECIMALS)
    return fields


def _write_through_gdal(
    staged: StagedOutput, driver: str, xs: np.ndarray, ys: np.ndarray, crs: Any, fields: Fields
) -> None:
    """Write the points and their fields, and read the file back to prove that it holds them all."""
    import pyogrio.raw
    import shapely

    options = {"layer": "sample", "driver": driver}
    if crs:
        options["crs"] = crs.to_wkt()
    points = None
    if driver not in TABLE_DRIVERS:
        points = shapely.to_wkb(shapely.points(xs, ys))
        options["geometry_type"] = "Point"
    try:
        pyogrio.raw.write(staged.path, points, list(fields.values()), list(fields), **options)
        _, stored_ids, _, _ = pyogrio.raw.read(staged.path, read_geometry=False, return_fids=True)
    except RuntimeError as error:
        raise FileError(f"{staged.target} could not be written ({gdal_cause(error)}); check the free space") from error
    if len(stored_ids) != len(xs):
        raise FileError(f"{staged.target} does not read back as written; check the free space")
