"""Sequential clustering: one pass over the sample in scan order."""

from dataclasses import dataclass

import numpy as np

from isoclass.methods.shared.clusters import SampledClustering, fit_centres, sample_points
from isoclass.methods.shared.model import Model
from isoclass.methods.shared.one_pass import one_pass
from isoclass.scene.sampling import strips
from isoclass.scene.scene import Scene

RADIUS = 0.3  # of the RMS distance from the mean, which grows with the bands as distances do


@dataclass(frozen=True)
class Parameters(SampledClustering):
    classes: int
    radius: float | None


def fit(scene: Scene, parameters: Parameters, given: None) -> Model:
    points = sample_points(scene, parameters)
    radius = parameters.radius
    if radius is None:
        radius = RADIUS * float(np.linalg.norm(points.deviations * points.scales))
    batches = (strip.valid_pixels() for strip in strips(scene)) if points.is_streamed else [points.pixels]
    passed = one_pass(batches, points.scales, radius, parameters.classes)
    outcome = f"The pass ended with {passed.found} clusters at a radius of {passed.radius:.6g}"
    if passed.found > len(passed.centres):
        outcome += f", and the closest merged into {len(passed.centres)}"
    derived = {"radius": radius, "final_radius": passed.radius}
    return fit_centres(points, passed.centres, parameters, f"{outcome}.", derived=derived)
