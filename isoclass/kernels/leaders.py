"""One-pass clustering: each pixel joins the nearest mean within a radius, or starts a cluster."""

import numpy as np

from isoclass.kernels.jit.lanes import LANES, load, splat, store
from isoclass.kernels.jit.native import check_shapes, helper, kernel


def follow(
    pixels: np.ndarray,
    first: int,
    scales: np.ndarray,
    centres: np.ndarray,
    counts: np.ndarray,
    radius: float,
    room: int,
) -> tuple[np.ndarray, np.ndarray, int]:
    """Take pixels from `first` on, until there are `room` clusters. Returns centres, counts and where it stopped.

    Centres are of pixels multiplied by `scales`.
    """
    check_shapes(bn=pixels, b=scales, kb=centres, k=counts)
    places = -(-room // LANES) * LANES
    means, weights, size = np.zeros((len(scales), places)), np.zeros(places), np.array([len(counts)])
    means[:, : len(counts)], weights[: len(counts)] = centres.T, counts
    work = np.empty(len(scales)), np.empty(places)
    stop = _follow(pixels, first, scales, float(radius) ** 2, room, means, weights, size, *work)
    return means[:, : size[0]].T.copy(), weights[: size[0]], stop


@helper
def _nearest(point: np.ndarray, means: np.ndarray, size: int, squares: np.ndarray) -> tuple[int, float]:
    """The lanes run across the means, since each pixel depends on the one before."""
    for start in range(0, size, LANES):
        total = splat(0.0)
        for band in range(len(point)):
            difference = load(means[band], start) - point[band]
            total += difference * difference
        store(squares, start, total)
    nearest, least = 0, np.inf
    for index in range(size):
        if squares[index] < least:
            nearest, least = index, squares[index]
    return nearest, least


@kernel
def _follow(
    pixels: np.ndarray,
    first: int,
    scales: np.ndarray,
    reach: float,
    room: int,
    means: np.ndarray,
    counts: np.ndarray,
    size: np.ndarray,
    point: np.ndarray,
    squares: np.ndarray,
) -> int:
    for pixel in range(first, pixels.shape[1]):
        if size[0] == room:
            return pixel
        for band in range(len(point)):
            point[band] = pixels[band, pixel] * scales[band]
        cluster, squared = _nearest(point, means, size[0], squares)
        if squared > reach:
            cluster = size[0]
            size[0] += 1
        counts[cluster] += 1
        for band in range(len(point)):
            means[band, cluster] += (point[band] - means[band, cluster]) / counts[cluster]
    return pixels.shape[1]
