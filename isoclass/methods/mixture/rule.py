"""Label pixels by a mixture and its context."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from isoclass.blocks import Block, Labelled, Rule
from isoclass.kernels.context import choose
from isoclass.kernels.jit.lanes import LANES
from isoclass.limits import NODATA
from isoclass.methods.mixture.fitted import FittedMixture
from isoclass.records import record

# A block is labelled in parts, whose planes then stay in the processor's cache.
PART_ROWS = 256
PART_VALUES = 1 << 21
OTHER_PLANES = 10  # beside those of the classes
FEWEST_LANES = 3  # in a row of a part


@record
class MixtureRule(Rule):
    """Labels by a mixture. Its layers are the probability of the winner, or else those of all the classes."""

    mixture: FittedMixture
    reject: float = 0.0  # A less probable winner leaves the pixel unclassified.
    gives_all_classes: bool = False

    @property
    def halo(self) -> int:
        """How far the context and the texture reach."""
        return self.mixture.halo

    @property
    def working_bytes(self) -> int:
        """The extra bytes for each pixel, for the copy of a block that joins it to its halo."""
        return 2 + len(self.mixture.subclasses.middle)

    def with_probabilities(self) -> Rule:
        """Return a rule whose layers are the probabilities of all the classes, with the context and the priors."""
        return replace(self, gives_all_classes=True)

    def label(self, block: Block, with_layers: bool) -> Labelled:
        """Give each pixel its most probable class. The block includes the halo, and the result does not."""
        mixture = self.mixture
        margin = 2 * self.halo
        pixels = block.pixels.reshape(len(block.pixels), -1, block.width)
        valid = block.valid.reshape(-1, block.width)
        height = len(valid) - margin
        width = block.width - margin
        labels = np.empty((height, width), np.uint8)
        layer_count = 0
        if with_layers:
            layer_count = len(mixture.ids) if self.gives_all_classes else 1
        layers = np.empty((layer_count, height, width), np.float32)

        for rows, columns in self._parts(height, width):
            if not valid[self.halo :, self.halo :][rows, columns].any():
                labels[rows, columns] = NODATA
                layers[:, rows, columns] = np.nan
                continue
            halo_rows = slice(rows.start, rows.stop + margin)
            halo_columns = slice(columns.start, columns.stop + margin)
            own = mixture.planes(pixels[:, halo_rows, halo_columns], valid[halo_rows, halo_columns])
            winners, probabilities = choose(
                own, mixture.context, mixture.factors, mixture.ids, self.reject, layer_count
            )
            part_width = columns.stop - columns.start  # The kernels pad their rows.
            labels[rows, columns] = winners[:, :part_width]
            layers[:, rows, columns] = probabilities[:, :, :part_width].swapaxes(0, 1)

        if not with_layers:
            return Labelled(labels.ravel())
        return Labelled(labels.ravel(), layers.reshape(layer_count, -1))

    def _parts(self, height: int, width: int) -> Iterator[tuple[slice, slice]]:
        """Cut a block into parts whose planes fit the cache, and yield the rows and the columns of each.

        The parts are about equally high. The lower they are, the wider they can be.
        """
        margin = 2 * self.halo
        parts_down = math.ceil(height / PART_ROWS)
        part_height = math.ceil(height / parts_down)
        values_per_column = (part_height + margin) * (len(self.mixture.ids) + OTHER_PLANES)
        columns_that_fit = PART_VALUES // values_per_column
        lanes = max(columns_that_fit // LANES, FEWEST_LANES)
        part_width = lanes * LANES - margin
        for top in range(0, height, part_height):
            rows = slice(top, min(top + part_height, height))
            for left in range(0, width, part_width):
                columns = slice(left, min(left + part_width, width))
                yield rows, columns
