"""The inputs of a scene, images and products alike: the bands that they offer, and their files."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Union

from isoclass.errors import FileError, UsageError
from isoclass.io import remote
from isoclass.io.raster.dataset import Raster
from isoclass.io.request import SceneRequest
from isoclass.runtime import journal
from isoclass.runtime.parallel import CONNECTIONS
from isoclass.scene.bands import Band, file_stem, named_by_files, read_bands
from isoclass.scene.sensors import ARCHIVE, QualityLayer, may_be_product, sensor_of

if TYPE_CHECKING:
    from isoclass.scene.products.product import Product, ProductBand

Offer = Union[Band, "ProductBand"]  # a product's files are opened only once they are chosen


def product_at(path: str) -> "Product | None":
    if not may_be_product(path):
        return None
    from isoclass.scene.products.opening import open_product

    return open_product(path)


def is_product(path: str) -> bool:
    """Of a file that is about to be replaced. An archive is one even while it is half downloaded."""
    try:
        return os.path.isfile(path) and bool(ARCHIVE.search(path) or product_at(path))
    except FileError:
        return False


class Inputs:
    def __init__(self, request: SceneRequest) -> None:
        self._request = request
        found = [product_at(item.path) for item in request.inputs]
        self.products = [each for each in found if each]
        if request.resolution and not self.products:
            raise UsageError(
                "`resolution` chooses among the files of a Sentinel-2 product; resample others with gdalwarp"
            )
        self.rasters = _open([(item.path, None) for item, product in zip(request.inputs, found) if not product])
        self.plain_bands = named_by_files([_identified(band) for each in self.rasters for band in read_bands(each)])
        rasters = iter(self.rasters)

        def offered(product: "Product | None") -> Sequence[Offer]:
            if product:
                return product.offered(request.resolution, len(self.products) > 1)
            raster = next(rasters)
            return [band for band in self.plain_bands if band.source.raster is raster]

        self.offers = list(map(offered, found))

    def opened(self, chosen: Sequence[Offer]) -> list[Band]:
        layers = {}
        for offer in chosen:
            if not isinstance(offer, Band):
                if not offer.layer:
                    what = f"its band {offer.info.name} ({offer.info.common_name})"
                    raise offer.product.lacks(what, "choose others with `bands`")
                layers[offer.layer.path] = offer.layer.gdal_name
        self.rasters += (rasters := _open(list(layers.items())))
        stored = {raster.path: read_bands(raster) for raster in rasters}

        def band(offer: Offer) -> Band:
            if isinstance(offer, Band):
                return offer
            assert offer.layer
            if offer.layer.band > len(bands := stored[offer.layer.path]):
                raise FileError(f"{offer.layer.path} has fewer bands than {offer.product.path} says; check the item")
            own, nodata = bands[offer.layer.band - 1], offer.product.nodata
            info = replace(offer.info, units=offer.info.units or own.info.units)
            return replace(
                own, info=info, nodata=own.nodata if nodata is None else nodata, quality=None, is_in_product=True
            )

        return list(map(band, chosen))

    def gridded(self, chosen: Sequence[Offer], bands: Sequence[Band]) -> Sequence[Band]:
        """The bands whose finest grid is the scene's: none that is finer than the resolution that was asked for."""
        if coarse := [band for offer, band in zip(chosen, bands) if isinstance(offer, Band) or not offer.is_too_fine]:
            return coarse
        offers = (each for offers in self.offers for each in offers if not isinstance(each, Band) and each.layer)
        return self.opened(
            [each for each in offers if each.layer and each.layer.resolution == self._request.resolution][:1]
        )

    def cloud_layers(self) -> list[tuple[Raster, QualityLayer]]:
        layers = []
        for product in () if self._request.keep_clouds else self.products:
            if not product.cloud_coding:
                journal.note(f"{product.name} has no cloud mask, so any clouds are classified too")
            elif layer := product.layer("clouds", self._request.resolution):
                layers.append((Raster(layer.path, layer.gdal_name), product.cloud_coding))
            else:
                raise product.lacks(f"its cloud mask ({product.cloud_coding.name})", "go without by `keep_clouds`")
        return layers

    def files(self) -> set[str]:
        others = (name for each in self.products for name in (*each.metadata, *(layer.path for layer in each.layers)))
        return {*others, *(file for raster in self.rasters for file in raster.files())}


def _open(files: Sequence[tuple[str, str | None]]) -> list[Raster]:
    """Those on servers all at once."""
    if len(files) < 2 or not any(remote.is_remote(path) for path, _ in files):
        return [Raster(*each) for each in files]
    with ThreadPoolExecutor(min(len(files), CONNECTIONS)) as pool:
        return list(pool.map(lambda each: Raster(*each), files))


def _identified(band: Band) -> Band:
    """A band file gains what its product's metadata says of it."""
    raster = band.source.raster
    if band.source.count > 1 or raster.is_remote or not band.info.number or not sensor_of(file_stem(raster)):
        return band
    from isoclass.scene.products.opening import band_in_product

    known = band_in_product(raster.name)
    return replace(band, info=replace(known, name=band.info.name)) if known else band
