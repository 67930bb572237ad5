"""HINDU: Dasarathy's histogram clustering."""

from dataclasses import dataclass

import numpy as np

from isoclass.errors import MethodError
from isoclass.kernels.histogram import Histogram
from isoclass.methods.shared.byte_histogram import histogram_that_fits
from isoclass.methods.shared.clusters import Clustering, fit_centres
from isoclass.methods.shared.model import Model
from isoclass.methods.shared.points import Points
from isoclass.reports.report import Column, Table
from isoclass.runtime import journal
from isoclass.scene.scene import Scene


@dataclass(frozen=True)
class Parameters(Clustering):
    minmaxcl: tuple[int, int]
    nlevbin: tuple[int, int, int]  # initial, minimum and maximum cell width


@dataclass(frozen=True)
class Attempt:
    width: int
    cells: int
    centroids: np.ndarray
    significance: np.ndarray

    def __str__(self) -> str:
        return f"{len(self.centroids)} clusters at width {self.width}"


def fit(scene: Scene, parameters: Parameters, given: None) -> Model:
    fewest, most = parameters.minmaxcl
    initial, narrowest, widest = parameters.nlevbin
    attempts = [_cluster(*histogram_that_fits(scene, initial, widest))]
    first, found = attempts[0], len(attempts[0].centroids)
    outgrew_memory = first.width != initial  # narrower cells cannot fit either
    if found > most and first.width != widest:
        journal.note(f"{first} ({first.cells} cells) are more than the maximum of {most}; retrying at width {widest}")
        attempts.append(_cluster(*histogram_that_fits(scene, widest, widest)))
    elif found < fewest and first.width != narrowest and not outgrew_memory:
        journal.note(
            f"{first} ({first.cells} cells) are fewer than the minimum of {fewest}; retrying at width {narrowest}"
        )
        attempts.append(_cluster(*histogram_that_fits(scene, narrowest, widest)))

    last, found = attempts[-1], len(attempts[-1].centroids)
    if found < fewest:
        remedy = "narrow the cells with NLEVBIN"
        if len(first.centroids) > most:
            remedy = f"choose a maximum width between {first.width} and {last.width} in NLEVBIN"
        elif outgrew_memory or last.width > first.width:
            remedy = "raise --memory"
        raise MethodError(
            f"{scene.name} gives {' and '.join(map(str, attempts))}, and MINMAXCL asks for at least {fewest}; "
            f"lower that minimum, or {remedy}"
        )
    if found > most:
        journal.note(f"{last} are more than the maximum of {most}; dropping the {found - most} least significant")
    kept = np.argsort(-last.significance, kind="stable")[:most]
    return fit_centres(
        Points(scene, standardize=parameters.standardize),
        last.centroids[kept],
        parameters,
        f"{found} of {last.cells} cells of width {last.width} ended denser than average, and {len(kept)} are kept.",
        derived={"width": last.width},
        history=Table(
            [Column(title, "d") for title in ("width", "cells", "clusters")],
            [[each.width, each.cells, len(each.centroids)] for each in attempts],
        ),
        densities=last.significance[kept],
    )


def _cluster(histogram: Histogram, width: int) -> Attempt:
    average = histogram.counts.sum() / len(histogram)
    histogram.hand_to_denser_neighbours()
    dense = histogram.counts > average
    counts = histogram.counts[dense]
    return Attempt(width, len(histogram), histogram.sums[dense] / counts[:, None], counts / average)
