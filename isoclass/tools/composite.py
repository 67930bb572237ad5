"""Write the composite of many scenes, and how often each of its pixels was seen."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np

from isoclass.blocks import Sightings
from isoclass.imagery.gaps import warn_of_large_gaps
from isoclass.imagery.nodata import stored_nodata
from isoclass.imagery.opening import open_source
from isoclass.imagery.source import Source
from isoclass.io.raster.formats import claim_raster
from isoclass.io.raster.lineage import Lineage
from isoclass.io.raster.window import Window
from isoclass.io.raster.writer import Content, ImageWriter
from isoclass.io.request import ImageRequest, RasterTarget
from isoclass.records import record
from isoclass.reports.composite import MergedScenes
from isoclass.reports.inputs import Inputs
from isoclass.tools.run import Run

NOT_COUNTED = 65535  # in the image of counts, outside the area and the masks


@record
class Encoding:
    """The type of the written image, and the value that marks its nodata."""

    dtype: np.dtype
    nodata: float


@record
class Written:
    """What is written of one block."""

    pixels: np.ndarray
    counts: np.ndarray | None
    valid_count: int
    sightings: Sightings | None


def composite(request: ImageRequest, out: RasterTarget, count: str | None, run: Run) -> MergedScenes:
    """Merge the scenes into one image. With `count`, write the number of each pixel's clear observations there."""
    with open_source(request, run.resources) as source, ExitStack() as stack:
        merger = source.provenance.merger
        assert merger
        staged = run.begin_image(source, out)
        encoding = _encoding(source, merger.nodata)
        content = _content(source, run.command, encoding)
        writer = stack.enter_context(ImageWriter(staged, out, content, run.resources))
        staged_counts = None
        count_writer = None
        if count:
            staged_counts = claim_raster(run.outputs, RasterTarget(count))
            counts = replace(content, dtype="uint16", nodata=NOT_COUNTED, band_names=("observations",), bands=())
            count_writer = stack.enter_context(ImageWriter(staged_counts, RasterTarget(count), counts, run.resources))
        run.resources.blocks.check_inputs(source.files())

        sightings = Sightings.none(len(merger.scenes))
        valid_count = 0
        windows = source.windows(extra_bytes=len(source.bands) * encoding.dtype.itemsize)
        blocks = source.map(partial(_encode_block, encoding, bool(count)), "Merging", windows)
        for written, window in zip(blocks, windows):
            writer.write(window, written.pixels)
            if count_writer and written.counts is not None:
                count_writer.write(window, written.counts)
            sightings += written.sightings
            valid_count += written.valid_count
        if not valid_count:
            raise source.no_valid_pixel()
        lost_to_layers = sightings.pixels - sightings.never - valid_count
        warn_of_large_gaps(source, lost_to_layers, valid_count)

        writer.finish()
        if count_writer:
            count_writer.finish()
        run.publish(staged_counts, staged)
        return MergedScenes(inputs=Inputs.of(source, out.path), merger=merger, sightings=sightings)


def _content(source: Source, command: str, encoding: Encoding) -> Content:
    """Describe the image, with all that lets signatures carry over between it and its scenes."""
    provenance = source.provenance
    lineage = Lineage(products=provenance.product_names, dates=provenance.dates, composite=provenance.recipe)
    names = [band.name for band in source.bands]
    parameters = dict(zip(("composite", "dates"), provenance.recipe))
    return Content(
        source.grid,
        command,
        parameters,
        encoding.dtype.name,
        encoding.nodata,
        names,
        lineage=lineage,
        bands=source.bands,
        is_always_tiled=True,
    )


def _encoding(source: Source, scenes_nodata: float | None) -> Encoding:
    """Choose a value for nodata that no pixel needs.

    The scenes' own will do if it lies at an end of the type, since no quantile lies beyond the values that it is taken
    from. Otherwise it is the end that sensors never give. Bytes have no such end, and are widened.
    """
    dtype = source.dtype
    if dtype.kind == "f":
        return Encoding(dtype, np.nan)
    limits = np.iinfo(dtype)
    own = stored_nodata(scenes_nodata, dtype)
    if own in (limits.min, limits.max) and not source.provenance.further_layers:
        return Encoding(dtype, int(own))
    if dtype.itemsize == 1:
        dtype = np.dtype(f"{dtype.kind}2")
        limits = np.iinfo(dtype)
    if dtype.kind == "u":
        return Encoding(dtype, limits.max)
    return Encoding(dtype, limits.min)


def _encode_block(encoding: Encoding, with_counts: bool, source: Source, window: Window) -> Written:
    """Read a block, and mark its nodata. A true value that is the same number is moved by one, as GDAL's tools do."""
    block = source.read(window)
    pixels = block.pixels.astype(encoding.dtype, copy=False)
    if encoding.dtype.kind != "f":
        limits = np.iinfo(encoding.dtype)
        if encoding.nodata == limits.min:
            np.maximum(pixels, limits.min + 1, out=pixels)
        else:
            np.minimum(pixels, limits.max - 1, out=pixels)
    if not block.valid.all():
        np.copyto(pixels, encoding.dtype.type(encoding.nodata), where=~block.valid)

    counts = None
    if with_counts:
        counts = block.counts
        if counts is None:  # All of the block is masked.
            counts = np.zeros(window.size, np.uint16)
        if block.hidden is not None:
            counts[block.hidden] = NOT_COUNTED
    return Written(pixels, counts, int(np.count_nonzero(block.valid)), block.sightings)
