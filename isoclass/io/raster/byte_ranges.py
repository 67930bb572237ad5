"""Read bytes of any file that GDAL reaches. Every failure is an OSError."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_size_t, c_uint64, c_void_p

import numpy as np

from isoclass.io.raster.gdal_library import gdal_library
from isoclass.runtime import system


def vsi_name(name: str) -> str:
    """Return a path or a URL as GDAL's own functions take it."""
    scheme, _, rest = name.partition("://")
    if scheme in ("http", "https", "ftp"):
        return f"/vsicurl/{name}"
    if scheme in ("s3", "gs", "az", "oss"):
        return f"/vsi{scheme}/{rest}"
    return system.without_file_scheme(name)


def read_cached(gdal_name: str, start: int, size: int) -> np.ndarray:
    """Return a range of a file's bytes, by way of GDAL's cache, so that a server need not send them twice."""
    gdal = gdal_library()
    content = np.empty(size, np.uint8)
    with _opened(gdal_name) as file:
        gdal.VSIFSeekL(file, start, os.SEEK_SET)
        if gdal.VSIFReadL(content.ctypes.data, 1, size, file) < size:
            raise OSError(f"{gdal_name} cannot be read")
    return content


def read_range(gdal_name: str, start: int, size: int) -> np.ndarray:
    """Return a range of a file's bytes, asking a server for exactly those and no more."""
    content = np.empty(size, np.uint8)
    # GDAL joins two halves into one request, and would round a single range up.
    half = size // 2
    targets = (c_void_p * 2)(content.ctypes.data, content.ctypes.data + half)
    starts = (c_uint64 * 2)(start, start + half)
    sizes = (c_size_t * 2)(half, size - half)
    with _opened(gdal_name) as file:
        if gdal_library().VSIFReadMultiRangeL(2, targets, starts, sizes, file):
            raise OSError(f"{gdal_name} cannot be read")
    return content


@contextmanager
def _opened(gdal_name: str) -> Iterator[int]:
    gdal = gdal_library()
    file = gdal.VSIFOpenExL(gdal_name.encode(), b"rb", True)
    if not file:
        raise OSError(f"{gdal_name} cannot be opened")
    try:
        yield file
    finally:
        gdal.VSIFCloseL(file)
