"""Label a source into a class image, in a file or in memory, and count what it holds."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import numpy as np

from isoclass.blocks import Block, Labelled, Rule, Sightings
from isoclass.imagery.sampling import Picks, on_lattice
from isoclass.imagery.source import Source
from isoclass.io.raster.window import Window
from isoclass.io.raster.writer import Content, ImageWriter
from isoclass.io.request import RasterTarget
from isoclass.io.staging import StagedOutput
from isoclass.limits import ID_COUNT, NODATA
from isoclass.maps.labelling import label_blocks
from isoclass.maps.pixel_area import Areas, PixelArea
from isoclass.records import record


@record
class Destination:
    """A raster file that is to be written."""

    staged: StagedOutput
    target: RasterTarget
    content: Content


@record
class Counts:
    """What was counted while a source was labelled."""

    areas: Areas  # by id
    tallies: Counter[str]
    lattice: list[Picks]  # some of each block's pixels, spread evenly over the image
    sightings: Sightings | None = None  # of a composite


@record
class ClassImage:
    """A class image in memory."""

    labels: np.ndarray  # BYTE ids, as (rows, columns)
    layers: np.ndarray  # float32, as (layers, rows, columns); there are none unless they were asked for
    counts: Counts


def write_class_image(
    source: Source,
    rule: Rule,
    pixel_area: PixelArea,
    image: Destination,
    layers: Destination | None = None,
    may_be_empty: bool = False,
) -> Counts:
    """Label a source into a file, and the rule's layers into another if that is given."""
    with ExitStack() as stack:

        def open_writer(file: Destination) -> ImageWriter:
            """Start a file, which is closed whatever happens."""
            return stack.enter_context(ImageWriter(file.staged, file.target, file.content, source.resources))

        image_writer = open_writer(image)
        layer_writer = None
        layer_count = 0
        if layers:
            layer_writer = open_writer(layers)
            layer_count = len(layers.content.band_names)

        def store(window: Window, labelled: Labelled) -> None:
            """Write a block to the files."""
            image_writer.write(window, labelled.labels)
            if layer_writer:
                layer_writer.write(window, np.asarray(labelled.layers))

        counts = _label_and_count(source, rule, pixel_area, layer_count, may_be_empty, store)
        image_writer.finish()
        if layer_writer:
            layer_writer.finish()
    return counts


def collect_class_image(
    source: Source, rule: Rule, pixel_area: PixelArea, layer_count: int = 0, may_be_empty: bool = False
) -> ClassImage:
    """Label a source into an array, and the rule's layers into another if `layer_count` says how many it has."""
    extent = source.extent
    labels = np.empty((extent.height, extent.width), np.uint8)
    layers = np.empty((layer_count, extent.height, extent.width), np.float32)

    def store(window: Window, labelled: Labelled) -> None:
        """Copy a block into the arrays."""
        rows, columns = window.slices_in(extent)
        labels[rows, columns] = labelled.labels.reshape(window.height, window.width)
        if layer_count:
            layers[:, rows, columns] = np.asarray(labelled.layers).reshape(layer_count, window.height, window.width)

    counts = _label_and_count(source, rule, pixel_area, layer_count, may_be_empty, store)
    return ClassImage(labels, layers, counts)


def _label_and_count(
    source: Source,
    rule: Rule,
    pixel_area: PixelArea,
    layer_count: int,
    may_be_empty: bool,
    store: Callable[[Window, Labelled], None],
) -> Counts:
    """Label each block and hand it to `store`. Refuse a result that is all nodata, unless it may be empty."""
    areas = Areas.zeros(ID_COUNT)
    tallies: Counter[str] = Counter()
    lattice = []
    sightings = None
    measure = partial(_measure, pixel_area, source.extent)
    for window, labelled, (block_areas, lattice_pixels, seen) in label_blocks(source, rule, measure, layer_count):
        store(window, labelled)
        areas += block_areas
        tallies.update(labelled.tallies)
        lattice.append(lattice_pixels)
        if seen:
            sightings = seen + sightings
    if areas.pixels[NODATA] == source.extent.size and not may_be_empty:
        raise source.no_valid_pixel()
    return Counts(pixel_area.total(areas), tallies, lattice, sightings)


def _measure(
    pixel_area: PixelArea, extent: Window, window: Window, block: Block, labelled: Labelled
) -> tuple[Areas, Picks, Sightings | None]:
    """Return the area of each id in a block, its part of an even sample of the pixels, and how often it was seen."""
    return pixel_area.count(labelled.labels, window), on_lattice(extent, window, block), block.sightings
