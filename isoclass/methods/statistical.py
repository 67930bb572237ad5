"""Statistical clustering: only uniform 3 x 3 windows shape the classes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from isoclass import defaults
from isoclass.errors import MethodError
from isoclass.methods.shared.clusters import SampledClustering, fit_centres, sample_points
from isoclass.methods.shared.model import Model
from isoclass.methods.shared.one_pass import Passed, one_pass
from isoclass.methods.shared.points import Chunk, Points
from isoclass.runtime import journal
from isoclass.scene.sampling import SIDE, draw_squares, squares_in, strips
from isoclass.scene.scene import Scene

HIGH = 0.15  # of the largest band deviation: lets rough land in where calm sea sets the median
FRINGE_WEIGHT, FRINGE_REACH = 8, 2.0
ROUGH_BANDS = 4  # noise summed over more would outreach covers that are well apart


@dataclass(frozen=True)
class Parameters(SampledClustering):
    classes: int
    stdev_range: tuple[float, float] | None


class Windows(NamedTuple):
    pixels: np.ndarray  # (bands, 9, n)
    means: np.ndarray  # (bands, n)
    deviations: np.ndarray  # (bands, n), scaled

    @classmethod
    def of(cls, pixels: np.ndarray, scales: np.ndarray) -> "Windows":
        means, deviations = np.empty((2, len(pixels), pixels.shape[2]))
        for band, values in enumerate(pixels):
            offsets = values - values[0].astype(np.float64)  # so that a flat window has exactly no deviation
            means[band], deviations[band] = values[0] + offsets.mean(0), offsets.std(0, ddof=1) * scales[band]
        return cls(pixels, means, deviations)

    def within(self, low: float, high: float) -> "Windows":
        chosen = ((low <= self.deviations) & (self.deviations <= high)).all(0)
        return Windows(*(values.compress(chosen, axis=-1) for values in self))

    @property
    def size(self) -> int:
        return self.means.shape[1]


def fit(scene: Scene, parameters: Parameters, given: None) -> Model:
    points = sample_points(scene, parameters)
    size = parameters.sample if isinstance(parameters.sample, int) else defaults.SAMPLE
    windows = Windows.of(draw_squares(scene, size), points.scales)
    if not windows.size:
        raise MethodError(f"{scene.name} has no 3 x 3 window of valid pixels; use sequential or kmeans")
    typical = float(np.median(windows.deviations.max(0)))
    low, high = parameters.stdev_range or (0.0, max(typical, HIGH * points.largest_deviation))
    uniform = windows.within(low, high)
    if not uniform.size:
        raise MethodError(
            f"no 3 x 3 window of {scene.name} has a deviation from {low:g} to {high:g} in every band; "
            f"widen --stdev-range (0,{typical:.3g} takes about half)"
        )

    batches = iter([uniform])
    if points.is_streamed:
        every = (Windows.of(squares_in(strip, scene.grid.width), points.scales) for strip in strips(scene, SIDE))
        batches = (each.within(low, high) for each in every)
    passed = one_pass((each.means for each in batches), points.scales, 0.0, parameters.classes)
    centres = _without_fringes(passed, uniform, points) if passed.found > parameters.classes else passed.centres
    if len(centres) == 1 < len(passed.centres):
        journal.warn("windows differ less than the pixels within them, so there is one class; try sequential or kmeans")
    outcome = (
        f"{uniform.size} of {windows.size} sampled windows are uniform. The clusters merged into "
        f"{len(passed.centres)}, and {len(passed.centres) - len(centres)} were dropped beside a heavier one."
    )
    members = points.holding(uniform.pixels.reshape(len(uniform.pixels), -1))
    derived = {"stdev_range": (low, high), "sample": points.count}
    return fit_centres(members, centres, parameters, outcome, derived=derived)


def _without_fringes(passed: Passed, uniform: Windows, points: Points) -> np.ndarray:
    """Drop each cluster that lies nearer to a heavier one than its pixels lie to their windows' means.

    Noise makes such clusters. Slightly mixed windows make light ones up to twice as far out, which go too.
    """
    centres, counts = passed.centres, passed.counts
    labels = Chunk.all_valid(uniform.means).labels(centres, points.scales)
    variances = np.bincount(labels, (uniform.deviations**2).sum(0), len(centres))
    variances *= min(1, ROUGH_BANDS / centres.shape[1])
    roughness = np.sqrt(variances / np.maximum(np.bincount(labels, minlength=len(centres)), 1))
    kept: list[int] = []
    for index in np.argsort(-counts, kind="stable"):
        distances = np.linalg.norm((centres[kept] - centres[index]) * points.scales, axis=1)
        reach = roughness[index] * np.where(counts[kept] >= FRINGE_WEIGHT * counts[index], FRINGE_REACH, 1)
        if (distances >= reach).all():
            kept.append(index)
    return centres[kept]
