"""Open rasters through GDAL, with a handle per thread and errors that name the file."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from glob import escape, glob
from itertools import product
from typing import Any

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.enums import Interleaving
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from isoclass.errors import FileError

GDAL_ERRORS = (RasterioError, CPLE_BaseError, SystemError)  # the last is a failure that GDAL did not explain
LARGE_BYTES = 16 << 20
ENVI_SUFFIXES = ("", ".img", ".dat", ".bsq", ".bil", ".bip", ".raw", ".bin", ".envi")

warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)


class NotARaster(FileError):
    pass


def gdal_environment(memory: int) -> rasterio.Env:
    return rasterio.Env(
        GDAL_CACHEMAX=min(max(memory // 8, 8 << 20), 48 << 20),  # blocks follow the file's own, so little is reread
        GDAL_NUM_THREADS=1,
        GTIFF_DIRECT_IO=False,
        GDAL_PAM_ENABLED=True,
        GDAL_ERROR_ON_LIBJPEG_WARNING=True,  # or a truncated JPEG reads as grey
        GDAL_PNG_WHOLE_IMAGE_OPTIM=False,  # that path passes over a truncated PNG
    )


def gdal_cause(error: BaseException) -> str:
    while error.__cause__ is not None:
        error = error.__cause__
    return "GDAL gave no cause" if isinstance(error, SystemError) else " ".join(str(error).split()).rstrip(".")


def gdal_name(path: str) -> str:
    """A path that exists is a file, even if it looks like a URL or a driver prefix."""
    return os.path.abspath(path) if os.path.exists(path) else path


class Raster:
    """A raster file that any thread may read, and that pickles as its path."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.name = gdal_name(_data_file(path))
        self._idle: list[Any] = []
        self.is_direct = False
        with self.dataset() as dataset:
            _check_content(path, dataset)
            self.is_direct = _is_large_and_whole(dataset)
        if self.is_direct:
            self.close()  # the setting counts at opening

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_idle": []}

    @contextmanager
    def dataset(self) -> Iterator[Any]:
        try:
            dataset = self._idle.pop()
        except IndexError:
            dataset = self._open()
        try:
            yield dataset
        except GDAL_ERRORS as error:
            raise FileError(
                f"{self.path} cannot be read ({gdal_cause(error)}); it may be truncated or damaged, so fetch it again"
            ) from error
        finally:
            self._idle.append(dataset)

    def _open(self) -> Any:
        try:
            with rasterio.Env(GTIFF_DIRECT_IO=self.is_direct):
                return rasterio.open(self.name)
        except UnicodeError as error:
            raise FileError(f"{self.path}: GDAL needs a name in UTF-8; rename the file") from error
        except GDAL_ERRORS as error:
            raise NotARaster(_why_unopened(self.path, error)) from error

    def files(self) -> set[str]:
        """Every local file that reading touches, through VRTs and archives."""
        found: set[str] = set()
        pending = [self.name]
        while pending:
            name = pending.pop()
            if name in found:
                continue
            found.add(name)
            if name == self.name:
                with self.dataset() as dataset:
                    pending += dataset.files
            elif name.lower().endswith(".vrt") and os.path.exists(name):
                pending += Raster(name).files()
        return {local_file(name) for name in found} | {self.path}

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()


def local_file(name: str) -> str:
    """The file behind a GDAL name such as /vsizip/a.zip/b.tif or NETCDF:"a.nc":band."""
    if os.path.exists(name):
        return name
    if name.startswith("/vsi"):
        inner = name.split("/", 2)[-1].replace("{", "").replace("}", "")
        while inner and not os.path.isfile(inner) and inner != os.path.dirname(inner):
            inner = os.path.dirname(inner)
        return inner if os.path.isfile(inner) else name
    pieces = name.split("://")[-1].replace("!", ":").replace('"', "").split(":")
    return next(filter(os.path.isfile, pieces), name)


def _data_file(path: str) -> str:
    """GDAL opens an ENVI image by its data file; users also name its header."""
    stem, suffix = os.path.splitext(path)
    if suffix.lower() != ".hdr" or not os.path.isfile(path):
        return path
    found = [name for name in glob(escape(stem) + "*") if name[len(stem) :].lower() in ENVI_SUFFIXES]
    if len(found) != 1:
        raise FileError(f"{path} is a header with {len(found) or 'no'} data files beside it; name the data file")
    return found[0]


def _why_unopened(path: str, error: Exception) -> str:
    if not os.path.exists(local_file(path)) and not path.startswith("/vsi") and "://" not in path:
        return f"{path} does not exist; check the name"
    if os.path.isdir(path):
        return f"{path} is a folder; name the image files in it"
    if os.path.exists(path) and not os.access(path, os.R_OK):
        return f"{path} may not be read; check its permissions"
    return f"{path} is not a raster that GDAL can open ({gdal_cause(error)}); check the file, or fetch it again"


def _check_content(path: str, dataset: Any) -> None:
    if not dataset.count:
        if not dataset.subdatasets:
            raise FileError(f"{path} has no raster bands; name an image")
        raise FileError(f"{path} is a container; name the images to use: {' '.join(dataset.subdatasets)}")
    if any(dtype.startswith("complex") for dtype in dataset.dtypes):
        raise FileError(f"{path} holds complex numbers; convert it to amplitude or intensity first")
    # These drivers read the missing part of a truncated file as zeros.
    if dataset.driver in ("ENVI", "PCIDSK") and os.path.isfile(dataset.name):
        expected, actual = _declared_bytes(dataset), os.path.getsize(dataset.name)
        if actual < expected:
            raise FileError(f"{path} is truncated: it has {actual:,} of {expected:,} bytes; fetch it again")


def _is_large_and_whole(dataset: Any) -> bool:
    """Whether to read a plain TIFF past GDAL's cache. That is faster, but blind to a file cut short."""
    pixel_bytes = dataset.width * dataset.height * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
    if (
        dataset.driver != "GTiff"
        or dataset.compression
        or pixel_bytes < LARGE_BYTES
        or not os.path.isfile(dataset.name)
    ):
        return False
    (rows, columns), size = dataset.block_shapes[0], os.path.getsize(dataset.name)
    bands = dataset.indexes[:1] if dataset.interleaving == Interleaving.pixel else dataset.indexes
    blocks = product(bands[::-1], range(-(-dataset.height // rows))[::-1], range(-(-dataset.width // columns))[::-1])
    for band, row, column in blocks:
        end = sum(
            int(dataset.get_tag_item(f"BLOCK_{item}_{column}_{row}", "TIFF", band) or 0) for item in ("OFFSET", "SIZE")
        )
        if end >= size:  # a block that ends just where the file does is its last; usually the first one tried
            return end == size
    return True


def _declared_bytes(dataset: Any) -> int:
    if dataset.driver == "PCIDSK":
        with open(dataset.name, "rb") as file:
            return 512 * int(file.read(32)[16:])  # the header counts 512-byte blocks
    header = dataset.tags(ns="ENVI")
    if header.get("file_compression", "0") != "0":
        return 0
    pixels = dataset.width * dataset.height * dataset.count
    return int(header.get("header_offset", 0)) + pixels * np.dtype(dataset.dtypes[0]).itemsize
