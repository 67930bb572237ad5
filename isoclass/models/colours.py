"""Give classes colours that say what they are, pushed apart until they can be told from each other."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from isoclass.legend.classes import MapClass, uncoloured_ids
from isoclass.legend.covers import in_usual_colours
from isoclass.models.band_roles import band_roles
from isoclass.models.composite import NO_CHANNEL, composite
from isoclass.stats.covariance import total_covariance
from isoclass.stats.signatures import Signatures

# Colours keep this distance in RGB among a dozen classes. Fewer classes get more room each, up to a limit.
APART = 46
DOZEN = 12
MOST_ROOM = 2.2

MOST_ROUNDS = 40
LONGEST_MOVE = 12  # of a channel, in one round
SETTLED = 0.03  # Colours are far enough apart when none lacks more than this share of its distance.
LEAST_SQUARED_DISTANCE = 1e-3
DARKEST = 16  # Black and white are for unclassified and nodata.
LIGHTEST = 236
LEAD = 14  # by which a leading channel stays above the two others
NUDGE_FREQUENCIES = (1.3, 2.9, 4.1)  # Any unrelated numbers would do.


def with_natural_colours(signatures: Signatures) -> Signatures:
    """Return the signatures, with a colour for each class that has none: by its name, or else by its spectrum."""
    free_ids = uncoloured_ids(signatures.classes)
    if not free_ids:
        return signatures
    classes, free_ids = in_usual_colours(signatures.classes, free_ids)
    gains, offsets = signatures.physical_conversion()
    roles = band_roles(signatures.bands, total_covariance(signatures))
    physical_means = signatures.means * gains + offsets
    physical_deviations = signatures.deviations * np.abs(gains)
    natural = composite(roles, physical_means, physical_deviations)
    classes = coloured(classes, free_ids, natural.colours, natural.leading)
    members = [replace(member, map_class=map_class) for member, map_class in zip(signatures.members, classes)]
    return signatures.with_members(members)


def coloured(
    classes: Sequence[MapClass], free_ids: Collection[int], wanted: np.ndarray, leading: np.ndarray | None = None
) -> list[MapClass]:
    """Give each class of `free_ids` a colour that is near the wanted one, and apart from all the others.

    `leading` gives for each class the channel that must stay its strongest, if any.
    """
    count = len(classes)
    is_free = np.array([map_class.id in free_ids for map_class in classes])
    nudges = np.sin(np.outer(np.arange(count), NUDGE_FREQUENCIES))  # Equal colours could not push each other.
    colours = np.array([map_class.colour for map_class in classes], np.float64)
    colours[is_free] = (wanted + nudges)[is_free]
    room = min(DOZEN / count, MOST_ROOM)  # a volume in the cube of colours
    distance = APART * room ** (1 / 3)

    for _ in range(MOST_ROUNDS):
        pushes = _pushes(colours, distance)
        moved = _pushed_apart(colours, pushes)
        if leading is not None:
            moved = _keeping_the_lead(moved, leading)
        colours[is_free] = moved[is_free]
        if pushes.max() < SETTLED:
            break

    rounded = np.rint(colours).astype(int).tolist()
    return [replace(map_class, colour=tuple(colour)) for map_class, colour in zip(classes, rounded)]


def _pushes(colours: np.ndarray, wanted_distance: float) -> np.ndarray:
    """Return for every two colours by what share their distance must grow."""
    squares = (colours**2).sum(axis=1)
    squared_distances = squares[:, None] + squares - 2 * colours @ colours.T
    distances = np.sqrt(np.maximum(squared_distances, LEAST_SQUARED_DISTANCE))
    pushes = np.maximum(wanted_distance / distances - 1, 0)
    np.fill_diagonal(pushes, 0)
    return pushes


def _pushed_apart(colours: np.ndarray, pushes: np.ndarray) -> np.ndarray:
    """Move each colour away from every other by half of the distance that they lack, within the limits."""
    moves = (pushes.sum(axis=1)[:, None] * colours - pushes @ colours) / 2
    moves = np.clip(moves, -LONGEST_MOVE, LONGEST_MOVE)
    return np.clip(colours + moves, DARKEST, LIGHTEST)


def _keeping_the_lead(colours: np.ndarray, leading: np.ndarray) -> np.ndarray:
    """Return the colours with each one's `leading` channel still its strongest, by lowering the other two."""
    rows = np.flatnonzero(leading != NO_CHANNEL)
    strongest = colours[rows, leading[rows]]
    lowered = colours.copy()
    lowered[rows] = np.minimum(colours[rows], strongest[:, None] - LEAD)
    lowered[rows, leading[rows]] = strongest
    return lowered
