"""Plain float64 versions of the rules, written from the formulas."""

import numpy as np


def nearest(pixels, centres, distance=lambda offsets: (offsets**2).sum(1)):
    """Labels from 1, and the winning distances."""
    distances = np.array([distance(pixels - centre) for centre in centres])
    return distances.argmin(0) + 1, distances.min(0)


def mahalanobis_squared(offsets, covariance):
    return (offsets * np.linalg.solve(covariance, offsets.T).T).sum(1)


def gaussian_scores(pixels, groups, priors=None):
    priors = np.ones(len(groups)) if priors is None else priors
    return np.array(
        [
            np.log(prior)
            - np.linalg.slogdet(np.cov(group.T))[1] / 2
            - mahalanobis_squared(pixels - group.mean(0), np.cov(group.T)) / 2
            for group, prior in zip(groups, priors)
        ]
    )


def hindu(pixels, width):
    """The occupied cells, and the clusters as (significance, centroid) from dark to bright."""
    density, sums = {}, {}
    for pixel in pixels:
        cell = tuple(int(value) // width for value in pixel)
        density[cell] = density.get(cell, 0) + 1
        sums[cell] = sums.get(cell, 0) + pixel
    waiting = set(density)
    while waiting:
        cell = min(waiting, key=lambda each: (density[each], each))
        waiting.remove(cell)
        around = [(*cell[:band], cell[band] + step, *cell[band + 1 :]) for band in range(len(cell)) for step in (-1, 1)]
        denser = {other: density[other] for other in around if density.get(other, 0) > density[cell]}
        for other, theirs in denser.items():
            share = theirs / sum(denser.values())
            density[other] += density[cell] * share
            sums[other] = sums[other] + sums[cell] * share
        if denser:
            density[cell] = 0
    average = len(pixels) / len(density)
    clusters = [(count / average, sums[cell] / count) for cell, count in density.items() if count > average]
    return len(density), sorted(clusters, key=lambda cluster: cluster[1].sum())
