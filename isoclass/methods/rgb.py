"""RGB clustering: the commonest cells of a three-band histogram are the classes."""

from dataclasses import dataclass

import numpy as np

from isoclass.errors import MethodError, UsageError
from isoclass.io.request import Amount
from isoclass.kernels.decide import Discriminant, Metric
from isoclass.kernels.histogram import Histogram
from isoclass.limits import MAX_CLASSES
from isoclass.methods.shared.byte_histogram import SPARE_BYTES, Outgrown, count_cells
from isoclass.methods.shared.clusters import Clustering, dark_to_bright, pixels_in
from isoclass.methods.shared.model import Model
from isoclass.methods.shared.own_rule import fit_by_rule
from isoclass.methods.shared.points import Points
from isoclass.runtime import journal
from isoclass.scene.scene import Scene
from isoclass.stats.rules import ColourRule


@dataclass(frozen=True)
class Parameters(Clustering):
    sections: tuple[int, int, int]
    min_size: Amount


def fit(scene: Scene, parameters: Parameters, given: None) -> Model:
    if len(scene.bands) != 3:
        remedy = "choose three with --bands" if len(scene.bands) > 3 else "add bands, or use ngclus"
        raise UsageError(f"rgb takes three bands, and {scene.name} gives {len(scene.bands)}; {remedy}")
    try:
        histogram = count_cells(scene, Histogram.multipliers_for_sections(parameters.sections), spare=SPARE_BYTES)
    except Outgrown:
        raise MethodError(f"the histogram of {scene.name} outgrew --memory; raise it, or lower --sections") from None
    counts = histogram.counts
    least = pixels_in(parameters.min_size, int(counts.sum()))
    large = int(np.count_nonzero(counts >= least))
    if not large:
        raise MethodError(
            f"no cell of {scene.name} has {least} pixels, and the fullest has {counts.max():.0f}; "
            "lower --min-size or --sections"
        )
    if large > MAX_CLASSES:
        journal.note(f"{large} cells have {least} pixels or more; the {MAX_CLASSES} largest are the classes")
    cells = np.argsort(-counts, kind="stable")[: min(large, MAX_CLASSES)]
    cells = cells[dark_to_bright(histogram.means[cells])]
    centres, ids = histogram.means[cells], np.arange(1, len(cells) + 1)
    labels = np.zeros(len(histogram), np.uint8)
    labels[cells] = ids

    points = Points(scene, standardize=parameters.standardize)
    rule = ColourRule(
        histogram.labelled(labels), Discriminant(ids, centres * points.scales, points.scales, Metric.CITYBLOCK)
    )
    outcome = (
        f"{len(cells)} of {len(histogram)} occupied cells are classes, and hold "
        f"{counts[cells].sum() / counts.sum():.1%} of the pixels. The others join the nearest by city-block distance."
    )
    densities = (counts[cells] / counts.mean()).tolist()
    return fit_by_rule(
        points, centres, rule, "cell", parameters, outcome, derived={"min_size": least}, densities=densities
    )
