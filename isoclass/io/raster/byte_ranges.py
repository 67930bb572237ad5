"""Bytes of any file that GDAL reaches, by its public C functions, which rasterio does not wrap."""

import ctypes
from ctypes import c_char_p, c_size_t, c_uint64, c_void_p

import numpy as np
from rasterio import _base
from rasterio._path import _parse_path

_gdal = ctypes.CDLL(_base.__file__)  # which is linked with it
_gdal.VSIFOpenL.argtypes, _gdal.VSIFOpenL.restype = [c_char_p, c_char_p], c_void_p
_gdal.VSIFReadMultiRangeL.argtypes = [ctypes.c_int, c_void_p, c_void_p, c_void_p, c_void_p]
_gdal.VSIFReadL.argtypes = [c_void_p, c_size_t, c_size_t, c_void_p]
_gdal.VSIFCloseL.argtypes = [c_void_p]
_gdal.VSIGetLastErrorMsg.restype = c_char_p
_gdal.VSIFOpenExL.argtypes, _gdal.VSIFOpenExL.restype = [c_char_p, c_char_p, ctypes.c_int], c_void_p


def vsi_name(name: str) -> str:
    """As rasterio hands a path or a URL to GDAL."""
    return _parse_path(name).as_vsi()


def look_for(gdal_name: str) -> str:
    """Why a file cannot be opened, if it cannot. GDAL remembers; rasterio would hold up other threads to ask."""
    _gdal.VSIErrorReset()
    if file := _gdal.VSIFOpenExL(gdal_name.encode(), b"rb", True):
        _gdal.VSIFCloseL(file)
    return "" if file else _gdal.VSIGetLastErrorMsg().decode(errors="replace")


def read_start(gdal_name: str, size: int) -> bytes:
    """Of an open dataset, GDAL still holds these, so no server is asked."""
    content = ctypes.create_string_buffer(size)
    if file := _gdal.VSIFOpenL(gdal_name.encode(), b"rb"):
        _gdal.VSIFReadL(content, 1, size, file)
        _gdal.VSIFCloseL(file)
    return content.raw


def read_range(gdal_name: str, start: int, size: int) -> np.ndarray:
    """Asked for as two halves: GDAL joins them into one request, and would round a single range up."""
    content, half = np.empty(size, np.uint8), size // 2
    targets = (c_void_p * 2)(content.ctypes.data, content.ctypes.data + half)
    if not (file := _gdal.VSIFOpenL(gdal_name.encode(), b"rb")):
        raise OSError(f"{gdal_name} cannot be opened")
    starts, sizes = (c_uint64 * 2)(start, start + half), (c_size_t * 2)(half, size - half)
    has_failed = _gdal.VSIFReadMultiRangeL(2, targets, starts, sizes, file)
    _gdal.VSIFCloseL(file)
    if has_failed:
        raise OSError(f"{gdal_name} cannot be read")
    return content
