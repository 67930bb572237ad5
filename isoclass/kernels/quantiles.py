"""Quantiles through time, for the pixels of a composite.

The values of a pixel are sorted by a fixed network of exchanges. Every pixel takes the same steps, so a whole run of
them is sorted at once in the processor's vector registers, however many of their observations are missing.
"""

import numpy as np

from isoclass.kernels.jit.native import check_indices, check_shapes, helper, kernel

LONGEST_RUN = 1024  # pixels that are sorted together
SHORTEST_RUN = 128
RUN_BYTES = 32 << 10  # The observations of a run should stay in the processor's nearest cache.


def missing_value(dtype: np.dtype) -> float:
    """Return what stands for a missing observation. It sorts last, and does no harm if a true value equals it."""
    if dtype.kind == "f":
        return np.inf
    return np.iinfo(dtype).max


def quantiles(stack: np.ndarray, starts: np.ndarray, counts: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the quantiles of each period of a stack, as (periods, bands, quantiles, n) in the stack's type.

    `stack` is (bands, observations, n), with `missing_value` wherever a pixel was not seen. Period p has the
    observations from starts[p] up to starts[p + 1], and `counts` says how many of them each pixel has. `shares` are
    the quantiles, from 0 to 1, which are interpolated as numpy's are.

    A period in which a pixel was not seen is interpolated between the nearest in which it was, and at either end
    repeats the nearest. A pixel that was never seen is 0. Integers are rounded last, half to even.
    """
    check_shapes(bon=stack, pn=counts, p=starts[1:], q=shares)
    band_count, observation_count, pixel_count = stack.shape
    check_indices(starts, observation_count + 1)
    sizes = np.diff(starts)
    if (counts.max(axis=1, initial=0) > sizes).any():
        raise ValueError("a pixel has more observations than its period")

    largest = max(int(sizes.max()), 1)
    run = RUN_BYTES // (largest * stack.itemsize) // SHORTEST_RUN * SHORTEST_RUN
    run = min(max(run, SHORTEST_RUN), LONGEST_RUN)
    results = np.empty((len(counts), band_count, len(shares), pixel_count), stack.dtype)
    ordered = np.zeros((largest, run), stack.dtype)
    exact = np.zeros((len(shares), len(counts), run))
    neighbours = np.zeros((2, len(counts), run), np.int32)
    _quantiles(stack, starts, counts, shares, stack.dtype.kind != "f", ordered, exact, neighbours, results)
    return results


@kernel
def _quantiles(
    stack: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    shares: np.ndarray,
    is_integer: bool,
    ordered: np.ndarray,
    exact: np.ndarray,
    neighbours: np.ndarray,
    results: np.ndarray,
) -> None:
    """Work through the pixels run by run. `ordered`, `exact` and `neighbours` are working space for one run."""
    period_count, pixel_count = counts.shape
    run = ordered.shape[1]
    for run_number in range((pixel_count + run - 1) // run):
        first = run_number * run
        length = min(run, pixel_count - first)
        if period_count > 1:
            _find_neighbours(counts, first, length, neighbours)
        for band in range(len(stack)):
            for period in range(period_count):
                size = starts[period + 1] - starts[period]
                for rank in range(size):
                    _copy(stack[band, starts[period] + rank, first:], ordered[rank], length)
                _sort(ordered, size)
                for index in range(len(shares)):
                    _pick(ordered, counts[period, first:], shares[index], exact[index, period], length)
            for index in range(len(shares)):
                if period_count > 1:
                    _fill_gaps(exact[index], neighbours, length)
                for period in range(period_count):
                    _store(exact[index, period], results[period, band, index, first:], length, is_integer)


@helper
def _copy(source: np.ndarray, target: np.ndarray, length: int) -> None:
    for pixel in range(length):
        target[np.uint64(pixel)] = source[np.uint64(pixel)]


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
def _pick(ordered: np.ndarray, counts: np.ndarray, share: float, values: np.ndarray, length: int) -> None:
    """Set `values` to a quantile of each sorted column, of which only the first `counts` rows are observations."""
    for index in range(length):
        pixel = np.uint64(index)
        last = max(int(counts[pixel]) - 1, 0)
        place = last * share
        rank = int(place)
        lower = np.float64(ordered[np.uint64(rank)][pixel])
        upper = np.float64(ordered[np.uint64(min(rank + 1, last))][pixel])
        value = lower + (upper - lower) * (place - rank)
        if counts[pixel] == 0:
            value = np.float64(0)
        values[pixel] = value


@helper
def _find_neighbours(counts: np.ndarray, first: int, length: int, neighbours: np.ndarray) -> None:
    """Find for each period and pixel the nearest periods, before and after, in which the pixel was seen.

    A period in which it was seen is its own neighbour. Where there is none on one side, the other side's stands in.
    """
    period_count = len(counts)
    for pixel in range(length):
        latest = -1
        for period in range(period_count):
            if counts[period, first + pixel]:
                latest = period
            neighbours[0, period, pixel] = latest
        following = max(latest, 0)
        for period in range(period_count - 1, -1, -1):
            if counts[period, first + pixel]:
                following = period
            neighbours[1, period, pixel] = following
            if neighbours[0, period, pixel] < 0:
                neighbours[0, period, pixel] = following


@helper
def _fill_gaps(values: np.ndarray, neighbours: np.ndarray, length: int) -> None:
    """Interpolate each period's values between those of its neighbours, which leaves a seen period as it is."""
    for period in range(len(values)):
        for index in range(length):
            pixel = np.uint64(index)
            before = neighbours[0, period, pixel]
            after = neighbours[1, period, pixel]
            earlier = values[np.uint64(before), pixel]
            later = values[np.uint64(after), pixel]
            values[period, pixel] = earlier + (later - earlier) * (period - before) / max(after - before, 1)


@helper
def _store(values: np.ndarray, target: np.ndarray, length: int, is_integer: bool) -> None:
    for index in range(length):
        value = values[np.uint64(index)]
        if is_integer:
            value = np.rint(value)
        target[np.uint64(index)] = value
