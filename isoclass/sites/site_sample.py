"""A sample of the training pixels, each with the site that it lies in.

It depends only on which pixels have which class, and not on the blocks, on the order of the features or on the format
of their file. So a site here is a group of touching pixels of one class. Points are kept apart from any polygons that
they touch. Each pixel has a random number of its own, so a further site leaves the sample of the others much the same.

Each class is laid over with square cells, which are single pixels unless the class is large. The first pixel of
each cell is a candidate. The sites of a class then take turns to give candidates, until the class has its quota.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from isoclass.imagery.source import Source
from isoclass.io.raster.window import Window
from isoclass.legend.labels import Label
from isoclass.limits import ID_COUNT
from isoclass.records import record
from isoclass.runtime.parallel import FAR_AHEAD
from isoclass.sites.patches import Sites
from isoclass.sites.surroundings import Canvas, around
from isoclass.stats.draws import draws_at

MOST_CELLS = 100_000  # in all the classes
FEWEST_OF_A_CLASS = 40
EVENNESS = 0.75  # A site's part of the sample goes by its size to this power.
CELL_MARGIN = 2  # spare columns and rows of cells, so that no cell seems to touch one at the opposite edge
NO_MEMBER = -1  # for a label whose class is excluded
MOST_ASSURED_SITES = 1000  # So many sites give a pixel each, beyond the quotas.
SPOT_PIXELS = 4  # A site this small is a spot, which is what a point amounts to in any format.
NEIGHBOUR_STEP = 2  # pixels; the next pixel may be a mere copy, in a band that was resampled


@record
class SiteSample:
    """Training pixels, with one entry for each in every array."""

    positions: np.ndarray  # in the scan order of the whole image, rising
    members: np.ndarray  # the place of its class among the signatures
    sites: np.ndarray  # from 0
    features: np.ndarray  # the polygon or point over it, or NO_FEATURE
    is_spot: np.ndarray  # whether its site has SPOT_PIXELS at most
    weights: np.ndarray  # the training pixels that it stands for
    pixels: np.ndarray  # (n, bands)
    neighbours: np.ndarray  # (n, bands): a pixel nearby, or itself if that is not valid

    def take(self, kept: np.ndarray) -> "SiteSample":
        """Return some of the sample, chosen by indices or by a mask."""
        return SiteSample(**{name: values[kept] for name, values in vars(self).items()})

    def has_one_site(self, member: int) -> bool:
        """Return whether all the sample of a class lies in one site."""
        sites = self.sites[self.members == member]
        return len(set(sites.tolist())) == 1


@record
class _Candidates:
    """Valid training pixels, with one entry for each in every array."""

    cells: np.ndarray  # numbered in scan order; each class has one grid of them for its areas, and one for its points
    positions: np.ndarray
    members: np.ndarray
    features: np.ndarray
    is_point: np.ndarray
    counts: np.ndarray  # the training pixels in its cell

    @staticmethod
    def joined(parts: list["_Candidates"]) -> "_Candidates":
        """Return the candidates of several blocks, end to end."""
        names = vars(parts[0])
        return _Candidates(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})

    def take(self, indices: np.ndarray) -> "_Candidates":
        """Return the candidates at these indices."""
        return _Candidates(**{name: values[indices] for name, values in vars(self).items()})

    def first_of_each_cell(self) -> "_Candidates":
        """Return the first candidate of each cell, in the order of the cells, with the count of the whole cell."""
        run_starts = np.flatnonzero(np.diff(self.cells, prepend=-1))  # Only these need sorting.
        _, firsts, cell_of_run = np.unique(self.cells[run_starts], return_index=True, return_inverse=True)
        counts = np.bincount(cell_of_run, np.add.reduceat(self.counts, run_starts))
        return replace(self.take(run_starts[firsts]), counts=counts)


def sample_sites(
    source: Source, sites: Sites, members: Mapping[Label, int], counts: np.ndarray, size: int
) -> SiteSample:
    """Draw about `size` training pixels. `members` gives each label's place among the classes' pixel `counts`."""
    candidates = _find_candidates(source, sites, members, counts)
    site_numbers = _number_touching_groups(candidates.cells, source.extent.width + CELL_MARGIN)

    twice_an_equal_part = 2 * size // len(counts)
    fewest = min(FEWEST_OF_A_CLASS, twice_an_equal_part)
    quotas = np.maximum(_share_out(size, counts), fewest)
    chosen = _choose(candidates, site_numbers, quotas)
    chosen = chosen[np.argsort(candidates.positions[chosen])]
    drawn = candidates.take(chosen)
    drawn_sites = site_numbers[chosen]

    # A pixel stands for its share of its site, scaled so that each class adds up to its count.
    site_sizes = np.bincount(site_numbers, candidates.counts)[drawn_sites]
    weights = site_sizes / np.bincount(drawn_sites)[drawn_sites]
    class_scales = counts / np.bincount(drawn.members, weights)
    weights *= class_scales[drawn.members]

    is_spot = site_sizes <= SPOT_PIXELS
    pixels, neighbours = _read_spectra(source, drawn.positions)
    return SiteSample(drawn.positions, drawn.members, drawn_sites, drawn.features, is_spot, weights, pixels, neighbours)


def _share_out(total: int, counts: np.ndarray) -> np.ndarray:
    """Divide a total among the classes, by the square roots of their pixel counts."""
    roots = np.sqrt(counts)
    return total * roots / roots.sum()


def _find_candidates(source: Source, sites: Sites, members: Mapping[Label, int], counts: np.ndarray) -> _Candidates:
    """Return the first valid training pixel in each cell. Cells are sized to make about MOST_CELLS at most."""
    pixels_per_cell = counts / _share_out(MOST_CELLS, counts)
    cell_sides = np.ceil(np.sqrt(pixels_per_cell)).astype(np.int64)
    task = partial(_candidates_in_block, sites, members, cell_sides)
    parts = source.map(task, "Sampling the sites", ahead=FAR_AHEAD)
    candidates = _Candidates.joined([part for part in parts if part is not None])
    # A cell may lie in several blocks.
    return candidates.take(np.argsort(candidates.positions)).first_of_each_cell()


def _candidates_in_block(
    sites: Sites, members: Mapping[Label, int], cell_sides: np.ndarray, source: Source, window: Window
) -> _Candidates | None:
    """Return the block's first valid training pixel of each class in each cell, or None if it has no sites.

    Each class divides the image into square cells, whose side is in `cell_sides`.
    """
    patch = sites.read(window)
    if patch is None or not len(patch.at):
        return None
    members_by_code = np.full(ID_COUNT, NO_MEMBER)
    for code, label in patch.labels.items():
        members_by_code[code] = members.get(label, NO_MEMBER)
    pixel_members = members_by_code[patch.codes]
    block = source.read(window, patch.at, keep=True)
    is_usable = block.valid & (pixel_members != NO_MEMBER)
    at = patch.at[is_usable]
    pixel_members = pixel_members[is_usable]
    if not len(at):
        return None

    _, _, width, height = source.extent
    rows = at // window.width + window.top
    columns = at % window.width + window.left
    is_point = np.isin(at, sites.points(window))
    sides = np.where(is_point, 1, cell_sides[pixel_members])
    grids = np.where(is_point, pixel_members + len(cell_sides), pixel_members)
    cell_rows = grids * (height + CELL_MARGIN) + rows // sides
    cells = cell_rows * (width + CELL_MARGIN) + columns // sides
    positions = rows * width + columns
    features = sites.features(window, at)
    return _Candidates(cells, positions, pixel_members, features, is_point, np.ones(len(at))).first_of_each_cell()


def _number_touching_groups(cells: np.ndarray, width: int) -> np.ndarray:
    """Return, for each of the sorted cells, the number of its group of cells that touch, corners included.

    This is a union-find on whole arrays. Each cell points to a leader, which ends as the first cell of its group.
    """
    indices = np.arange(len(cells))
    leaders = indices.copy()
    pairs = _touching_pairs(cells, width)
    while pairs.size:
        # The later leader of each pair follows the earlier.
        np.minimum.at(leaders, pairs.max(axis=0), pairs.min(axis=0))
        while not np.array_equal(leaders[leaders], leaders):
            leaders = leaders[leaders]
        pairs = leaders[pairs]
        pairs = pairs[:, pairs[0] != pairs[1]]
    group_numbers = np.cumsum(leaders == indices) - 1
    return group_numbers[leaders]


def _touching_pairs(cells: np.ndarray, width: int) -> np.ndarray:
    """Return the indices of each two sorted cells that touch, as (2, pairs)."""
    pairs = []
    for step in (1, width - 1, width, width + 1):  # to the right, and to the three below
        neighbours = cells + step
        nearest = np.minimum(np.searchsorted(cells, neighbours), len(cells) - 1)
        touching = np.flatnonzero(cells[nearest] == neighbours)
        pairs.append(np.array([touching, nearest[touching]]))
    return np.concatenate(pairs, axis=1)


def _choose(candidates: _Candidates, sites: np.ndarray, quotas: np.ndarray) -> np.ndarray:
    """Return the indices of the candidates that fill each class's quota, and of one from each small site.

    The sites of a class take turns, and each gives its candidates in random order. A larger site's turn comes more
    often, as EVENNESS sets.
    """
    ranks_in_site = _ranks_within(sites, draws_at(candidates.positions))
    firsts = np.flatnonzero(ranks_in_site == 0)
    firsts = firsts[np.argsort(sites[firsts])]
    head_starts = draws_at(candidates.positions[firsts], series=1)
    turns = (ranks_in_site + head_starts[sites]) / np.bincount(sites)[sites] ** EVENNESS
    is_chosen = _ranks_within(candidates.members, turns) < quotas[candidates.members]

    # A small site's turn may never come. If there are too many to take them all, points go first.
    by_urgency = np.lexsort((head_starts, ~candidates.is_point[firsts]))
    is_chosen[firsts[by_urgency[:MOST_ASSURED_SITES]]] = True
    return np.flatnonzero(is_chosen)


def _ranks_within(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return each item's rank by its key, from 0, among the items of its group."""
    order = np.lexsort((keys, groups))
    sizes = np.bincount(groups)
    starts = np.cumsum(sizes) - sizes
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - starts[groups[order]]
    return ranks


def _read_spectra(source: Source, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixels at these positions, and a neighbour of each, both as (n, bands)."""
    pixels = np.empty((len(positions), len(source.bands)))
    neighbours = np.empty_like(pixels)
    for batch, spectra in around(source, positions, NEIGHBOUR_STEP, _spectra_of, "Reading the sites"):
        pixels[batch], neighbours[batch] = spectra
    return pixels, neighbours


def _spectra_of(batch: np.ndarray, canvas: Canvas) -> tuple[np.ndarray, np.ndarray]:
    pixels = canvas.chosen(canvas.pixels)
    to_the_right = replace(canvas, columns=canvas.columns + NEIGHBOUR_STEP * canvas.stride)
    is_valid = to_the_right.chosen(canvas.valid[None])
    return pixels, np.where(is_valid, to_the_right.chosen(canvas.pixels), pixels)
