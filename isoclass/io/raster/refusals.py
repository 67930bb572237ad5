"""Why a file cannot serve as a raster, in words that say what to do."""

import os
import re
from collections.abc import Sequence
from typing import Any

import rasterio

from isoclass.errors import FileError
from isoclass.io import remote
from isoclass.io.gdal_errors import GDAL_ERRORS, gdal_cause
from isoclass.io.gdal_names import gdal_name, local_file
from isoclass.io.unreadable import remedy_for, shows_absence


def why_unopened(path: str, error: Exception) -> str:
    """Return the message for a file that GDAL has failed to open with this error."""
    file = local_file(path)
    has_scheme = re.match(r"/vsi|[\w+]+://", path)
    is_local = not has_scheme and not remote.is_remote(path)
    if is_local and not os.path.exists(file):
        return f"{path} does not exist; check the name"
    if os.path.exists(file) and not os.access(file, os.R_OK):
        return f"{path} may not be read; check its permissions"
    if os.path.isfile(file) and not os.path.getsize(file):
        return f"{file} is empty; fetch it again"
    cause = gdal_cause(error)
    if is_local and file != path and shows_absence(cause):
        # GDAL says the same of any part of a file that it cannot open. The file itself tells why.
        try:
            with rasterio.open(file) as container:
                images = " ".join(container.subdatasets or [file])
                return f"{path} is not an image in {file}; name one of: {images}"
        except GDAL_ERRORS as own_error:
            cause = gdal_cause(own_error)
    if os.path.isdir(path):
        return (
            f"{path} is a folder but no Landsat, Sentinel-2 or HLS product, and GDAL cannot open it ({cause}); "
            f"name the scenes or the images that it holds, as in {os.path.join(path, '*')}, or convert it to GeoTIFF"
        )
    return f"{path} is not a raster that GDAL can open ({cause}); {remedy_for(cause)}"


def check_bands(path: str, dataset: Any) -> None:
    """Refuse an open dataset unless it has bands of real numbers."""
    if not dataset.count and not dataset.subdatasets:
        raise FileError(
            f"{path} has no raster bands in a format that GDAL supports; name an image, or export it as GeoTIFF"
        )
    if not dataset.count:
        _refuse_if_no_part_opens(path, dataset.subdatasets)
        raise FileError(f"{path} is a container; name the images to use: {' '.join(dataset.subdatasets)}")
    if any(dtype.startswith("complex") for dtype in dataset.dtypes):
        raise FileError(f"{path} holds complex numbers; convert it to amplitude or intensity first")


def _refuse_if_no_part_opens(path: str, parts: Sequence[str]) -> None:
    """Raise FileError if GDAL can open none of a container's subdatasets."""
    for part in parts:
        try:
            rasterio.open(gdal_name(part)).close()
            return
        except GDAL_ERRORS as error:
            cause = gdal_cause(error)
    raise FileError(f"{path} holds no image that GDAL can open ({cause}); {remedy_for(cause)}")
