"""GDAL's public C functions that rasterio does not wrap."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint, c_uint64, c_void_p
from functools import cache

import rasterio.crs

from isoclass.runtime import system

# The type of each function's result, and those of its arguments.
SIGNATURES = {
    "VSIFOpenExL": (c_void_p, [c_char_p, c_char_p, c_int]),
    "VSIFSeekL": (c_int, [c_void_p, c_uint64, c_int]),
    "VSIFReadL": (c_size_t, [c_void_p, c_size_t, c_size_t, c_void_p]),
    "VSIFReadMultiRangeL": (c_int, [c_int, c_void_p, c_void_p, c_void_p, c_void_p]),
    "VSIFCloseL": (c_int, [c_void_p]),
    "VSIErrorReset": (None, []),
    "VSIGetLastErrorMsg": (c_char_p, []),
    "VSIFree": (None, [c_void_p]),
    "VSIGetFileMetadata": (POINTER(c_char_p), [c_char_p, c_char_p, c_void_p]),
    "VSIGetPathSpecificOption": (c_char_p, [c_char_p, c_char_p, c_char_p]),
    "VSIIngestFile": (c_int, [c_void_p, c_char_p, c_void_p, c_void_p, c_int64]),
    "VSICurlPartialClearCache": (None, [c_char_p]),
    "CPLHTTPFetch": (c_void_p, [c_char_p, c_void_p]),
    "CPLHTTPDestroyResult": (None, [c_void_p]),
    "CPLErrorReset": (None, []),
    "CSLDestroy": (None, [c_void_p]),
    "GDALOpenEx": (c_void_p, [c_char_p, c_uint, c_void_p, c_void_p, c_void_p]),
    "GDALClose": (c_int, [c_void_p]),
    "GDALMultiDimInfoOptionsNew": (c_void_p, [c_void_p, c_void_p]),
    "GDALMultiDimInfoOptionsFree": (None, [c_void_p]),
    "GDALMultiDimInfo": (c_void_p, [c_void_p, c_void_p]),
}


@cache
def gdal_library() -> ctypes.CDLL:
    """Return the very GDAL that rasterio uses, or raise OSError if it cannot be reached."""
    library = system.linked_library(rasterio.crs.__file__, "gdal")
    for name, (result, arguments) in SIGNATURES.items():
        if not hasattr(library, name):
            raise OSError(f"GDAL's function {name} cannot be reached")
        function = getattr(library, name)
        function.restype = result
        function.argtypes = arguments
    return library


def string_list(strings: Sequence[bytes]) -> "ctypes.Array[c_char_p]":
    """Return strings as GDAL takes a list of them: an array that ends with a null pointer."""
    array_type = c_char_p * (len(strings) + 1)
    return array_type(*strings, None)
