"""The inputs of a scene, images and products alike: their available bands, and their files."""

import copy
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Union

from isoclass.errors import FileError, UsageError
from isoclass.imagery.files.bands import Band, named_by_files, read_bands
from isoclass.imagery.naming import stem_of
from isoclass.imagery.provenance import joint_name
from isoclass.imagery.quality import QualityLayer
from isoclass.imagery.sensors import ARCHIVE, may_be_product, sensor_of
from isoclass.imagery.source import Source
from isoclass.io import remote
from isoclass.io.raster.dataset import Raster
from isoclass.io.request import ImageRequest
from isoclass.records import record
from isoclass.runtime import journal
from isoclass.runtime.parallel import CONNECTIONS

if TYPE_CHECKING:
    from isoclass.imagery.products.product import Layer, Product, ProductBand

AvailableBand = Union[Band, "ProductBand"]  # A product's files are opened only once they are chosen.


@record
class CloudLayer:
    """One band of a product's cloud mask."""

    product_name: str
    raster: Raster
    band: int
    coding: QualityLayer


def products_at(path: str) -> "list[Product]":
    """Return the product that a path stands for, if it stands for one, or all those of a saved search."""
    if not may_be_product(path):
        return []
    from isoclass.imagery.products.opening import open_products

    return open_products(path)


def product_at(path: str) -> "Product | None":
    """Return the one product that a path stands for, if any. A search that found several is refused."""
    products = products_at(path)
    if len(products) > 1:
        raise FileError(f"{path} is a STAC search with {len(products)} items; merge them with `composite=median`")
    return next(iter(products), None)


def is_product(path: str) -> bool:
    """Return whether a file that is about to be replaced is a product. An archive is, even half downloaded."""
    if not os.path.isfile(path):
        return False
    if ARCHIVE.search(path):
        return True
    try:
        return bool(products_at(path))
    except FileError:
        return False


class Inputs:
    """The files and products that a request names.

    `available` has the bands to choose from, for each input in turn. `plain_bands` are those outside products.
    """

    def __init__(self, request: ImageRequest, found: "Sequence[Product | None] | None" = None) -> None:
        """Open the inputs. `found` is the product that each stands for, or None for an image, if that is known."""
        self.request = request
        paths = [item.path for item in request.inputs]
        self.name = joint_name(paths)
        if found is None:
            found = [product_at(path) for path in paths]
        self.products = [product for product in found if product]
        if request.resolution and not self.products:
            raise UsageError(
                "`resolution` chooses among the files of a Sentinel-2 product; resample others with gdalwarp"
            )

        plain_paths = [path for path, product in zip(paths, found) if not product]
        self.rasters = _open_rasters(plain_paths, names_in_products={})
        bands: list[Band] = []
        for raster in self.rasters:
            bands += map(_with_product_metadata, read_bands(raster))
        self.plain_bands = named_by_files(bands)

        self.available: list[Sequence[AvailableBand]] = []
        rasters = iter(self.rasters)
        for product in found:
            if product:
                self.available.append(product.available_bands(request.resolution, len(self.products) > 1))
            else:
                raster = next(rasters)
                self.available.append([band for band in self.plain_bands if band.source.raster is raster])

    def only(self, bands: Sequence[Band], name: str) -> "Inputs":
        """Return the same files as an image of this name that has only these bands, as one date of a cube does."""
        other = copy.copy(self)
        other.name = name
        other.plain_bands = list(bands)
        other.available = [other.plain_bands]
        other.rasters = list(dict.fromkeys(band.source.raster for band in bands))
        return other

    def _product_bands(self) -> list["ProductBand"]:
        bands = []
        for available in self.available:
            bands += [band for band in available if not isinstance(band, Band)]
        return bands

    def unusual_bands(self) -> list[AvailableBand]:
        """Return the products' bands that are left out by default."""
        return [band for band in self._product_bands() if not band.is_usual]

    def open_bands(self, chosen: Sequence[AvailableBand]) -> list[Band]:
        """Return the chosen bands as bands of open files, which those in products are not yet."""
        layers = {}
        for position, band in enumerate(chosen):
            if not isinstance(band, Band):
                layers[position] = band.product.file_of(band, self.request.resolution)
        gdal_names = {layer.path: layer.gdal_name for layer in layers.values()}
        rasters = _open_rasters(list(gdal_names), gdal_names)
        self.rasters += rasters
        bands_by_path = {raster.path: read_bands(raster) for raster in rasters}

        opened = []
        for position, band in enumerate(chosen):
            if isinstance(band, Band):
                opened.append(band)
            else:
                layer = layers[position]
                opened.append(_in_product(band, layer, bands_by_path[layer.path]))
        return opened

    def bands_that_set_the_grid(self, chosen: Sequence[AvailableBand], opened: Sequence[Band]) -> Sequence[Band]:
        """Return the bands from which the scene takes its grid. `opened` are the `chosen` bands, once open.

        Those that are finer than the requested resolution are left out. If all are, another band of a product that has
        that resolution is opened instead, where there is one.
        """
        coarse_enough = []
        for available, band in zip(chosen, opened):
            if isinstance(available, Band) or not available.is_too_fine:
                coarse_enough.append(band)
        if coarse_enough:
            return coarse_enough
        for other in self._product_bands():
            if other.layer and other.layer.resolution == self.request.resolution:
                return self.open_bands([other])
        return opened

    def cloud_layers(self) -> list[CloudLayer]:
        """Open the products' cloud masks, unless the clouds are to be kept."""
        if self.request.keep_clouds:
            return []
        layers = []
        for product in self.products:
            if not product.cloud_coding:
                journal.note(f"{product.name} has no cloud mask, so any clouds are classified too")
                continue
            file = product.cloud_file(self.request.resolution)
            raster = Raster(file.path, file.gdal_name)
            layers += [CloudLayer(product.name, raster, band, product.cloud_coding) for band in product.cloud_bands]
        return layers

    def check_offsets(self, scene: Source, bands: Sequence[Band]) -> None:
        """Refuse a STAC item whose offset the pixels contradict. `bands` are the scene's."""
        for product in self.products:
            if product.is_catalogued:
                from isoclass.imagery.products.offsets import check_offsets

                files = {layer.path for layer in product.layers}
                rows = [row for row, band in enumerate(bands) if band.source.name in files]
                check_offsets(product, scene, rows)

    def files(self) -> set[str]:
        """Return the files that are read, and the other local files of the products, which no output may replace."""
        files: set[str] = set()
        for raster in self.rasters:
            files |= raster.files()
        for product in self.products:
            files |= product.local_files()
        return files


def _open_rasters(paths: Sequence[str], names_in_products: Mapping[str, str]) -> list[Raster]:
    """Open rasters, all at once if any is on a server. A product's file goes by GDAL's name for it."""
    gdal_names = [names_in_products.get(path) for path in paths]
    are_all_local = not any(map(remote.is_remote, paths))
    if are_all_local or len(paths) == 1:
        return list(map(Raster, paths, gdal_names))
    with ThreadPoolExecutor(min(len(paths), CONNECTIONS)) as pool:
        return list(pool.map(Raster, paths, gdal_names))


def _in_product(available: "ProductBand", layer: "Layer", file_bands: Sequence[Band]) -> Band:
    """Return a band of a product's file, with what the product says of it."""
    product = available.product
    if layer.band > len(file_bands):
        raise FileError(f"{layer.path} has fewer bands than {product.path} says; name the files of its assets")
    band = file_bands[layer.band - 1]
    nodata = product.nodata
    if nodata is None:
        nodata = band.nodata
    reserved = []
    for value in (band.nodata, product.saturated):
        if value is not None and value != nodata:
            reserved.append(value)
    return replace(
        band,
        info=replace(available.info, units=available.info.units or band.info.units),
        nodata=nodata,
        reserved=tuple(reserved),
        quality=None,
        is_in_product=True,
    )


def _with_product_metadata(band: Band) -> Band:
    """Add to a band file what the metadata beside it says, if it was taken from a product."""
    raster = band.source.raster
    if band.source.count > 1 or raster.is_remote or not band.info.number or not sensor_of(stem_of(raster.path)):
        return band
    from isoclass.imagery.products.opening import band_in_product

    found = band_in_product(raster.name)
    if not found:
        return band
    product, info = found
    band = replace(band, info=replace(info, name=band.info.name))
    if product.saturated is None:
        return band
    return replace(band, reserved=(product.saturated,))
