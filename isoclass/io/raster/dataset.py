"""Open rasters through GDAL, with a handle per thread and errors that name the file."""

import os
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from glob import escape, glob
from typing import Any

import numpy as np
import rasterio

from isoclass.addresses import redacted
from isoclass.errors import FileError
from isoclass.io import remote
from isoclass.io.gdal_errors import GDAL_ERRORS, gdal_cause
from isoclass.io.gdal_names import gdal_name, local_file
from isoclass.io.raster.deflated import Deflated
from isoclass.io.raster.handles import IdleHandles
from isoclass.io.raster.refusals import check_bands, why_unopened
from isoclass.io.raster.vrt_sources import vrt_sources
from isoclass.io.raster.wholeness import check_whole, has_every_block, pixel_data_bytes
from isoclass.io.raster.window import Window
from isoclass.io.unreadable import refuse_if_unreadable, remedy_for
from isoclass.io.zipped import verify_zipped
from isoclass.runtime.stamps import check_unchanged, stamp

LEAST_DIRECT_BYTES = 16 << 20
LEAST_CACHE_BYTES = 8 << 20
MOST_CACHE_BYTES = 48 << 20  # Blocks follow the file's own, so little is read twice.
ENVI_SUFFIXES = ("", ".img", ".dat", ".bsq", ".bil", ".bip", ".raw", ".bin", ".envi", ".sli")
CUBE_DRIVERS = ("netCDF", "HDF5Image", "Zarr")
SELF_CHECKING = (".tif", ".tiff", ".jp2", ".xml", ".hdr", ".prj")  # A VRT may list thousands, which need no opening.
WITH_SIDECARS = {"GDAL_DISABLE_READDIR_ON_OPEN": "FALSE"}  # whatever the environment says for the sake of servers


class NotARaster(FileError):
    """GDAL cannot open the file as a raster."""


def gdal_environment(memory: int) -> rasterio.Env:
    """Return GDAL's settings for a run with this many bytes of memory."""
    cache_bytes = min(max(memory // 8, LEAST_CACHE_BYTES), MOST_CACHE_BYTES)
    return rasterio.Env(
        GDAL_CACHEMAX=cache_bytes,
        GDAL_NUM_THREADS=1,
        GTIFF_DIRECT_IO=False,
        GDAL_PAM_ENABLED=True,
        CPL_VSIL_GZIP_WRITE_PROPERTIES=False,  # it would leave a file beside the input
        GDAL_ERROR_ON_LIBJPEG_WARNING=True,  # or a truncated JPEG reads as grey
        GDAL_PNG_WHOLE_IMAGE_OPTIM=False,  # that path passes over a truncated PNG
        **WITH_SIDECARS,
        **remote.patience(),
    )


class Raster:
    """A raster file that any thread may read, and that pickles without its handles.

    `name_in_product` is GDAL's name for a file of a product. That must be a GeoTIFF or JPEG 2000 alone, so that no
    sidecar or VRT leads to other files. `is_behind_vrt` says that the file is a source of a VRT. The axes of a cube
    (an array in netCDF, HDF5 or Zarr) are then left as GDAL takes them.
    """

    def __init__(self, path: str, name_in_product: str | None = None, is_behind_vrt: bool = False) -> None:
        self.path = path  # for messages
        self.name = name_in_product or gdal_name(_data_file(path))  # for GDAL
        self.is_remote = remote.is_remote(self.name)
        self.is_direct = False  # whether it is read past GDAL's cache
        self.band_names: list[str] | None = None  # in place of GDAL's descriptions
        self.has_undated_steps = False  # whether it is a cube whose dimension of time gives no dates
        self._is_in_product = bool(name_in_product)
        file = local_file(self.name)
        self._stamp = {file: stamp(file)}
        self._idle_handles = IdleHandles()
        self._source_rasters: dict[str, Raster | None] = {}
        self._view: str | None = None  # a VRT that is read in its place
        self._served = None
        if self.is_remote:
            self._served = remote.look_for(path, with_sidecars=not self._is_in_product)

        with self.dataset() as dataset:
            check_bands(path, dataset)
            check_whole(dataset, local_file(dataset.name))
            if dataset.driver == "VRT" or "zip" in self.name:
                verify_zipped(dataset.files)
            self.deflated = Deflated.of(path, self.name, dataset)
            self.whole = Window(0, 0, dataset.width, dataset.height)
            self.dtypes: tuple[str, ...] = dataset.dtypes
            self._is_vrt = dataset.driver == "VRT"
            self._other_files: set[str] = set()  # its sidecars and sources
            if not self.is_remote and not self._is_in_product:
                self._other_files = set(dataset.files) - {self.name}
            self._vrt_sources = vrt_sources(dataset)
            self.is_direct = _may_be_read_directly(dataset)
            if dataset.driver in CUBE_DRIVERS and not is_behind_vrt:
                from isoclass.io.raster.cubes.reading import read_cube

                self.band_names, self._view, self.has_undated_steps = read_cube(path, dataset)
        if self.is_direct or self._view:
            self.close()  # Both take effect only on opening.
        if self._view:
            with self.dataset() as view:  # Its axes may be in another order.
                self.whole = Window(0, 0, view.width, view.height)
                self.dtypes = view.dtypes

    @contextmanager
    def dataset(self) -> Iterator[Any]:
        """Lend a rasterio dataset that no other thread is using, and turn its failures into FileError."""
        with self.watching_server():
            dataset = self._idle_handles.take()
            if dataset is None:
                dataset = self._open()
            try:
                yield dataset
            except GDAL_ERRORS as error:
                cause = gdal_cause(error)
                raise FileError(f"{self.path} cannot be read ({cause}); {remedy_for(cause)}") from error
            finally:
                self._idle_handles.give_back(dataset)

    def read(self, indexes: Sequence[int], window: Window, target: np.ndarray | None = None) -> np.ndarray:
        """Read a window of some bands through GDAL, and test the checksums that GDAL passes over."""
        with self.dataset() as dataset:
            values = dataset.read(list(indexes), out=target, window=window.ranges)
        self._verify(indexes, window)
        return values

    def files(self) -> set[str]:
        """Return the files that reading touches, through VRTs and archives, or the address of a file on a server.

        Raise FileError if the local file has changed since it was opened, or if a source of a VRT is found truncated.
        """
        check_unchanged(self._stamp)
        if self._served:
            return {self._served}
        if self._view:
            return {self.path, local_file(self.name)}
        names = {self.name, *self._other_files}
        if self._is_vrt:
            for name in sorted(self._other_files):
                names |= _files_of_source(name)
        return {self.path, *map(local_file, names)}

    def close(self) -> None:
        """Close the handles that are not in use. Reading again opens new ones."""
        self._idle_handles.close()

    def watching_server(self) -> AbstractContextManager[None]:
        """Return a context that turns a server's failures into FileError. For a local file it does nothing."""
        if self._served:
            return remote.every_request_answered(self._served)
        return nullcontext()

    def _verify(self, indexes: Sequence[int], window: Window) -> None:
        """Test the checksums of the DEFLATE blocks under a window, in this file or in the sources of this VRT."""
        if self.deflated:
            with self.watching_server():
                self.deflated.verify(indexes, window)
        for index in indexes:
            for source in self._vrt_sources.get(index, ()):
                bounds = source.bounds_behind(window)
                if bounds:
                    self._verify_source(source.name, source.band, bounds)

    def _verify_source(self, name: str, band: int, bounds: Sequence[float]) -> None:
        """Test the checksums in a part of a local file that this VRT shows."""
        if name not in self._source_rasters:
            self._source_rasters.setdefault(name, _open_for_checksums(name))  # Another thread may have been first.
        source = self._source_rasters[name]
        if source is None:
            return
        with closing(source):  # A mosaic may have more files than can be open.
            part = source.whole.clipped(bounds)
            if part:
                source._verify([band], part)

    def _open(self) -> Any:
        """Open the file with the GDAL settings for its kind, or raise an error that says why it cannot be opened."""
        try:
            if self._view:
                return rasterio.open(self._view)
            if self._is_in_product:
                with rasterio.Env(GTIFF_DIRECT_IO=self.is_direct, GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"):
                    return rasterio.DatasetReader(self.name, driver=["GTiff", "JP2OpenJPEG"])
            if self.is_remote:
                return self._open_on_server()
            with rasterio.Env(GTIFF_DIRECT_IO=self.is_direct, **WITH_SIDECARS):
                return rasterio.open(self.name)
        except UnicodeError as error:
            raise FileError(f"{self.path}: GDAL needs a name in UTF-8; rename the file") from error
        except GDAL_ERRORS as error:
            refuse_if_unreadable(self.path)
            verify_zipped([self.name])
            raise NotARaster(redacted(why_unopened(self.path, error), self.path)) from error

    def _open_on_server(self) -> Any:
        """Open a file on a server, asking for only the usual sidecars. If it then has no CRS, open it with them all."""
        for with_every_sidecar in (False, True):
            with rasterio.Env(**remote.opening_settings(self.name, with_every_sidecar)):
                dataset = rasterio.open(self.name)
                _ = dataset.mask_flag_enums, dataset.gcps, dataset.rpcs  # These fetch the sidecars.
            if dataset.crs:
                break
        return dataset


def _open_for_checksums(name: str) -> Raster | None:
    """Open a source of a VRT, if it is a local file of a kind that may have checksums."""
    if not name.lower().endswith((".tif", ".tiff", ".vrt")) or not os.path.isfile(name):
        return None
    try:
        return Raster(name)
    except FileError:  # The VRT may make sense of it, and if not, GDAL will say why.
        return None


def _files_of_source(name: str) -> set[str]:
    """Return the files behind one source of a VRT, opening it to check that it is not truncated.

    The result is empty for a source that is not local, that needs no such check, or that is no raster by itself.
    """
    if not os.path.isfile(local_file(name)) or name.lower().endswith(SELF_CHECKING):
        return set()
    try:
        with closing(Raster(name, is_behind_vrt=True)) as source:
            return source.files()
    except NotARaster:  # It may be a raw file, which only the VRT describes.
        return set()


def _data_file(path: str) -> str:
    """Return the data file if the path is an ENVI header, which users name and GDAL does not open."""
    stem, suffix = os.path.splitext(path)
    if suffix.lower() != ".hdr" or not os.path.isfile(path):
        return path
    namesakes = glob(escape(stem) + "*")
    data_files = [name for name in namesakes if name.removeprefix(stem).lower() in ENVI_SUFFIXES]
    if len(data_files) != 1:
        raise FileError(f"{path} is a header with {len(data_files) or 'no'} data files beside it; name the data file")
    return data_files[0]


def _may_be_read_directly(dataset: Any) -> bool:
    """Return whether a dataset is a large, uncompressed, local TIFF that has all its blocks.

    Such a file is read past GDAL's cache. That is faster, but would not notice a file that is cut short.
    """
    is_plain = dataset.driver == "GTiff" and not dataset.compression and os.path.isfile(dataset.name)
    return is_plain and pixel_data_bytes(dataset) >= LEAST_DIRECT_BYTES and has_every_block(dataset)
