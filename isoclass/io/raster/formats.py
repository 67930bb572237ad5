"""Which format an output image gets, and which files come and go with it."""

import os

from isoclass.errors import UsageError
from isoclass.io.publish import Outputs
from isoclass.io.request import FORMATS, SUFFIX_FORMATS, RasterTarget
from isoclass.io.staging import StagedOutput

QUANTITY_TAG = "isoclass_quantity"  # of a band: what its values measure, such as surface reflectance
COMMAND_TAG = "ISOCLASS_COMMAND"
STALE_SUFFIXES = (".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr", ".msk.aux.xml", ".aux", ".vat.dbf")
FOREIGN_SUFFIXES = ".jpg .jpeg .jp2 .gif .bmp .webp .nc .hdf .h5 .gpkg .vrt .asc .hdr .shp .json .geojson .csv .txt"


def format_of(target: RasterTarget) -> str:
    """Return the GDAL driver that writes a target: the one that was asked for, or that of its suffix."""
    suffix = os.path.splitext(target.path)[1].lower()
    if suffix == ".hdr":
        raise UsageError(f"{target.path} would be a header; name the ENVI data file, as in classes.dat")
    if not target.format and suffix in FOREIGN_SUFFIXES.split():
        raise UsageError(f"{target.path}: isoclass writes no {suffix} images; use .tif, or one of {', '.join(FORMATS)}")
    return target.format or SUFFIX_FORMATS.get(suffix, "GTiff")


def claim_raster(outputs: Outputs, target: RasterTarget, replace: bool = False) -> StagedOutput:
    """Claim a raster with its header, and with the side files that would be stale once it is replaced."""
    headers = []
    if format_of(target) == "ENVI":
        headers.append(os.path.splitext(target.path)[0] + ".hdr")
    stale = [target.path + suffix for suffix in STALE_SUFFIXES]
    return outputs.claim(target.path, headers, stale, replace)
