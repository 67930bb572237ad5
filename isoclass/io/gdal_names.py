"""GDAL's names for datasets, such as /vsizip/a.zip/b.tif or NETCDF:"a.nc":band, and the files behind them."""

import os
import re

from isoclass.addresses import whole_name
from isoclass.io import remote
from isoclass.io.paths import existing_start

# The colon of a drive parts nothing, whether that begins the name or follows a prefix, as in NETCDF:C:\a.nc:band.
_NOT_AFTER_DRIVE = r"(?<!^[A-Za-z])(?<!:[A-Za-z])(?<!//[A-Za-z])"
_BETWEEN_PARTS = rf":///(?=[A-Za-z]:)|://|[!?]|{_NOT_AFTER_DRIVE}:|:(?![\\/])"
_CUBE_PREFIXES = ("NETCDF:", "HDF5:", "ZARR:")


def gdal_name(path: str) -> str:
    """Return the name by which GDAL opens an input, with any local file in it absolute, as workers need it.

    A path that exists is a file, even if it looks like a URL or a driver prefix. The result has any secrets of an
    address, so it is for opening the file and for nothing else.
    """
    path = whole_name(path)
    if os.path.exists(path):
        return os.path.abspath(path)
    file = local_file(path)
    is_ready = os.path.isabs(file) and ":" not in file
    if is_ready or not os.path.exists(file) or remote.is_remote(path):
        return path
    return _with_absolute_file(path, file)


def _with_absolute_file(path: str, file: str) -> str:
    """Return one of GDAL's names with `file`, which follows its prefix, turned into an absolute path."""
    if path.startswith("/vsi"):
        prefix_end = path.find("/", 1)
    else:
        prefix_end = path.find(":")
    start = path.index(file, max(prefix_end, 0))
    stop = start + len(file)
    absolute = os.path.abspath(file)
    if ":" in absolute and path[:start].upper().endswith(_CUBE_PREFIXES):
        absolute = f'"{absolute}"'  # The driver would take the colon of a drive for the end of the name.
    return path[:start] + absolute + path[stop:]


def local_file(name: str) -> str:
    """Return the file behind one of GDAL's names, or the name itself if no part of it exists."""
    if os.path.exists(name):
        return name
    if name.startswith("/vsisubfile/"):
        _byte_range, _, inner = name.partition(",")
        return local_file(inner)
    if name.startswith("/vsi"):
        return _archive_in(name) or name
    _prefix, *pieces = re.split(_BETWEEN_PARTS, name.replace('"', ""))
    for piece in pieces:
        if os.path.exists(piece):
            return piece
    return name


def _archive_in(name: str) -> str | None:
    """Return the file with which a name begins after its prefix, as a.zip in /vsizip/{a.zip}/b.tif."""
    path = name.split("/", 2)[-1]  # what follows /vsizip/ or the like
    archive = existing_start(path.replace("{", "").replace("}", ""))
    if not os.path.isfile(archive):
        return None
    return archive
