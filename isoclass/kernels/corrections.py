"""Move a mixture's probabilities towards the classes of the training points that it would get wrong."""

import numpy as np

from isoclass.kernels.jit.lanes import LANES, Lanes, any_set, load, narrow, peek, poke, row, scratch, where
from isoclass.kernels.jit.native import check_indices, check_shapes, helper, kernel
from isoclass.kernels.mixture import Layers
from isoclass.kernels.planes import apply_layer, load_centred, tile_for
from isoclass.kernels.tiles import clipped

CORE = 1.05  # Over 1, it gives a correction a core in which it has the whole say, whatever the rounding.
SCREENING_FEATURES = 3  # These alone show that most pixels are far from a correction.


def correct(
    layers: Layers,
    planes: np.ndarray,
    pixels: np.ndarray,
    valid: np.ndarray,
    centres: np.ndarray,
    radii: np.ndarray,
    members: np.ndarray,
) -> None:
    """Move the probabilities in the planes of these pixels towards the class of each centre that is near them.

    The centres are given in the features of the layers, and `members` indexes their classes.
    """
    layers.check_fit(planes, pixels, valid)
    check_shapes(md=centres, m=(radii, members), d=layers.to_distances[0, 1:])
    check_indices(members, layers.classes)
    _correct(
        np.ascontiguousarray(pixels),
        np.ascontiguousarray(valid),
        layers.middle,
        layers.to_features,
        centres.astype(np.float32, order="C"),
        (radii**2).astype(np.float32),
        members.astype(np.int64),
        layers.classes,
        scratch(len(layers.middle), np.float32),
        tile_for(layers.to_features),
        planes,
    )


@helper
def _squared_gap(features: np.ndarray, centre: np.ndarray, start: int, stop: int) -> Lanes:
    """Return the squared distance from a centre, in the features from `start` to before `stop`."""
    total = narrow(0)
    for feature in range(start, stop):
        difference = row(features, feature) - centre[feature]
        total += difference * difference
    return total


@kernel
def _correct(
    pixels: np.ndarray,
    valid: np.ndarray,
    middle: np.ndarray,
    to_features: np.ndarray,
    centres: np.ndarray,
    squared_radii: np.ndarray,
    members: np.ndarray,
    classes: int,
    bands: np.ndarray,
    features: np.ndarray,
    planes: np.ndarray,
) -> None:
    """At the distance d within its radius r, a centre takes about (1 - d^2 / r^2)^2 of the probability."""
    feature_count = centres.shape[1]
    screening = min(SCREENING_FEATURES, feature_count)
    for y in range(len(planes)):
        for x in range(0, planes.shape[2], LANES):
            present = narrow(load(valid[y], x)) > 0
            if not any_set(present):
                continue
            load_centred(pixels, y, x, middle, present, bands)
            apply_layer(bands, to_features, features)
            for centre in range(len(centres)):
                squared_distance = _squared_gap(features, centres[centre], 0, screening)
                if not any_set(squared_distance < squared_radii[centre]):
                    continue
                squared_distance += _squared_gap(features, centres[centre], screening, feature_count)
                is_near = present & (squared_distance < squared_radii[centre])
                if not any_set(is_near):
                    continue
                nearness = clipped((1 - squared_distance / squared_radii[centre]) * CORE, 0, 1)
                say = where(is_near, nearness * nearness, 0)
                for index in range(classes):
                    poke(planes[y], index, x, peek(planes[y], index, x) * (1 - say))
                favoured = members[centre]
                poke(planes[y], favoured, x, peek(planes[y], favoured, x) + say)
