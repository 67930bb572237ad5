"""Write an image block by block into a staged output.

Every image is first written as a GeoTIFF. For any other format, GDAL then converts that. Both are read back.
"""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from isoclass.bands.info import BandInfo, Units
from isoclass.errors import FileError, UsageError
from isoclass.io.flushing import Flusher
from isoclass.io.gdal_errors import GDAL_ERRORS, gdal_cause
from isoclass.io.raster import stored_legend
from isoclass.io.raster.formats import COMMAND_TAG, QUANTITY_TAG, format_of
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.layout import OUTPUT_TILE
from isoclass.io.raster.lineage import Lineage
from isoclass.io.raster.verification import Damaged, checksum, prove_room, read_back, tidy_sidecars
from isoclass.io.raster.whole_tiles import WholeTiles
from isoclass.io.raster.window import Window
from isoclass.io.request import RasterTarget
from isoclass.io.staging import StagedOutput, writing
from isoclass.legend.classes import MapClass
from isoclass.limits import NODATA
from isoclass.records import record
from isoclass.runtime.parallel import Resources
from isoclass.runtime.text import phrase, printable
from isoclass.version import __version__

TILED = {"TILED": "YES", "BLOCKXSIZE": str(OUTPUT_TILE), "BLOCKYSIZE": str(OUTPUT_TILE)}
DEFLATED = {"COMPRESS": "DEFLATE", "ZLEVEL": "1"}
PCIDSK_NAME_OFFSET = 48
PCIDSK_NAME_BYTES = 64
CONVERSION_OPTIONS = {
    "COG": {"COMPRESS": "DEFLATE", "LEVEL": "1", "BIGTIFF": "IF_SAFER"},
    "HFA": {"COMPRESSED": "YES"},
    "PNG": {"ZLEVEL": "1"},
}
ENVI_INTERLEAVES = {".bil": "BIL", ".bip": "BIP"}  # by the ending of the name
RIBBON_LENGTH = 16 * OUTPUT_TILE  # An image that is longer than this, and narrower than a tile, is a ribbon.


@record
class Content:
    """What an image holds, apart from its pixels."""

    grid: Grid
    command: str
    parameters: Mapping[str, Any]
    dtype: str = "uint8"
    nodata: float = NODATA
    band_names: Sequence[str | None] = (None,)
    classes: Sequence[MapClass] | None = None  # makes it a class image
    lineage: Lineage | None = None
    bands: Sequence[BandInfo] = ()  # their wavelengths and units, where those are known
    is_always_tiled: bool = False  # Otherwise measurements are in strips if they come in strips.

    def tags(self) -> dict[str, str]:
        """Return the image's own tags: what made it, its legend and its lineage."""
        tags = {
            COMMAND_TAG: f"isoclass {self.command}",
            "ISOCLASS_VERSION": __version__,
            "ISOCLASS_PARAMETERS": printable(phrase(self.parameters)),
        }
        if self.classes is not None:
            tags |= stored_legend.legend_tags(self.classes)
        if self.lineage and self.classes is not None:
            tags |= self.lineage.map_tags()
        elif self.lineage:
            tags |= self.lineage.tags()
        return tags


class ImageWriter:
    """Writes one image. Use it as a context manager, give it the blocks in scan order, and `finish` before leaving."""

    def __init__(self, staged: StagedOutput, target: RasterTarget, content: Content, resources: Resources) -> None:
        self._staged = staged
        self._content = content
        self._executor = resources.local
        self._format = format_of(target)
        self._user_options = {key.upper(): value for key, value in target.options}
        fits_png = content.dtype == "uint8" and len(content.band_names) in (1, 3)
        if self._format == "PNG" and not fits_png:
            raise UsageError(f"{target.path}: a PNG holds one or three BYTE bands; write a .tif instead")
        if self._format == "GTiff":
            self._tiff_path = staged.path
        else:
            self._tiff_path = os.path.join(staged.folder, "whole.isoclass.tif")
        self._dataset: Any = None  # It is created at the first block, whose shape decides its layout.
        self._checksums: list[tuple[Window, int]] = []
        self._flusher = Flusher(staged)

    def __enter__(self) -> "ImageWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self._flusher.close()
        if self._dataset is not None:
            with suppress(*GDAL_ERRORS):
                self._dataset.close()

    def write(self, window: Window, values: np.ndarray) -> None:
        """Write the next block, whose values come band after band."""
        values = values.reshape(-1, window.height, window.width)
        try:
            if self._dataset is None:
                self._create(in_strips=window.width == self._content.grid.width)
            for complete, complete_values in self._whole_tiles.add(window, values):
                self._dataset.write(complete_values, window=complete.ranges)
                self._checksums.append((complete, checksum(complete_values)))
        except GDAL_ERRORS as error:
            raise self._failure(gdal_cause(error)) from error
        if self._format == "GTiff":  # Otherwise the TIFF is only a step, and need never reach the disk.
            self._flusher.add(values.nbytes)

    def finish(self) -> None:
        """Close the image, put it into its format, and prove that it reads back as written."""
        try:
            self._dataset.close()
            self._verify(self._tiff_path)
            self._flusher.wait()
            categories = None
            if self._content.classes is not None:
                categories = self._write_sidecar(self._content.classes)
            if self._format != "GTiff":
                self._convert()
                self._verify(self._staged.path, categories)
        except Damaged as error:
            raise self._failure(str(error)) from error
        except GDAL_ERRORS as error:
            raise self._failure(gdal_cause(error)) from error

    def _create(self, in_strips: bool) -> None:
        """Create the TIFF, and write all but its pixels: the colours, the tags and the descriptions of the bands."""
        content = self._content
        options = self._tiff_options(in_strips)
        with _refusing_unknown(self._user_options):
            self._dataset = rasterio.open(
                self._tiff_path,
                "w",
                driver="GTiff",
                count=len(content.band_names),
                dtype=content.dtype,
                nodata=content.nodata,
                **content.grid.profile(),
                **options,
            )
        tile_shape = (1, 1)  # Without compression, any window may be written.
        if "COMPRESS" in options:
            tile_shape = self._dataset.block_shapes[0]
        self._whole_tiles = WholeTiles(content.grid.window, tile_shape)
        if content.classes is not None:
            self._dataset.write_colormap(1, stored_legend.colour_table(content.classes))
            if self._format == "PCIDSK":
                self._dataset.update_tags(1, **stored_legend.pcidsk_tags(content.classes))
        self._dataset.update_tags(**content.tags())
        _describe_bands(self._dataset, content)

    def _tiff_options(self, in_strips: bool) -> dict[str, str]:
        """Return GDAL's creation options. A TIFF that is only a step to another format gets none of the user's."""
        options = {"BIGTIFF": "IF_SAFER", "INTERLEAVE": "BAND"}
        is_class_image = self._content.classes is not None
        is_final = self._format == "GTiff"
        # Measurements barely compress, and rows of their tiles would be costly to hold.
        if is_class_image or self._content.is_always_tiled or not in_strips:
            options |= TILED
        if is_class_image and is_final:
            options |= DEFLATED
        if not is_class_image:
            options["PHOTOMETRIC"] = "MINISBLACK"
        if self._executor.workers > 1:
            options["NUM_THREADS"] = str(self._executor.workers)
        if is_final:
            options |= self._user_options
        return options

    def _write_sidecar(self, classes: Sequence[MapClass]) -> list[str]:
        """Write the names of the classes beside the TIFF, and return them by pixel value."""
        categories = stored_legend.category_names(classes)
        if self._format == "ENVI":  # Its header has no way to quote these.
            without_marks = str.maketrans(",{}", ";()")
            categories = [name.translate(without_marks) or "Unused" for name in categories]
        sidecar = Path(self._tiff_path + ".aux.xml")
        with writing(self._staged.target):
            existing = None
            if sidecar.exists():  # GDAL keeps there what a TIFF cannot hold, such as an unusual CRS.
                existing = sidecar.read_bytes()
            sidecar.write_bytes(stored_legend.sidecar_xml(categories, classes, existing))
        return categories

    def _convert(self) -> None:
        """Copy the TIFF into the output's format, and delete it."""
        import rasterio.shutil

        with _refusing_unknown(self._user_options):
            rasterio.shutil.copy(self._tiff_path, self._staged.path, driver=self._format, **self._conversion_options())
        with writing(self._staged.target):
            prove_room(self._staged.path)
            if self._format == "PCIDSK":
                _blank_pcidsk_name(self._staged.path)
            if self._format == "COG" and self._content.classes is not None:
                os.replace(self._tiff_path + ".aux.xml", self._staged.path + ".aux.xml")
            tiff_name = os.path.basename(self._tiff_path)
            for path in Path(self._staged.folder).glob(tiff_name + "*"):
                path.unlink()

    def _conversion_options(self) -> dict[str, str]:
        """Return GDAL's creation options for the output's format. The user's own override ours."""
        options = dict(CONVERSION_OPTIONS.get(self._format, {}))
        if self._format == "COG":
            options |= _cog_options(self._content)
            options["NUM_THREADS"] = str(self._executor.workers)
        if self._format == "ENVI":
            for suffix, interleave in ENVI_INTERLEAVES.items():
                if self._staged.name.lower().endswith(suffix):
                    options["INTERLEAVE"] = interleave
        return options | self._user_options

    def _verify(self, path: str, categories: list[str] | None = None) -> None:
        """Tidy the sidecars, and check that a written image reads back with its pixels, names and georeferencing."""
        tidy_sidecars(self._staged)
        stored_grid = read_back(path, self._checksums, categories, self._executor)
        if not self._content.grid.lies_as(stored_grid):
            raise FileError(
                f"{self._staged.target}: {self._format} cannot hold this image's georeferencing; write a .tif"
            )

    def _failure(self, cause: str) -> FileError:
        """Return the error for a failed write, without the name of the staging folder."""
        remedy = "check the free space and any file-size limit"
        if self._user_options:
            remedy += ", and the `co` options"
        cause = cause.replace(self._staged.folder + os.sep, "")
        return FileError(f"{self._staged.target} could not be written ({cause}); {remedy}")


def _blank_pcidsk_name(path: str) -> None:
    """Blank the field of the header in which GDAL notes the path that the file was staged at."""
    with open(path, "r+b") as file:
        file.seek(PCIDSK_NAME_OFFSET)
        file.write(b" " * PCIDSK_NAME_BYTES)


def write_image(
    staged: StagedOutput,
    target: RasterTarget,
    content: Content,
    resources: Resources,
    blocks: Iterable[tuple[Window, Any]],
) -> None:
    """Write a whole image from the window and the values of each of its blocks, in scan order."""
    with ImageWriter(staged, target, content, resources) as writer:
        for window, values in blocks:
            writer.write(window, values)
        writer.finish()


def _describe_bands(dataset: Any, content: Content) -> None:
    """Store the units, wavelengths and names of the bands, and how any of a composite were made."""
    if any(band.units for band in content.bands):
        units = [band.units or Units() for band in content.bands]
        dataset.scales = [unit.scale for unit in units]
        dataset.offsets = [unit.offset for unit in units]
    for index, band in enumerate(content.bands, 1):
        if band.wavelength:
            dataset.update_tags(index, wavelength=f"{band.wavelength:g}", wavelength_units="Nanometers")
        if band.summary:
            dataset.update_tags(index, **band.summary.fields())
        if band.units and band.units.quantity:
            dataset.update_tags(index, **{QUANTITY_TAG: band.units.quantity})
    for index, name in enumerate(content.band_names, 1):
        if name:
            dataset.set_band_description(index, name)


def _cog_options(content: Content) -> dict[str, str]:
    """Return how the tiles and the overviews of a Cloud Optimized GeoTIFF are made."""
    options = {"RESAMPLING": "AVERAGE"}
    if content.classes is not None:
        options["RESAMPLING"] = "MODE"  # Averaging would invent classes.
    short_side, long_side = sorted([content.grid.width, content.grid.height])
    is_ribbon = short_side < OUTPUT_TILE and long_side > RIBBON_LENGTH
    if is_ribbon:  # Most of a usual tile would be padding, and the later overviews a mere line.
        halvings = short_side.bit_length() - 3  # These leave 4 to 7 pixels.
        options["BLOCKSIZE"] = "128"
        options["OVERVIEW_COUNT"] = str(max(halvings, 1))
    return options


@contextmanager
def _refusing_unknown(options: Mapping[str, str]) -> Iterator[None]:
    """Refuse any of these creation options that GDAL complains of. It only logs them, and goes on without."""
    if not options:
        yield
        return
    from logging.handlers import BufferingHandler

    handler = BufferingHandler(capacity=1000)
    logger = logging.getLogger("rasterio")
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
    for entry in handler.buffer:
        message = entry.getMessage()
        if any(key in message for key in options):
            _error_code, _, complaint = message.partition(" in ")
            raise UsageError(f"`co`: {complaint or message}; see the GDAL driver's creation options")
