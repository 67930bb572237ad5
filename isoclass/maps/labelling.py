"""The one loop that labels an image block by block, for classifiers and for tools that make one map of another."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from isoclass.blocks import Block, Labelled, Rule
from isoclass.imagery.source import Source
from isoclass.io.raster.window import Window

R = TypeVar("R")

LAYER_BYTES = 4  # A layer holds a 32-bit float for each pixel.


def label_blocks(
    source: Source, rule: Rule, measure: Callable[[Window, Block, Labelled], R], layer_count: int = 0
) -> Iterator[tuple[Window, Labelled, R]]:
    """Label each block, and give its window, its labels and what `measure` made of it, in order.

    `measure` runs in the worker that labelled the block. `layer_count` is the number of layers, such as probabilities,
    that the rule gives beside its labels, or 0 if they are not wanted.
    """
    windows = source.windows(LAYER_BYTES * layer_count + rule.working_bytes, rule.halo)
    task = partial(_label_block, rule, measure, layer_count > 0)
    return source.map(task, "Labelling", windows)


def _label_block(
    rule: Rule, measure: Callable[[Window, Block, Labelled], R], with_layers: bool, source: Source, window: Window
) -> tuple[Window, Labelled, R]:
    """Read, label and measure one block. A rule that looks at neighbours gets a halo of pixels around it."""
    if rule.halo:
        block = source.read(window, keep=True)  # The blocks around it will want its edges.
        labelled = rule.label(_with_halo(source, window, block, rule.halo), with_layers)
    else:
        block = source.read(window)
        labelled = rule.label(replace(block, width=window.width), with_layers)
    labelled = replace(labelled, tallies=labelled.tallies | block.tallies)
    return window, labelled, measure(window, block, labelled)


def _with_halo(source: Source, window: Window, block: Block, halo: int) -> Block:
    """Return the block with `halo` more pixels on every side.

    The halo may reach beyond the requested part of the image, so that the part is labelled as it would be in the whole.
    Pixels beyond the image itself are nodata.
    """
    padded = window.padded(halo)
    band_count = len(block.pixels)
    pixels = np.zeros((band_count, padded.height, padded.width), block.pixels.dtype)
    valid = np.zeros((padded.height, padded.width), bool)

    def paste(part: Window, content: Block) -> None:
        """Put the pixels of a window in their place in the padded block."""
        rows, columns = part.slices_in(padded)
        pixels[:, rows, columns] = content.pixels.reshape(band_count, part.height, part.width)
        valid[rows, columns] = content.valid.reshape(part.height, part.width)

    paste(window, block)
    if block.valid.any():
        for side in _sides(window, halo):
            part = source.whole.intersection(side)
            if part.size:
                paste(part, source.read(part, keep=True))
    return Block(pixels.reshape(band_count, -1), valid.ravel(), width=padded.width)


def _sides(window: Window, halo: int) -> list[Window]:
    """Return the four strips that make up a window's halo."""
    padded = window.padded(halo)
    above = Window(padded.left, padded.top, padded.width, halo)
    below = Window(padded.left, window.bottom, padded.width, halo)
    left = Window(padded.left, window.top, halo, window.height)
    right = Window(window.right, window.top, halo, window.height)
    return [above, below, left, right]
