"""Merge the pieces in some rows of a cell into the composite's pixels."""

from collections.abc import Sequence

import numpy as np

from isoclass.blocks import Sightings
from isoclass.imagery.composite.members import Member
from isoclass.imagery.composite.pieces import CLEAR_STATE, Piece
from isoclass.io.raster.window import Window
from isoclass.kernels.pieces import paste
from isoclass.kernels.quantiles import quantiles
from isoclass.records import record

COUNT_TYPE = np.dtype(np.uint16)


@record
class Plan:
    """What is made of the scenes."""

    band_count: int  # of a scene
    dtype: np.dtype
    quantiles: np.ndarray  # those that are taken in each period, from 0 to 1
    period_count: int
    scene_count: int  # of the scenes that the report lists


@record
class Merged:
    """A window of the composite."""

    pixels: np.ndarray  # (bands, rows, columns)
    counts: np.ndarray  # of the clear observations, as (1, rows, columns)
    sightings: Sightings


def merge(window: Window, pieces: Sequence[tuple[Member, Piece]], plan: Plan, is_counted: np.ndarray) -> Merged:
    """Return the composite in a window, and what was seen of those of its pixels that are counted.

    Where tiles of one pass overlap, the first among the pieces that is clear gives the observation.
    """
    pieces = [(member, piece) for member, piece in pieces if piece.window.intersection(window).size]
    periods = {member.observation: member.period for member, piece in pieces if piece.pixels}
    layers = {observation: layer for layer, observation in enumerate(sorted(periods))}
    shape = (window.height, window.width)
    stack = np.empty((plan.band_count, len(layers), *shape), plan.dtype)
    seen = np.zeros((len(layers), *shape), bool)
    covered = np.zeros(plan.scene_count, np.int64)
    clear = np.zeros(plan.scene_count, np.int64)
    counts_all = is_counted.all()

    for member, piece in reversed(pieces):
        part = piece.window.intersection(window)
        rows, _ = part.slices_in(piece.window)
        (states,) = piece.states.rows(rows)
        in_window = part.slices_in(window)
        is_clear = states == CLEAR_STATE
        if piece.pixels:
            layer = layers[member.observation]
            pixels, first_row = piece.pixels.around(rows)
            paste(pixels, first_row, is_clear, stack, layer, (part.top - window.top, part.left - window.left))
            seen[layer][in_window] |= is_clear
        if member.report_row is None:
            continue
        if not counts_all:
            states = states * is_counted[in_window]
            is_clear = states == CLEAR_STATE
        covered[member.report_row] += np.count_nonzero(states)
        clear[member.report_row] += np.count_nonzero(is_clear)

    starts = np.searchsorted(sorted(periods.values()), np.arange(plan.period_count + 1))
    flat_stack = stack.reshape(plan.band_count, len(layers), window.size)
    pixels, counts = quantiles(flat_stack, seen.reshape(len(layers), window.size), starts, plan.quantiles)
    totals = counts.sum(axis=0, dtype=COUNT_TYPE)
    sightings = _sightings(counts, totals, is_counted.ravel(), covered, clear)
    return Merged(pixels.reshape(-1, *shape), totals.reshape(1, *shape), sightings)


def _sightings(
    counts: np.ndarray, totals: np.ndarray, is_counted: np.ndarray, covered: np.ndarray, clear: np.ndarray
) -> Sightings:
    """Sum up how often the counted pixels were seen. `counts` are by period, and `totals` over all the periods."""
    pixel_count = int(np.count_nonzero(is_counted))
    was_seen = is_counted & (totals > 0)
    return Sightings(
        pixels=pixel_count,
        never=pixel_count - int(np.count_nonzero(was_seen)),
        once=int(np.count_nonzero(is_counted & (totals == 1))),
        interpolated=int(np.count_nonzero((counts == 0) & was_seen)),
        covered=covered,
        clear=clear,
    )
