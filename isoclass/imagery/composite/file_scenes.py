"""The scenes in files: products, the items of saved searches, images, and the dates of cubes."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from affine import Affine
from rasterio.crs import CRS

from isoclass.addresses import whole_name
from isoclass.bands.info import BandInfo, words_in
from isoclass.bands.matching import StoredBands
from isoclass.errors import FileError, UsageError
from isoclass.imagery.composite.dated_bands import by_date
from isoclass.imagery.composite.scene import AnyBand, Scene, platform_in
from isoclass.imagery.files.bands import Band
from isoclass.imagery.files.choice import refuse_palette
from isoclass.imagery.files.inputs import Inputs, products_at
from isoclass.imagery.files.source import FileSource
from isoclass.imagery.masks.clouds import Clouds, open_clouds
from isoclass.imagery.naming import stem_of
from isoclass.imagery.products.offsets import WatchingOffsets
from isoclass.imagery.products.product import Product
from isoclass.imagery.scene_names import Listed
from isoclass.imagery.source import Source
from isoclass.io.dates import Moment, find_date, moment_in
from isoclass.io.raster.cubes.variables import variables_of
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.lineage import KIND_TAG, LIST_TAGS
from isoclass.io.raster.overlap import common_grid
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.raster.window import Bounds
from isoclass.io.remote import is_remote
from isoclass.io.request import ImageRequest, Input
from isoclass.runtime.parallel import Resources

# In the order in which they are trusted. TIFF's own DateTime says only when a file was written.
DATE_TAGS = ("acquisitiondatetime", "acquisition_time", "acquisition_date", "date_acquired", "sensing_time", "datetime")
INDICES = ("vv", "vh", "hh", "hv", "ndvi", "evi", "savi", "ndwi", "mndwi", "ndmi", "nbr", "ndsi")
_LANDSAT_NAME = re.compile(r"_\d{6}_\d{8}_\d{8}_")
FOOTPRINT_MARGIN = 0.01  # degrees, since catalogues simplify their outlines
FOOTPRINT_PIXELS = 100  # along each side of the grid that stands for a footprint


class FileScene(Scene):
    """A scene whose bands are in files."""

    def __init__(self, inputs: Inputs, request: ImageRequest, listed: Listed, moment: Moment | None) -> None:
        (available,) = inputs.available
        super().__init__(inputs.name, available, request)
        self._inputs = inputs
        self.listed = listed
        self.moment = moment
        self.tie_break = whole_name(inputs.name)  # Addresses may differ only in a query, which names leave out.
        self.platform = platform_in(listed.stem)
        self.is_on_servers = any(raster.is_remote for raster in inputs.rasters)
        for product in inputs.products:
            self.is_on_servers = any(is_remote(layer.path) for layer in product.layers)
            self.platform = platform_in(product.platform) or self.platform or product.platform.casefold()
            self.footprint = _as_grid(product.footprint)

    def open(self, wanted: StoredBands, resources: Resources, store: TileStore) -> Source:
        """Open the scene. That of a catalogue is watched for an offset that its pixels have lost."""
        source = super().open(wanted, resources, store)
        for product in self._inputs.products:
            if product.is_catalogued:
                return WatchingOffsets(source, product)
        return source

    def _open(self, bands: list[AnyBand], resources: Resources, store: TileStore) -> tuple[Source, list[Clouds]]:
        inputs = self._inputs
        opened = inputs.open_bands(bands)
        if not self.request.bands:
            refuse_palette(self.name, opened)
        setting_the_grid = inputs.bands_that_set_the_grid(bands, opened)
        grid = common_grid({band.source.name: band.source.grid for band in setting_the_grid})
        clouds = open_clouds(inputs.cloud_layers(), grid, store)
        return FileSource(inputs, opened, grid, resources, store), list(clouds)

    def files(self) -> set[str]:
        """Return the files that are known to be its own."""
        files = {raster.path for raster in self._inputs.rasters}
        for product in self._inputs.products:
            files |= product.local_files()
        return files


def scenes_in(file: Input, request: ImageRequest) -> list[Scene]:
    """Return the scenes that one input holds."""
    if file.bands and request.bands:
        raise UsageError(f"the bands of {file.path} are chosen twice; keep those after its name, or `bands`")
    request = replace(request, bands=file.bands or request.bands)
    products = products_at(file.path)
    if products:
        return [_product_scene(product, file.path, request) for product in products]

    variables = tuple(Input(name) for name in variables_of(file.path))
    files = variables or (Input(file.path),)
    inputs = Inputs(replace(request, inputs=files), found=[None] * len(files))
    listed = Listed((file.path,))
    steps = by_date(inputs.plain_bands, file.path)
    if len(steps) > 1:
        return [_step_scene(inputs, bands, moment, file.path, request) for moment, bands in steps]
    if steps:
        ((moment, bands),) = steps
        return [FileScene(inputs.only(bands, file.path), request, listed, moment)]
    _refuse_undated_cube(file.path, inputs.plain_bands)
    named = _with_lone_band_named(inputs.plain_bands, file.path)
    return [_image_scene(inputs.only(named, file.path), request, listed)]


def _image_scene(inputs: Inputs, request: ImageRequest, listed: Listed) -> Scene:
    """Return the scene of an image file. Its date comes from its tags, or else its name, or else that of its folder."""
    raster = inputs.rasters[0]
    with raster.dataset() as dataset:
        tags = dataset.tags() | dataset.tags(ns="IMAGERY") | dataset.tags(ns="ENVI")
    by_key = {key.lower(): value for key, value in tags.items()}
    folder, name = os.path.split(raster.name.partition("?")[0])
    by_tag = find_date(" ".join(by_key.get(key, "") for key in DATE_TAGS))
    by_name = find_date(name)
    dated = by_tag or by_name or find_date(os.path.basename(folder))

    scene = FileScene(inputs, request, listed, None)
    scene.is_result = KIND_TAG in tags or LIST_TAGS["composite"] in tags
    if not dated:
        return scene
    scene.moment = dated.moment
    # A product's name goes on to the day of its processing. Any other second date may be the one that is meant.
    has_second_date = by_name and find_date(by_name.rest) and not dated.moment.clock and not _LANDSAT_NAME.search(name)
    if not by_tag and (has_second_date or not by_name):
        scene.doubtful_date_key = (dated.moment.day, inputs.plain_bands[0].source.grid.identity)
    return scene


def _product_scene(product: Product, path: str, request: ImageRequest) -> Scene:
    inputs = Inputs(replace(request, inputs=(Input(product.path),)), found=[product])
    moment = moment_in(product.time) or moment_in(product.name)
    return FileScene(inputs, request, Listed((path,), product), moment)


class _Step(FileScene):
    """One date of a file that has several."""

    @property
    def title(self) -> str:
        """The name of its file, without any folder, and its date."""
        return os.path.basename(self.name)


def _step_scene(inputs: Inputs, bands: Sequence[Band], moment: Moment, path: str, request: ImageRequest) -> Scene:
    return _Step(inputs.only(bands, f"{path.rstrip('/')} at {moment}"), request, Listed((path,)), moment)


def _refuse_undated_cube(path: str, bands: Sequence[Band]) -> None:
    """Refuse a cube that has a dimension of time without dates, whose steps would pass for the bands of one scene."""
    if any(band.source.raster.has_undated_steps for band in bands):
        raise FileError(
            f"{path} has time steps, but no dates for them in the usual calendar; "
            "give it a coordinate of time, or open it with xarray and merge it in Python"
        )


def _with_lone_band_named(bands: Sequence[Band], path: str) -> Sequence[Band]:
    """Name a file's only band for any index or polarisation in the file's name, so that unlike ones are not merged."""
    indices = [word for word in words_in(stem_of(path)) if word in INDICES]
    if len(bands) > 1 or bands[0].info.name or len(indices) != 1:
        return bands
    return [replace(bands[0], info=replace(BandInfo.named(indices[0]), units=bands[0].info.units))]


def _as_grid(footprint: Bounds | None) -> Grid | None:
    """Return a grid in degrees over a product's footprint, or None if that does not tell where the product lies."""
    if footprint is None:
        return None
    west, south, east, north = footprint
    width = (east - west) % 360
    if not 0 < width < 180 or not -90 < south < north < 90:
        return None
    pixel_width = (width + 2 * FOOTPRINT_MARGIN) / FOOTPRINT_PIXELS
    pixel_height = (north - south + 2 * FOOTPRINT_MARGIN) / FOOTPRINT_PIXELS
    transform = Affine(pixel_width, 0, west - FOOTPRINT_MARGIN, 0, -pixel_height, north + FOOTPRINT_MARGIN)
    return Grid(FOOTPRINT_PIXELS, FOOTPRINT_PIXELS, transform, CRS.from_epsg(4326))
