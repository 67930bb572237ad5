"""Which format an output image gets, and which files come and go with it."""

import os

from isoclass.errors import FileError, UsageError
from isoclass.io.publish import Outputs, StagedOutput
from isoclass.io.raster.dataset import NotARaster, Raster
from isoclass.io.request import FORMATS, SUFFIX_FORMATS, RasterTarget

COMMAND_TAG = "ISOCLASS_COMMAND"
STALE_SUFFIXES = (".aux.xml", ".ovr", ".ovr.aux.xml", ".msk", ".msk.ovr", ".msk.aux.xml", ".aux", ".vat.dbf")
FOREIGN_SUFFIXES = ".jpg .jpeg .jp2 .gif .bmp .webp .nc .hdf .h5 .gpkg .vrt .asc .hdr .shp .json .geojson .csv .txt"


def format_of(target: RasterTarget) -> str:
    suffix = os.path.splitext(target.path)[1].lower()
    if suffix == ".hdr":
        raise UsageError(f"{target.path} would be a header; name the ENVI data file, as in classes.dat")
    if not target.format and suffix in FOREIGN_SUFFIXES.split():
        raise UsageError(f"{target.path}: isoclass writes no {suffix} images; use .tif, or one of {', '.join(FORMATS)}")
    return target.format or SUFFIX_FORMATS.get(suffix, "GTiff")


def claim_raster(outputs: Outputs, target: RasterTarget, replace: bool = False) -> StagedOutput:
    header = [os.path.splitext(target.path)[0] + ".hdr"] if format_of(target) == "ENVI" else []
    return outputs.claim(target.path, header, [target.path + suffix for suffix in STALE_SUFFIXES], replace)


def protect_band_file(path: str, shape: tuple[int, int] | None = None) -> None:
    """After single-band inputs, another program's raster in last place is a band, and OUT was forgotten.

    With `shape`, only a raster of those rows and columns is.
    """
    if not os.path.isfile(path):
        return
    try:
        raster = Raster(path)
    except NotARaster:
        return
    with raster.dataset() as dataset:
        is_band = COMMAND_TAG not in dataset.tags() and shape in (None, dataset.shape)
    raster.close()
    if is_band:
        raise FileError(
            f"{path} is a raster that isoclass did not write, and looks like the last input band; "
            f"add an output name{'' if shape else f', or write OUT={path} `overwrite` to replace it'}"
        )
