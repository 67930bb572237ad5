"""The arrays of a netCDF, HDF5 or Zarr file with their dimensions, which only GDAL's multidimensional side tells."""

import ctypes
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from isoclass.io.raster.gdal_library import gdal_library, string_list

OPEN_MULTIDIMENSIONAL = 0x10

Description = dict[str, Any]  # as gdalmdiminfo prints it


class ArrayFile:
    """An open file, whose arrays go by their full names, such as /group/red."""

    def __init__(self, handle: int) -> None:
        self._handle = handle
        self.arrays: dict[str, Description] = {}
        self._list_arrays(self._describe("-arrayoption", "SHOW_ZERO_DIM=YES"), "/")  # as a grid mapping is

    def values(self, array: str) -> list[Any]:
        """Return the values of an array of one dimension, unpacked by its scale and offset."""
        described = self._describe("-array", array, "-detailed")
        values = described.get("values") or []
        if "scale" in described or "offset" in described:
            scale = described.get("scale", 1)
            offset = described.get("offset", 0)
            return [value * scale + offset for value in values]
        return values

    def _list_arrays(self, group: Description, path: str) -> None:
        for name, array in group.get("arrays", {}).items():
            self.arrays[path + name] = array
        for name, inner in group.get("groups", {}).items():
            self._list_arrays(inner, f"{path}{name}/")

    def _describe(self, *words: str) -> Description:
        """Return what gdalmdiminfo would print, given these words of its command line."""
        gdal = gdal_library()
        arguments = string_list([word.encode() for word in words])
        options = gdal.GDALMultiDimInfoOptionsNew(arguments, None)
        text = gdal.GDALMultiDimInfo(self._handle, options)
        gdal.GDALMultiDimInfoOptionsFree(options)
        if not text:
            raise OSError("GDAL cannot describe its arrays")
        try:
            return json.loads(ctypes.string_at(text).decode(errors="replace"))
        finally:
            gdal.VSIFree(text)


@contextmanager
def open_arrays(gdal_name: str, driver: str) -> Iterator[ArrayFile]:
    """Open a file with one of GDAL's drivers, or raise OSError."""
    gdal = gdal_library()
    drivers = string_list([driver.encode()])
    handle = gdal.GDALOpenEx(gdal_name.encode(), OPEN_MULTIDIMENSIONAL, drivers, None, None)
    if not handle:
        raise OSError("GDAL cannot list its arrays")
    try:
        yield ArrayFile(handle)
    finally:
        gdal.GDALClose(handle)
