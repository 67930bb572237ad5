"""Say which inputs are responsible where an image has no valid pixel."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from isoclass.imagery.source import CLOUDY, MASKED, MISSING, Gap, Source
from isoclass.io.raster.window import Window
from isoclass.runtime import journal

LARGE_LOSS = 0.5  # of the ground that some input covers
PROBED_ROWS = 8  # spread over the image
MOST_NAMED = 5
LEAST_BLAME = 0.2  # of the loss to the worst input

Pick = tuple[Window, np.ndarray | None]  # some pixels of a block, or all of them


def blame(source: Source, picks: Iterable[Pick]) -> str:
    """List for a message the inputs, masks and clouds that made most of the picked pixels invalid."""
    losses = Counter[str]()
    for window, at in picks:
        for gap in source.gaps(window, at):
            losses[gap.title] += int(np.count_nonzero(gap.is_missing))
    return _worst(losses)


def large_gaps(source: Source) -> str | None:
    """Return a message that names the inputs whose gaps cost most of the ground, or None if less is lost.

    The loss is estimated from a few rows, as a share of the unmasked ground that at least one input covers.
    """
    covered_count = 0
    lost_count = 0
    losses = Counter[str]()
    for row in _probed_rows(source.extent):
        gaps = source.gaps(row, None)
        is_covered = _is_covered(gaps, row.size)
        is_lost = np.zeros(row.size, bool)
        for gap in gaps:
            is_lost_to_gap = is_covered & gap.is_missing
            is_lost |= is_lost_to_gap
            losses[gap.title] += int(np.count_nonzero(is_lost_to_gap))
        covered_count += int(is_covered.sum())
        lost_count += int(is_lost.sum())
    if lost_count <= LARGE_LOSS * covered_count:
        return None
    cloudy = [title for title, count in losses.items() if count and title.startswith((CLOUDY, MISSING))]
    remedy = "leave out what has such gaps, or choose the rest with `bands`"
    if len(cloudy) > 1 and not source.provenance.merger:
        remedy = f"merge cloudy dates with `composite=percentiles`, or {remedy}"
    return (
        f"a pixel needs every band, and about {lost_count / covered_count:.0%} of the ground is lost to "
        f"{_worst(losses)}; {remedy}"
    )


def warn_of_large_gaps(source: Source, lost_count: int, valid_count: int) -> None:
    """Warn if gaps leave little of an image. `lost_count` is its nodata, apart from what the user masked."""
    if lost_count <= valid_count:
        return
    description = large_gaps(source)
    if description:
        journal.warn(description)


def _probed_rows(extent: Window) -> list[Window]:
    """Return the middle row of each of a few equal parts of the image."""
    tops = {int((part + 0.5) * extent.height / PROBED_ROWS) for part in range(PROBED_ROWS)}
    return [Window(0, top, extent.width, 1) for top in sorted(tops)]


def _is_covered(gaps: Sequence[Gap], size: int) -> np.ndarray:
    """Return where the user's masks admit a pixel, and some input has a clear one."""
    has_data = np.zeros(size, bool)
    is_admitted = np.ones(size, bool)
    clouds = []
    for gap in gaps:
        if gap.cause == MASKED:
            is_admitted &= ~gap.is_missing
        elif gap.cause == MISSING:
            has_data |= ~gap.is_missing
        elif gap.cause == CLOUDY:
            clouds.append(gap.is_missing)
    if clouds:
        is_admitted &= ~np.logical_and.reduce(clouds)
    return has_data & is_admitted


def _worst(losses: Counter[str]) -> str:
    """List the gaps that cost the most pixels."""
    least = LEAST_BLAME * max(losses.values(), default=0)
    titles = [title for title, count in losses.most_common() if count > least]
    if len(titles) > MOST_NAMED:
        titles = [*titles[:MOST_NAMED], f"{len(titles) - MOST_NAMED} more"]
    return ", ".join(titles) or "nodata"
