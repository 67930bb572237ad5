"""Counts and sums by label."""

import numpy as np

from isoclass.kernels.jit.native import check_indices, check_shapes, kernel, unrolled

# Maps hold long runs of one class; spreading a run over several counters keeps additions from queueing.
WAYS = 8
COUNT = 0  # the places of the two sums along the last axis of a cross-tabulation
WEIGHT = 1


def _check_bytes(labels: np.ndarray) -> None:
    if labels.dtype != np.uint8:
        raise ValueError(f"labels are BYTE, and not {labels.dtype}")


def count_labels(labels: np.ndarray) -> np.ndarray:
    """Return how often each of the 256 values occurs in a BYTE array."""
    _check_bytes(labels)
    counts = np.zeros((WAYS, 256), np.int64)
    _count(labels.reshape(-1), counts)
    return counts.sum(axis=0)


@kernel
def _count(labels: np.ndarray, counts: np.ndarray) -> None:
    """Count the labels into the WAYS rows of `counts`, which successive pixels take in turn."""
    whole = len(labels) - len(labels) % WAYS
    for start in range(0, whole, WAYS):
        for way in range(WAYS):
            counts[way, labels[np.uint64(start + way)]] += 1
    for pixel in range(whole, len(labels)):
        counts[0, labels[pixel]] += 1


def weigh_labels(labels: np.ndarray, knots: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the total weight of the pixels of each label.

    Along a row, the weight is `weights[row]` at the columns `knots`, and linear between them. The knots rise
    from 0 to the width of `labels`.
    """
    _check_bytes(labels)
    check_shapes(rc=labels, k=knots, rk=weights)
    check_indices(knots, labels.shape[1] + 1)
    sums = np.zeros((WAYS, 256))
    _weigh(labels, knots, np.ascontiguousarray(weights), sums)
    return sums.sum(axis=0)


@kernel
def _weigh(labels: np.ndarray, knots: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """Add each pixel's weight, interpolated between the knots on either side of it, to the sum of its label."""
    for row in range(len(labels)):
        for knot in range(len(knots) - 1):
            span = labels[row, knots[knot] : knots[knot + 1]]
            slope = (weights[row, knot + 1] - weights[row, knot]) / len(span)
            first_weight = weights[row, knot] + slope / 2  # at the centre of the span's first pixel
            for step in range(len(span)):
                way = np.uint64(step) % np.uint64(WAYS)
                sums[way, span[step]] += first_weight + slope * step


def sum_by_label(pixels: np.ndarray, labels: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the counts and the band sums of the pixels with labels 0 to classes - 1."""
    _check_bytes(labels)
    check_shapes(bn=pixels, n=labels)
    sums = np.zeros((classes, len(pixels) + 1))  # The last column holds the counts.
    _sum(pixels, labels, unrolled(pixels), sums)
    return sums[:, -1], sums[:, :-1]


@kernel
def _sum(pixels: np.ndarray, labels: np.ndarray, fixed_bands: int, sums: np.ndarray) -> None:
    """Add each pixel's values, and a count of 1, to its label's row of `sums`. Labels with no row are skipped."""
    bands = fixed_bands or len(pixels)
    for pixel in range(len(labels)):
        if labels[pixel] < len(sums):
            total = sums[labels[pixel]]
            for band in range(bands):
                total[band] += pixels[band, pixel]
            total[bands] += 1


def spread_by_label(pixels: np.ndarray, labels: np.ndarray, centres: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """Return a row for each label, which tells how its pixels spread around its centre.

    A row holds the sum of the squared offsets in each scaled band, and last the sum of the distances.
    """
    _check_bytes(labels)
    check_shapes(bn=pixels, n=labels, kb=centres, b=scales)
    sums = np.zeros((len(centres), len(pixels) + 1))
    _spread(pixels, labels, np.ascontiguousarray(centres), scales, sums)
    return sums


@kernel
def _spread(pixels: np.ndarray, labels: np.ndarray, centres: np.ndarray, scales: np.ndarray, sums: np.ndarray) -> None:
    """Add each pixel's squared offsets from its centre, and its distance, to its label's row of `sums`, if any."""
    bands = len(pixels)
    for pixel in range(len(labels)):
        if labels[pixel] < len(sums):
            total = sums[labels[pixel]]
            centre = centres[labels[pixel]]
            squared = 0.0
            for band in range(bands):
                offset = (pixels[band, pixel] - centre[band]) * scales[band]
                total[band] += offset * offset
                squared += offset * offset
            total[bands] += np.sqrt(squared)


def count_pairs(labels: np.ndarray, codes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return how often each BYTE label meets each BYTE code, and the sum of any weights there, as (256, 256, 2)."""
    _check_bytes(labels)
    _check_bytes(codes)
    check_shapes(n=(labels, codes))
    sums = np.zeros((256, 256, 2))
    _count_pairs(labels, codes, _weights_or_empty(weights, labels), sums)
    return sums


def _weights_or_empty(weights: np.ndarray | None, labels: np.ndarray) -> np.ndarray:
    if weights is None:
        return np.empty(0)  # A kernel cannot take None.
    check_shapes(n=(labels, weights))
    return weights


@kernel
def _count_pairs(labels: np.ndarray, codes: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for place in range(len(labels)):
        sums[labels[place], codes[place], COUNT] += 1
        if len(weights):
            sums[labels[place], codes[place], WEIGHT] += weights[place]


def count_in_spans(
    labels: np.ndarray, spans: np.ndarray, weights: np.ndarray | None = None, label_count: int = 256
) -> np.ndarray:
    """Return how often each label occurs in each zone, and the sum of any weights there, as (zones, labels, 2).

    Each row of `spans` holds a zone, and the positions at which a run of its pixels starts and stops.
    """
    _check_bytes(labels)
    check_shapes(n=labels, se=spans, e=np.empty(3))
    zones = spans[:, 0]
    check_indices(labels, label_count)
    check_indices(spans[:, 1:], len(labels) + 1)
    check_indices(zones, len(spans))
    zone_count = zones.max(initial=-1) + 1
    sums = np.zeros((zone_count, label_count, 2))
    _count_in_spans(labels, spans, _weights_or_empty(weights, labels), sums)
    return sums


@kernel
def _count_in_spans(labels: np.ndarray, spans: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """Add the pixels of each span, and any weights, to the sums of the span's zone."""
    for span in range(len(spans)):
        zone_sums = sums[spans[span, 0]]
        for place in range(spans[span, 1], spans[span, 2]):
            pixel = np.uint64(place)
            zone_sums[labels[pixel], COUNT] += 1
            if len(weights):
                zone_sums[labels[pixel], WEIGHT] += weights[pixel]
