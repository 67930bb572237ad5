"""Rules that hold no statistics: they label nothing, look labels up, or adapt another rule."""

from dataclasses import replace

import numpy as np

from isoclass.blocks import Block, Labelled, Rule
from isoclass.kernels.relabel import translate, translate_pairs
from isoclass.limits import NODATA
from isoclass.records import record


class NothingRule(Rule):
    """Labels every pixel as nodata, for an image that is wholly masked."""

    def label(self, block: Block, with_layers: bool) -> Labelled:
        """Return nodata for every pixel."""
        return Labelled(np.full(len(block.valid), NODATA, np.uint8))


@record
class LookupRule(Rule):
    """Labels by a table that is indexed by the class numbers of one map, or of two."""

    table: np.ndarray

    def label(self, block: Block, with_layers: bool) -> Labelled:
        """Return the table's entry for each pixel."""
        if self.table.ndim == 1:
            return Labelled(translate(block.pixels[0], self.table))
        return Labelled(translate_pairs(block.pixels, self.table))


@record
class ConvertingRule(Rule):
    """Labels by a rule that was made for other units."""

    rule: Rule
    gains: np.ndarray
    biases: np.ndarray

    @property
    def halo(self) -> int:
        """The halo that the inner rule needs."""
        return self.rule.halo

    @property
    def working_bytes(self) -> int:
        """The memory that the inner rule needs for each pixel, and that of the converted pixel."""
        return self.rule.working_bytes + self.gains.nbytes

    def label(self, block: Block, with_layers: bool) -> Labelled:
        """Convert the pixels to the inner rule's units, and label them by it."""
        pixels = block.pixels * self.gains[:, None]
        pixels += self.biases[:, None]
        return self.rule.label(replace(block, pixels=pixels), with_layers)

    def with_probabilities(self) -> Rule | None:
        """Return a rule that gives the inner rule's probabilities, if it has any."""
        rule = self.rule.with_probabilities()
        if rule is None:
            return None
        return replace(self, rule=rule)
