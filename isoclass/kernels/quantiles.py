"""Quantiles through time, for the pixels of a composite.

The values of a pixel are sorted by a fixed network of exchanges. Every pixel takes the same steps, so a whole run of
them is sorted at once in the processor's vector registers, however many of their observations are missing.
"""

from typing import NamedTuple

import numpy as np

from isoclass.kernels.jit.native import check_indices, check_shapes, helper, kernel

LONGEST_RUN = 1024  # pixels that are sorted together
SHORTEST_RUN = 128
NO_PERIOD = -1.0
RUN_BYTES = 32 << 10  # The observations of a run should stay in the processor's nearest cache.


class Quantiles(NamedTuple):
    """What is found of a stack."""

    values: np.ndarray  # (periods, bands, quantiles, n), in the stack's type
    counts: np.ndarray  # (periods, n): how often each pixel was seen


def quantiles(stack: np.ndarray, seen: np.ndarray, starts: np.ndarray, shares: np.ndarray) -> Quantiles:
    """Return the quantiles of each period of a stack.

    `stack` is (bands, observations, n), and `seen` says which pixels each observation has. Period p has those from
    starts[p] up to starts[p + 1]. `shares` are the quantiles, from 0 to 1, which are interpolated as numpy's are.

    A period in which a pixel was not seen is interpolated between the nearest in which it was, and at either end
    repeats the nearest. A pixel that was never seen is 0. Integers are rounded last, half to even.
    """
    check_shapes(bon=stack, on=seen)
    band_count, observation_count, pixel_count = stack.shape
    check_indices(starts, observation_count + 1)
    period_count = len(starts) - 1
    counts = np.empty((period_count, pixel_count), np.uint16)
    for period in range(period_count):
        seen[starts[period] : starts[period + 1]].sum(axis=0, dtype=counts.dtype, out=counts[period])

    largest = int(np.diff(starts).max(initial=1))
    run = RUN_BYTES // (largest * stack.itemsize) // SHORTEST_RUN * SHORTEST_RUN
    run = min(max(run, SHORTEST_RUN), LONGEST_RUN)
    results = np.empty((period_count, band_count, len(shares), pixel_count), stack.dtype)
    ordered = np.zeros((largest + 2, run), stack.dtype)  # The last two rows take the values around a quantile.
    ranks = np.zeros((period_count, len(shares), run), np.uint16)
    fractions = np.zeros(ranks.shape)
    exact = np.zeros((len(shares), period_count, run))
    weights = np.zeros((period_count, run))
    carried = np.zeros((period_count + 1, run))
    is_integer = stack.dtype.kind != "f"
    # What stands for a missing observation sorts last, and does no harm if a true value equals it.
    missing = np.array([np.iinfo(stack.dtype).max if is_integer else np.inf], stack.dtype)
    working_space = (ordered, ranks, fractions, exact, weights, carried)
    _quantiles(stack, seen.view(np.uint8), starts, counts, shares, missing, is_integer, *working_space, results)
    return Quantiles(results, counts)


@kernel
def _quantiles(
    stack: np.ndarray,
    seen: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    shares: np.ndarray,
    missing: np.ndarray,
    is_integer: bool,
    ordered: np.ndarray,
    ranks: np.ndarray,
    fractions: np.ndarray,
    exact: np.ndarray,
    weights: np.ndarray,
    carried: np.ndarray,
    results: np.ndarray,
) -> None:
    """Work through the pixels run by run. The arrays from `ordered` to `carried` are working space for one run.

    What depends only on the counts is worked out once for all the bands.
    """
    period_count, pixel_count = counts.shape
    run = ordered.shape[1]
    for run_number in range((pixel_count + run - 1) // run):
        first = run_number * run
        length = min(run, pixel_count - first)
        for period in range(period_count):
            for index in range(len(shares)):
                _locate(counts[period, first:], shares[index], ranks[period, index], fractions[period, index], length)
        if period_count > 1:
            _weigh_gaps(counts, first, weights, carried, length)

        for band in range(len(stack)):
            for period in range(period_count):
                size = starts[period + 1] - starts[period]
                for rank in range(size):
                    layer = starts[period] + rank
                    _load(stack[band, layer, first:], seen[layer, first:], missing, ordered[rank], length)
                _sort(ordered, size)
                for index in range(len(shares)):
                    _pick(ordered, size, shares[index], ranks[period, index])
                    _blend(ordered, counts[period, first:], fractions[period, index], exact[index, period], length)
            for index in range(len(shares)):
                if period_count > 1:
                    _fill_gaps(exact[index], counts, first, weights, carried, length)
                for period in range(period_count):
                    _store(exact[index, period], results[period, band, index, first:], length, is_integer)


@helper
def _locate(counts: np.ndarray, share: float, ranks: np.ndarray, fractions: np.ndarray, length: int) -> None:
    """Find where a quantile lies among each pixel's sorted observations: at a rank, and a fraction on to the next."""
    for index in range(length):
        pixel = np.uint64(index)
        place = max(counts[pixel] - 1.0, 0.0) * share
        rank = np.floor(place)
        ranks[pixel] = np.int32(rank)
        fractions[pixel] = place - rank


@helper
def _load(values: np.ndarray, seen: np.ndarray, missing: np.ndarray, target: np.ndarray, length: int) -> None:
    """Copy an observation's values, with the one in `missing` wherever it has none."""
    stand_in = missing[0]
    for index in range(length):
        pixel = np.uint64(index)
        value = values[pixel]
        if not seen[pixel]:
            value = stand_in
        target[pixel] = value


@helper
def _sort(rows: np.ndarray, size: int) -> None:
    """Sort each column of the first `size` rows, by Batcher's odd-even merge sort.

    Each round merges sorted groups of `group` rows in pairs, by exchanges between rows ever nearer to each other.
    """
    group = 1
    while group < size:
        distance = group
        while distance:
            for low in range(size - distance):
                high = low + distance
                are_in_one_pair = (low ^ high) < 2 * group
                # The first step joins the two groups. Each later one joins the odd stretches to those that follow.
                is_in_odd_stretch = (low & distance) != 0
                if are_in_one_pair and is_in_odd_stretch == (distance < group):
                    _exchange(rows[low], rows[high])
            distance //= 2
        group *= 2


@helper
def _exchange(lows: np.ndarray, highs: np.ndarray) -> None:
    """Put the lower value of each column into `lows`, and the higher into `highs`."""
    for pixel in range(len(lows)):
        one = lows[np.uint64(pixel)]
        other = highs[np.uint64(pixel)]
        lows[np.uint64(pixel)] = min(one, other)
        highs[np.uint64(pixel)] = max(one, other)


@helper
def _pick(ordered: np.ndarray, size: int, share: float, ranks: np.ndarray) -> None:
    """Put each column's value at its rank into the last row but one, and its next value into the last row.

    Going through the ranks and choosing suits vector registers, as looking each one up does not.
    """
    lowers = ordered[len(ordered) - 2]
    uppers = ordered[len(ordered) - 1]
    for rank in range(min(int((size - 1) * share) + 1, size)):
        values = ordered[rank]
        next_values = ordered[min(rank + 1, size - 1)]
        for index in range(len(values)):
            pixel = np.uint64(index)
            lower = lowers[pixel]
            upper = uppers[pixel]
            value = values[pixel]
            next_value = next_values[pixel]
            if ranks[pixel] == np.uint16(rank):
                lower = value
                upper = next_value
            lowers[pixel] = lower
            uppers[pixel] = upper


@helper
def _blend(ordered: np.ndarray, counts: np.ndarray, fractions: np.ndarray, values: np.ndarray, length: int) -> None:
    """Set `values` between those that `_pick` has found, or to 0 where a pixel has no observation."""
    lowers = ordered[len(ordered) - 2]
    uppers = ordered[len(ordered) - 1]
    for index in range(length):
        pixel = np.uint64(index)
        lower = np.float64(lowers[pixel])
        upper = np.float64(uppers[pixel])
        fraction = fractions[pixel]
        if fraction == 0:  # Then the next value may be a missing one.
            upper = lower
        value = lower + (upper - lower) * fraction
        if counts[pixel] == 0:
            value = 0.0
        values[pixel] = value


@helper
def _weigh_gaps(counts: np.ndarray, first: int, weights: np.ndarray, carried: np.ndarray, length: int) -> None:
    """Find for each period how far it lies from the last in which a pixel was seen towards the next, from 0 to 1.

    It is 1 if there is no such period before, and 0 if there is none after.
    """
    period_count = len(counts)
    latest = carried[0]
    following = carried[1]
    for index in range(length):
        latest[np.uint64(index)] = NO_PERIOD
        following[np.uint64(index)] = NO_PERIOD
    for period in range(period_count):
        for index in range(length):
            pixel = np.uint64(index)
            before = latest[pixel]
            if counts[period, np.uint64(first + index)]:
                before = period
            latest[pixel] = before
            weights[period, pixel] = before
    for period in range(period_count - 1, -1, -1):
        for index in range(length):
            pixel = np.uint64(index)
            before = weights[period, pixel]
            after = following[pixel]
            if counts[period, np.uint64(first + index)]:
                after = period
            following[pixel] = after
            weight = (period - before) / max(after - before, 1.0)
            if before == NO_PERIOD:
                weight = 1.0
            if after == NO_PERIOD:
                weight = 0.0
            weights[period, pixel] = weight


@helper
def _fill_gaps(
    values: np.ndarray, counts: np.ndarray, first: int, weights: np.ndarray, carried: np.ndarray, length: int
) -> None:
    """Interpolate the periods in which a pixel was not seen, whose values are 0 until then."""
    period_count = len(values)
    for period in range(period_count):  # Row p + 1 of `carried` gets the value last seen up to period p.
        seen = counts[period, first:]
        for index in range(length):
            pixel = np.uint64(index)
            value = values[period, pixel]
            earlier = carried[period, pixel]
            if (seen[pixel] != 0) | (period == 0):
                earlier = value
            carried[period + 1, pixel] = earlier

    later_values = carried[0]
    for index in range(length):
        later_values[np.uint64(index)] = 0.0
    for period in range(period_count - 1, -1, -1):
        seen = counts[period, first:]
        for index in range(length):
            pixel = np.uint64(index)
            earlier = carried[period + 1, pixel]
            later = later_values[pixel]
            if seen[pixel]:
                later = earlier
            later_values[pixel] = later
            values[period, pixel] = earlier + (later - earlier) * weights[period, pixel]


@helper
def _store(values: np.ndarray, target: np.ndarray, length: int, is_integer: bool) -> None:
    for index in range(length):
        value = values[np.uint64(index)]
        if is_integer:
            value = np.rint(value)
        target[np.uint64(index)] = value
