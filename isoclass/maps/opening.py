"""Open the stored codes of a map, whether it is a file, an array or a DataArray."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from isoclass.errors import UsageError
from isoclass.imagery.opening import open_source
from isoclass.imagery.overlay import Overlay
from isoclass.imagery.source import Source
from isoclass.io.raster.dataset import Raster
from isoclass.io.request import MapRequest
from isoclass.limits import NODATA
from isoclass.maps.coding import Coding
from isoclass.maps.confidence import ConfidenceSteps, is_confidence, legend_of_steps
from isoclass.runtime.parallel import Resources
from isoclass.sites.stored_codes import StoredCodes

NAME_IN_MEMORY = "the map"


def open_map(request: MapRequest, resources: Resources, may_be_confidence: bool = False) -> tuple[Source, Coding]:
    """Return a source of the map's codes, and how they are to be read.

    If it `may_be_confidence`, a confidence image is taken for a map of its steps.
    """
    if request.pixels is None:
        return _open_file(request, resources, may_be_confidence)
    return _open_object(request, resources)


def _open_file(request: MapRequest, resources: Resources, may_be_confidence: bool) -> tuple[Source, Coding]:
    """Open one band of a file as a map, and return its pixels and what their values stand for."""
    (file,) = request.inputs
    chosen_band = None
    if file.bands:
        if len(file.bands) > 1:
            raise UsageError(f"{file.path}: a map is one band; choose one, as in '{file.path}(:1)'")
        (chosen_band,) = file.bands
    with closing(Raster(file.path)) as raster:
        band = Overlay(raster, band=chosen_band).band
        stored = StoredCodes.of_raster(raster)

    declared: tuple[float, ...] = ()
    if band.nodata is not None:
        declared = (band.nodata,)
    nodata = _nodata_in_force(request, declared)
    # Naming the band admits a map such as Sentinel-2's SCL, and giving its nodata turns off the search for fill.
    source = open_source(replace(request, bands=(1,), nodata=nodata), resources)
    if may_be_confidence and is_confidence(source.bands[0].name, band.dtype):
        steps = ConfidenceSteps(source)
        return steps, Coding(file.path, request, legend_of_steps(file.path), steps.dtype, nodata)
    return source, Coding(file.path, request, stored, band.dtype, nodata)


def _open_object(request: MapRequest, resources: Resources) -> tuple[Source, Coding]:
    """Open an array or a DataArray as a map. In a BYTE array, 255 is nodata and 0 unclassified by default."""
    from isoclass.sites.code_array import declared_nodata, open_codes, stored_codes

    declared = declared_nodata(request.pixels)
    is_as_predict_gives = isinstance(request.pixels, np.ndarray) and request.pixels.dtype == np.uint8
    if is_as_predict_gives:
        declared = (NODATA,)
        request = replace(request, zero=request.zero or "unclassified")
    nodata = _nodata_in_force(request, declared)
    source = open_codes(replace(request, nodata=nodata), NAME_IN_MEMORY, resources)
    stored = stored_codes(source, NAME_IN_MEMORY)
    return source, Coding(NAME_IN_MEMORY, request, stored, source.dtype, nodata)


def _nodata_in_force(request: MapRequest, declared: tuple[float, ...]) -> tuple[float, ...]:
    if request.nodata is None:
        return declared
    return request.nodata
