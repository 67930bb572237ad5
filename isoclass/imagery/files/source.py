"""The leaf for image files and products, whose bands are stacked on their finest grid."""

import os
from collections.abc import Sequence
from contextlib import closing

from isoclass.bands.info import BandInfo
from isoclass.bands.matching import StoredBands
from isoclass.errors import FileError
from isoclass.imagery.files.bands import Band
from isoclass.imagery.files.choice import (
    matched_bands,
    refuse_missing_the_grid,
    refuse_neighbouring_scenes,
    requested_bands,
)
from isoclass.imagery.files.inputs import Inputs
from isoclass.imagery.files.stack import Stack
from isoclass.imagery.leaf import Leaf
from isoclass.imagery.provenance import Provenance, UsedProduct
from isoclass.imagery.selection import leaves_bands_open, set_aside
from isoclass.imagery.source import in_true_values
from isoclass.io.paths import last_name
from isoclass.io.raster.dataset import Raster
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.overlap import common_grid
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.raster.window import Window
from isoclass.io.request import ImageRequest
from isoclass.runtime import journal, system
from isoclass.runtime.parallel import Resources


def open_files(
    request: ImageRequest, resources: Resources, store: TileStore, stored: StoredBands | None, like: Grid | None
) -> "FileSource":
    """Open a request's inputs, with the bands that it asks for or the stored ones, on their own grid or on `like`."""
    inputs = Inputs(request)
    chosen = requested_bands(request, inputs.available)
    is_certain = True
    if stored:
        others = []
        if leaves_bands_open(request):
            others = inputs.unusual_bands()
        chosen, is_certain = matched_bands(stored, chosen, others, inputs.name)

    bands = inputs.open_bands(chosen)
    setting_the_grid = inputs.bands_that_set_the_grid(chosen, bands)
    if leaves_bands_open(request) and not stored:
        bad = [position for position, band in enumerate(bands) if band.is_bad]
        bands = set_aside(bands, bad, "bad by the ENVI header")
    grid = like or common_grid({band.source.name: band.source.grid for band in setting_the_grid})
    if like:
        refuse_missing_the_grid(bands, like)
    if not request.bbox and not request.window:
        refuse_neighbouring_scenes(bands)

    source = FileSource(inputs, bands, grid, resources, store)
    source.is_surely_matched = is_certain
    return source


def grid_of_file(path: str) -> Grid:
    """Return the map grid of a raster, for another image to take."""
    with closing(Raster(path)) as raster, raster.dataset() as dataset:
        grid = Grid.of(dataset)
    if grid.transform is None:
        raise FileError(f"{path} has no map grid for `like` to take; give a georeferenced raster")
    return grid


class FileSource(Leaf[Band]):
    """Bands of files, read onto one grid. It pickles as the paths of the files."""

    _reader: Stack

    def __init__(
        self, inputs: Inputs, bands: Sequence[Band], grid: Grid, resources: Resources, store: TileStore
    ) -> None:
        self.inputs = inputs
        self._store = store
        every_band = [band for band in inputs.plain_bands if _can_lie_on(band, grid)]
        super().__init__(inputs.name, grid, bands, every_band, inputs.request.nodata, resources)

    def reader(self, bands: Sequence[Band]) -> Stack:
        """Return a reader of these bands onto the grid."""
        return Stack(bands, self.grid, self._store)

    def _prepare(self, chosen: Sequence[Band], focus: Window) -> None:
        super()._prepare(chosen, focus)
        self.tiling = self._reader.tiling()
        self.provenance = _provenance(self.inputs, self.bands)

    @property
    def physical_bands(self) -> tuple[BandInfo, ...]:
        """Its bands in physical units, which are reflectance for a product's and the stored numbers for others."""
        return tuple(in_true_values(band.info) if band.is_in_product else band.info for band in self.chosen)

    def note_resampling(self) -> None:
        """Tell the user if the inputs do not all lie on the grid pixel for pixel."""
        grid = self.grid
        if len(self.inputs.request.inputs) == 1:
            return
        own_grids = [file.grid for file in dict.fromkeys(band.source for band in self.chosen)]
        if any(own.window != grid.window or not grid.shares_crs(own.crs) for own in own_grids):
            journal.note(
                "the inputs differ in resolution, extent or CRS; they are read onto the finest grid, "
                f"nearest neighbour, over their common {grid.width} x {grid.height} pixels"
            )

    def is_on_servers(self) -> bool:
        """Return whether the file of any chosen band is on a server."""
        return any(band.source.raster.is_remote for band in self.chosen)

    def must_fetch(self, window: Window) -> bool:
        """Return whether a server has yet to send some of a window's tiles."""
        return bool(self._reader.fetches(window))

    def how_to_scale(self) -> str:
        """Return the command that stretches these very bands to BYTE."""
        words = map(system.quoted, _scale_arguments(self.inputs.request))
        return f"first run: isoclass scale {' '.join(words)}"

    def files(self) -> set[str]:
        """Return the files that it reads, and the other files of its products."""
        return self.inputs.files()

    def close(self) -> None:
        """Close the files."""
        for raster in self.inputs.rasters:
            raster.close()


def _can_lie_on(band: Band, grid: Grid) -> bool:
    """Return whether a band, which need not have been chosen, could be read onto the grid."""
    own = band.source.grid
    are_both_map_grids = own.transform is not None and grid.transform is not None
    return are_both_map_grids or own.window == grid.window


def _provenance(inputs: Inputs, bands: Sequence[BandInfo]) -> Provenance:
    """Return the paths of the inputs and, if any is a product, the products and the units of the bands."""
    paths = tuple(item.path for item in inputs.request.inputs)
    if not inputs.products:
        return Provenance(paths)
    products = []
    for product in inputs.products:
        cloud_mask = None
        if product.cloud_coding and not inputs.request.keep_clouds:
            cloud_mask = product.cloud_coding.name
        products.append(UsedProduct(product.name, product.date, cloud_mask))
    distinct_units = dict.fromkeys(_units_in_words(band) for band in bands)
    return Provenance(paths, tuple(products), tuple(distinct_units))


def _units_in_words(band: BandInfo) -> str:
    if band.units is None:
        return "as stored"
    return band.units.quantity or "true values"


def _scale_arguments(request: ImageRequest) -> list[str]:
    """Spell a request as the arguments of isoclass scale, with a name for the output."""
    words = []
    for item in request.inputs:
        if item.bands:
            words.append(f"{item.path}(:{_listed(item.bands)})")
        else:
            words.append(item.path)
    stem = "stack"
    if len(request.inputs) == 1:
        file_name = last_name(request.inputs[0].path)
        stem, _ = os.path.splitext(file_name)
    words.append(f"{stem}_byte.tif")

    if request.bands:
        words += ["--bands", _listed(request.bands)]
    if request.keep_clouds:
        words.append("--keep-clouds")
    if request.resolution:
        words.append(f"--resolution={request.resolution}")
    if request.nodata is not None:
        words.append(f"--nodata={_listed(request.nodata) or 'none'}")
    return words


def _listed(values: Sequence[object]) -> str:
    return ",".join(map(str, values))
