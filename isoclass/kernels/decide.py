"""Label pixels by the nearest-centre, Gaussian and box rules. One kernel serves them all, in fitting too."""

from dataclasses import field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from isoclass.kernels.jit.lanes import LANES, any_set, load, load_row, row, scratch, set_row, splat, sqrt, store, where
from isoclass.kernels.jit.native import Fixed, check_shapes, kernel, unrolled
from isoclass.kernels.screen import Screen
from isoclass.kernels.tiles import BANDS_PER_CHECK, dot, fill_tile, in_box, squared_distance
from isoclass.limits import NODATA, UNCLASSIFIED
from isoclass.records import record

SCREENED_WORK = 1 << 23  # values times classes; less does not repay the screen's setting up


def _no_values() -> np.ndarray:
    return np.empty(0)


def _no_matrices() -> np.ndarray:
    return np.empty((0, 0, 0))


class Metric(IntEnum):
    """The ways to measure the distance from a pixel x to a centre c."""

    SQUARED = 0  # sum of (x - c)^2
    CITYBLOCK = 1  # sum of |x - c|
    CHORD = 2  # SQUARED after scaling the pixel to length 1
    POOLED = 3  # SQUARED after multiplying the pixel by whitening[0]
    GAUSSIAN = 4  # |W x - c|^2, with each class's own whitening W
    ORDER = 5  # 0, so that the first class wins


@record
class Discriminant:
    """A rule by which the class with the lowest distance + penalty wins a pixel. Ties go to the first.

    Pixels are multiplied by `scales` first. `centres` are in the metric's own space, `boxes` in the image's units.
    """

    ids: np.ndarray
    centres: np.ndarray  # (classes, bands)
    scales: np.ndarray
    metric: Metric = Metric.SQUARED
    whitening: np.ndarray = field(default_factory=_no_matrices)  # lower triangular
    penalties: np.ndarray = field(default_factory=_no_values)  # GAUSSIAN only
    limit: float = np.inf  # a winner further than this leaves the pixel unclassified
    boxes: np.ndarray | None = None  # (classes, bands, 2); a class competes only inside its box
    sole_box: bool = False  # a pixel in several boxes stays unclassified
    offsets: np.ndarray = field(default_factory=_no_values)  # CHORD only: added after `scales`

    def __post_init__(self) -> None:
        classes, bands = self.centres.shape
        if self.metric == Metric.GAUSSIAN:
            self._check_shape(self.whitening, (classes, bands, bands))
            self._check_shape(self.penalties, (classes,))
        elif self.metric == Metric.POOLED:
            self._check_shape(self.whitening, (1, bands, bands))
        elif self.metric == Metric.CHORD:
            self._check_shape(self.offsets, (bands,))
        if self.boxes is not None:
            self._check_shape(self.boxes, (classes, bands, 2))

    def _check_shape(self, array: np.ndarray, shape: tuple[int, ...]) -> None:
        if array.shape != shape:
            raise ValueError(f"{self.metric.name} needs an array of shape {shape}, and not {array.shape}")

    def boxes_as(self, dtype: np.dtype) -> np.ndarray:
        """Return the boxes in the pixels' type, or an empty array if the rule has none."""
        if self.boxes is None:
            return np.empty((0, 0, 0), dtype)
        return _boxes_as(self.boxes, dtype)

    @cached_property
    def screen(self) -> Screen | None:
        """The rule's fast form in float32, or None if it has none.

        It needs two classes or more, no limit on the distance, and a metric whose scores are linear or quadratic.
        """
        if self.limit < np.inf or len(self.ids) < 2:
            return None
        if self.metric == Metric.GAUSSIAN and self.boxes is None:
            return self._quadratic_screen()
        if self.metric == Metric.POOLED:
            return self._linear_screen(self.whitening[0] * self.scales)
        if self.metric == Metric.SQUARED:
            return self._linear_screen(np.diag(self.scales))
        return None

    def _quadratic_screen(self) -> Screen:
        """Return the screen of the Gaussian rule. Its middle is the pixel nearest to all classes, by least squares."""
        matrices = self.whitening * self.scales
        stacked = matrices.reshape(-1, len(self.scales))
        middle = _solve_for_middle(stacked.T @ stacked, stacked.T @ self.centres.ravel())
        biases = matrices @ middle - self.centres
        return Screen.of(self.ids, middle, matrices, biases, self.penalties - self.penalties.min())

    def _linear_screen(self, matrix: np.ndarray) -> Screen:
        """Return the screen of a rule that takes the centre c nearest to y = matrix @ pixel.

        The score is linear, since |y - c|^2 / 2 is |c|^2 / 2 - c y, plus a term that all classes share.
        """
        middle = _solve_for_middle(matrix, self.centres.mean(axis=0))
        centres = self.centres - matrix @ middle
        weights = -(centres @ matrix)
        biases = (centres**2).sum(axis=1) / 2
        return Screen.of(self.ids, middle, weights[None], biases[None], _no_values())


class Decision(NamedTuple):
    """What a rule made of some pixels."""

    labels: np.ndarray
    distances: np.ndarray  # the winners', if asked for
    in_several_boxes: int  # a count of pixels


def decide(discriminant: Discriminant, pixels: np.ndarray, valid: np.ndarray, with_distances: bool = False) -> Decision:
    """Label `pixels` (bands, n).

    Where it pays, a quick pass in float32, the screen, goes first. It leaves only the close calls to float64.
    """
    fits_float32 = np.can_cast(pixels.dtype, np.float32)
    is_large = pixels.size * len(discriminant.ids) >= SCREENED_WORK
    if with_distances or not fits_float32 or not is_large or discriminant.screen is None:
        return _decide_exactly(discriminant, pixels, valid, with_distances)

    labels, doubtful, overlaps = discriminant.screen.label(pixels, valid, discriminant.boxes_as(pixels.dtype))
    settled = _decide_exactly(discriminant, pixels.take(doubtful, axis=1), valid[doubtful], with_distances=False)
    labels[doubtful] = settled.labels
    return Decision(labels, _no_values(), overlaps)


def _decide_exactly(
    discriminant: Discriminant, pixels: np.ndarray, valid: np.ndarray, with_distances: bool
) -> Decision:
    """Label the pixels in float64, without the screen."""
    bands, count = pixels.shape
    check_shapes(bn=pixels, n=valid, kb=discriminant.centres, k=discriminant.ids, b=discriminant.scales)
    is_boxed = discriminant.boxes is not None
    most_boxes = np.inf
    if discriminant.sole_box:
        most_boxes = 1.0

    labels = np.empty(count, np.uint8)
    distances = _no_values()
    if with_distances:
        distances = np.empty(count)
    overlaps = scratch(1)  # Each lane counts its pixels that lie in several boxes.
    _decide(
        pixels,
        valid,
        discriminant.ids.astype(np.float64),
        np.ascontiguousarray(discriminant.centres, np.float64),
        discriminant.scales,
        discriminant.whitening,
        discriminant.penalties,
        discriminant.offsets,
        float(discriminant.limit),
        discriminant.boxes_as(pixels.dtype),
        most_boxes,
        Fixed(discriminant.metric),
        is_boxed,
        unrolled(pixels),
        scratch(bands, pixels.dtype),
        scratch(bands),
        labels,
        distances,
        overlaps,
    )
    return Decision(labels, distances, int(overlaps.sum()))


def _solve_for_middle(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Solve matrix @ middle = target by least squares. The result is float32, as a screen's middle must be."""
    solution, *_ = np.linalg.lstsq(matrix, target)
    return solution.astype(np.float32)


def _boxes_as(boxes: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Convert boxes to the pixels' type, in which they compare faster, so that they hold exactly the same pixels."""
    limits: np.finfo | np.iinfo
    if dtype.kind == "f":
        limits = np.finfo(dtype)
    else:
        limits = np.iinfo(dtype)
    least = float(limits.min)
    greatest = float(limits.max)
    exact_lows = np.clip(boxes[..., 0], least, greatest)
    exact_highs = np.clip(boxes[..., 1], least, greatest)

    # Each bound is rounded inward.
    if dtype.kind == "f":
        lows = exact_lows.astype(dtype)
        highs = exact_highs.astype(dtype)
        lows = np.where(lows < exact_lows, np.nextafter(lows, limits.max), lows)
        highs = np.where(highs > exact_highs, np.nextafter(highs, limits.min), highs)
    else:
        lows = np.ceil(exact_lows)
        highs = np.floor(exact_highs)

    is_out_of_range = (boxes[..., 0] > greatest) | (boxes[..., 1] < least)
    lows[is_out_of_range] = 1  # No value lies from 1 up to 0.
    highs[is_out_of_range] = 0
    return np.stack([lows, highs], axis=-1).astype(dtype)


@kernel
def _decide(
    pixels: np.ndarray,
    valid: np.ndarray,
    ids: np.ndarray,
    centres: np.ndarray,
    scales: np.ndarray,
    whitening: np.ndarray,
    penalties: np.ndarray,
    offsets: np.ndarray,
    limit: float,
    boxes: np.ndarray,
    most_boxes: float,
    metric: int,
    is_boxed: bool,
    fixed_bands: int,
    stored: np.ndarray,
    tile: np.ndarray,
    labels: np.ndarray,
    distances: np.ndarray,
    overlaps: np.ndarray,
) -> None:
    """Bring each tile of pixels into the metric's space, let the classes compete for it, and then apply the limits."""
    bands = fixed_bands or len(pixels)  # `unrolled` gives 0 where the count is not compiled in.
    has_penalties = metric == Metric.GAUSSIAN.value
    for start in range(0, len(labels), LANES):
        present = load(valid, start) > 0
        best_score = splat(np.inf)
        winner = splat(UNCLASSIFIED)
        winner_distance = splat(np.inf)
        box_count = splat(0.0)
        if any_set(present):
            fill_tile(tile, pixels, start, scales)
            if is_boxed:
                for band in range(bands):
                    load_row(stored, band, pixels[band], start)
            if metric == Metric.CHORD.value:
                squared_length = splat(0.0)
                for band in range(bands):
                    set_row(tile, band, row(tile, band) + offsets[band])
                    squared_length += row(tile, band) * row(tile, band)
                # A zero pixel has no direction: it becomes NaN and wins no comparison.
                inverse_length = 1.0 / sqrt(squared_length)
                for band in range(bands):
                    set_row(tile, band, row(tile, band) * inverse_length)
            elif metric == Metric.POOLED.value:
                # The matrix is lower triangular, so the tile can be whitened in place, from the last band back.
                for band in range(bands - 1, -1, -1):
                    set_row(tile, band, dot(tile, whitening[0, band], band + 1, 0.0))

            for index in range(len(ids)):
                inside = present
                if is_boxed:
                    inside = in_box(stored, boxes[index], bands, present)
                    if not any_set(inside):
                        continue
                    box_count += where(inside, 1.0, 0.0)

                distance = splat(0.0)
                if metric == Metric.GAUSSIAN.value:
                    for band in range(bands):
                        whitened = dot(tile, whitening[index, band], band + 1, -centres[index, band])
                        distance += whitened * whitened
                        is_time_to_check = band % BANDS_PER_CHECK == BANDS_PER_CHECK - 1
                        if is_time_to_check and not any_set(distance + penalties[index] < best_score):
                            break  # The distance only grows, so the class has lost.
                elif metric == Metric.CITYBLOCK.value:
                    for band in range(bands):
                        distance += abs(row(tile, band) - centres[index, band])
                elif metric != Metric.ORDER.value:
                    distance = squared_distance(tile, centres[index], bands)

                score = distance
                if has_penalties:
                    score = distance + penalties[index]
                wins = score < best_score
                if is_boxed:
                    wins = wins & inside
                best_score = where(wins, score, best_score)
                winner = where(wins, ids[index], winner)
                if has_penalties:
                    winner_distance = where(wins, distance, winner_distance)

        if not has_penalties:
            winner_distance = best_score
        if is_boxed:
            set_row(overlaps, 0, row(overlaps, 0) + where(box_count > 1, 1.0, 0.0))
            winner = where(box_count > most_boxes, UNCLASSIFIED, winner)
        winner = where(winner_distance > limit, UNCLASSIFIED, winner)
        store(labels, start, where(present, winner, NODATA))
        if len(distances):
            store(distances, start, winner_distance)
