"""The layers that `with_` stacks on an image, such as heights or radar."""

from dataclasses import replace

from isoclass.bands.matching import StoredBands
from isoclass.errors import FileError
from isoclass.imagery.files.choice import matched_bands, refuse_missing_the_grid, requested_bands
from isoclass.imagery.files.inputs import Inputs
from isoclass.imagery.files.source import FileSource
from isoclass.imagery.masks.clouds import open_clouds
from isoclass.imagery.source import Source
from isoclass.imagery.wrappers.masked import Masked
from isoclass.imagery.wrappers.stacked import Stacked
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.request import ImageRequest


class FurtherLayers:
    """The files of the layers. They are opened before the image, since they tell which of a model's bands are its."""

    def __init__(self, request: ImageRequest, stored: StoredBands | None) -> None:
        own_request = ImageRequest(request.further_layers, keep_clouds=request.keep_clouds)
        self._inputs = Inputs(own_request)
        self._chosen = requested_bands(own_request, self._inputs.available)
        self._is_certain = True
        self.bands_of_image = None
        if not stored:
            return
        image_count = len(stored.bands) - len(self._chosen)
        of_layers = replace(stored, bands=stored.bands[image_count:])
        takes_from_composite = of_layers.bands[0].summary and not self._chosen[0].info.summary
        if image_count < 1 or takes_from_composite:
            raise FileError(
                f"{stored.source} was not trained with as many further bands as {self._inputs.name} has; "
                "give `with_` the layers that it was trained with, if any"
            )
        self.bands_of_image = replace(stored, bands=stored.bands[:image_count])
        self._chosen, self._is_certain = matched_bands(of_layers, self._chosen, [], self._inputs.name)

    def stacked_on(self, image: Source, store: TileStore) -> Source:
        """Return the image with the layers after its own bands, warped onto its grid by the nearest neighbour."""
        grid = image.full_grid
        bands = self._inputs.open_bands(self._chosen)
        refuse_missing_the_grid(bands, grid)
        layers: Source = FileSource(self._inputs, bands, grid, image.resources, store)
        layers.is_surely_matched = self._is_certain
        clouds = open_clouds(self._inputs.cloud_layers(), grid, store)
        if clouds:
            layers = Masked(layers, (), clouds)
        return Stacked(image, layers)
