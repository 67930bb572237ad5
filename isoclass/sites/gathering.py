"""The pass over the training sites, which sums their valid pixels and counts the lost ones."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from isoclass.blocks import Block
from isoclass.imagery.gaps import Pick, blame
from isoclass.imagery.source import Source
from isoclass.io.raster.window import Window
from isoclass.legend.classes import check_class_count
from isoclass.legend.labels import Label
from isoclass.runtime.parallel import FAR_AHEAD
from isoclass.sites.patches import Patch, Sites
from isoclass.stats.moments import Moments, merge_into, moments_by_group

LARGE_LOSS = 0.5  # of a class's pixels
# A pick is a sample of one block's lost pixels, which is read again to find the cause of the loss.
PICKS_OF_A_CLASS = 4
PIXELS_OF_A_PICK = 1000


@dataclass
class Gathered:
    """What the sites hold in one block, or in all the blocks so far."""

    moments: dict[Label, Moments] = field(default_factory=dict)
    seen: set[Label] = field(default_factory=set)
    lost: Counter[Label] = field(default_factory=Counter)  # pixels that are not valid
    causes: Counter[str] = field(default_factory=Counter)  # lost pixels, and those that two classes claim
    lost_picks: dict[Label, list[Pick]] = field(default_factory=dict)  # samples of the lost pixels
    features: list[np.ndarray] = field(default_factory=list)  # the polygons and points that have a valid pixel

    def add(self, other: "Gathered") -> None:
        """Take in what another block holds."""
        merge_into(self.moments, other.moments)
        self.seen |= other.seen
        self.lost.update(other.lost)
        self.causes.update(other.causes)
        self.features += other.features
        for label, picks in other.lost_picks.items():
            all_picks = self.lost_picks.get(label, []) + picks
            self.lost_picks[label] = all_picks[:PICKS_OF_A_CLASS]

    def used(self, label: Label) -> int:
        """Return the number of a label's valid pixels."""
        if label not in self.moments:
            return 0
        return self.moments[label].count

    def is_mostly_lost(self, label: Label) -> bool:
        """Return whether most of a label's pixels are not valid."""
        pixel_count = self.lost[label] + self.used(label)
        return self.lost[label] > LARGE_LOSS * pixel_count

    def cause_of_loss(self, labels: Sequence[Label], source: Source) -> str:
        """Return, in words, which inputs or masks took the lost pixels of these labels."""
        picks = []
        for label in labels:
            picks += self.lost_picks[label]
        return blame(source, picks)


def gather(source: Source, sites: Sites, keep: bool) -> Gathered:
    """Sum the pixels under the sites, block by block. `keep` caches the decoded tiles for a later pass."""
    gathered = Gathered()
    for part in source.map(partial(_gather_block, sites, keep), "Training", ahead=FAR_AHEAD):
        gathered.add(part)
        check_class_count(len(gathered.seen), sites.path)
        source.check_room_for(len(gathered.seen))
    sites.warn_of_contested(gathered.causes["contested"])
    return gathered


def _gather_block(sites: Sites, keep: bool, source: Source, window: Window) -> Gathered:
    """Return what the sites hold in one block."""
    gathered = Gathered()
    patch = sites.read(window)
    if patch is None:
        return gathered
    gathered.causes["contested"] = len(patch.contested)
    if not len(patch.at):
        return gathered

    block = source.read(window, at=patch.at, keep=keep)
    by_code = moments_by_group(block.valid_pixels(), patch.codes[block.valid])
    gathered.moments = {patch.labels[code]: moments for code, moments in by_code.items()}
    gathered.seen = set(patch.labels.values())
    if sites.has_features:
        features = sites.features(window, patch.at[block.valid])
        # Neighbouring pixels mostly share a feature, and one entry for each run of them is enough.
        starts_a_run = np.diff(features, prepend=-1) != 0
        gathered.features = [features[starts_a_run]]
    _add_losses(gathered, window, patch, block)
    return gathered


def _add_losses(gathered: Gathered, window: Window, patch: Patch, block: Block) -> None:
    """Count the pixels of a patch that are not valid, by label and by cause."""
    lost = np.flatnonzero(~block.valid)
    lost_at = patch.at[lost]
    lost_codes = patch.codes[lost]
    for code in np.flatnonzero(np.bincount(lost_codes)).tolist():
        label = patch.labels[code]
        at = lost_at[lost_codes == code]
        gathered.lost[label] = len(at)
        step = len(at) // PIXELS_OF_A_PICK + 1
        gathered.lost_picks[label] = [(window, at[::step].copy())]
    gathered.causes.update(block.tallies)
    gathered.causes["nodata"] = len(lost) - sum(block.tallies.values())
