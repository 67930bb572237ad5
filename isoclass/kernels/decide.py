"""The one kernel behind the nearest-centre, Gaussian and box rules, in fitting and labelling alike."""

from dataclasses import field
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from isoclass.kernels.jit.lanes import LANES, Lanes, any_set, load, row, scratch, set_row, splat, sqrt, store, where
from isoclass.kernels.jit.native import Fixed, check_shapes, helper, kernel, unrolled
from isoclass.kernels.screen import Screen, in_box
from isoclass.limits import NODATA, UNCLASSIFIED
from isoclass.records import record

SCREENED_WORK = 1 << 23  # values times classes; less does not repay the screen's setting up


class Metric(IntEnum):
    SQUARED = 0  # sum of (x - c)^2
    CITYBLOCK = 1  # sum of |x - c|
    CHORD = 2  # SQUARED after scaling the pixel to length 1
    POOLED = 3  # SQUARED after multiplying the pixel by whitening[0]
    GAUSSIAN = 4  # |W x - c|^2, with each class's own whitening W
    ORDER = 5  # 0, so that the first class wins


@record
class Discriminant:
    """The class with the lowest distance + penalty wins a pixel; ties go to the first.

    Pixels are multiplied by `scales` first. `centres` are in the metric's own space, `boxes` in the image's units.
    """

    ids: np.ndarray
    centres: np.ndarray  # (classes, bands)
    scales: np.ndarray
    metric: Metric = Metric.SQUARED
    whitening: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 0)))  # lower triangular
    penalties: np.ndarray = field(default_factory=lambda: np.empty(0))  # GAUSSIAN only
    limit: float = np.inf  # a winner further than this leaves the pixel unclassified
    boxes: np.ndarray | None = None  # (classes, bands, 2); a class competes only inside its box
    sole_box: bool = False  # a pixel in several boxes stays unclassified
    offsets: np.ndarray = field(default_factory=lambda: np.empty(0))  # CHORD only: added after `scales`

    def __post_init__(self) -> None:
        classes, bands = self.centres.shape
        needs = {
            Metric.GAUSSIAN: [(self.whitening, (classes, bands, bands)), (self.penalties, (classes,))],
            Metric.POOLED: [(self.whitening, (1, bands, bands))],
            Metric.CHORD: [(self.offsets, (bands,))],
        }.get(self.metric, [])
        for array, shape in needs + ([] if self.boxes is None else [(self.boxes, (classes, bands, 2))]):
            if array.shape != shape:
                raise ValueError(f"{self.metric.name} needs an array of shape {shape}, and not {array.shape}")

    def boxes_as(self, dtype: np.dtype) -> np.ndarray:
        return np.empty((0, 0, 0), dtype) if self.boxes is None else _boxes_as(self.boxes, dtype)

    @cached_property
    def screen(self) -> Screen | None:
        """For the rules that are a plain contest of linear or quadratic scores."""
        if self.limit < np.inf or len(self.ids) < 2:
            return None
        if self.metric == Metric.GAUSSIAN and self.boxes is None:
            matrices = self.whitening * self.scales
            stacked = matrices.reshape(-1, len(self.scales))  # the point that is nearest to all classes
            middle = np.linalg.lstsq(stacked.T @ stacked, stacked.T @ self.centres.ravel())[0].astype(np.float32)
            return Screen.of(
                self.ids, middle, matrices, matrices @ middle - self.centres, self.penalties - self.penalties.min()
            )
        if self.metric in (Metric.SQUARED, Metric.POOLED):
            matrix = self.whitening[0] * self.scales if self.metric == Metric.POOLED else np.diag(self.scales)
            middle = np.linalg.lstsq(matrix, self.centres.mean(0))[0].astype(np.float32)
            centres = self.centres - matrix @ middle  # |y - c|^2 / 2 = |c|^2 / 2 - c y, and a term that all share
            return Screen.of(self.ids, middle, -(centres @ matrix)[None], (centres**2).sum(1)[None] / 2, np.empty(0))
        return None


class Decision(NamedTuple):
    labels: np.ndarray
    distances: np.ndarray  # the winners', if asked for
    in_several_boxes: int


def decide(discriminant: Discriminant, pixels: np.ndarray, valid: np.ndarray, with_distances: bool = False) -> Decision:
    """Label `pixels` (bands, n)."""
    is_narrow = np.can_cast(pixels.dtype, np.float32)
    is_large = pixels.size * len(discriminant.ids) >= SCREENED_WORK
    if not with_distances and is_narrow and is_large and (screen := discriminant.screen):
        labels, doubtful, overlaps = screen.label(pixels, valid, discriminant.boxes_as(pixels.dtype))
        labels[doubtful] = _decide_exactly(discriminant, pixels.take(doubtful, axis=1), valid[doubtful], False).labels
        return Decision(labels, np.empty(0), overlaps)
    return _decide_exactly(discriminant, pixels, valid, with_distances)


def _decide_exactly(
    discriminant: Discriminant, pixels: np.ndarray, valid: np.ndarray, with_distances: bool
) -> Decision:
    bands, count = pixels.shape
    check_shapes(bn=pixels, n=valid, kb=discriminant.centres, k=discriminant.ids, b=discriminant.scales)
    labels = np.empty(count, np.uint8)
    distances = np.empty(count if with_distances else 0)
    overlaps = scratch(1)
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
        1.0 if discriminant.sole_box else np.inf,
        Fixed(discriminant.metric),
        discriminant.boxes is not None,
        unrolled(pixels),
        scratch(bands),
        labels,
        distances,
        overlaps,
    )
    return Decision(labels, distances, 0 if discriminant.boxes is None else int(overlaps.sum()))


def _boxes_as(boxes: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Boxes that hold the same values of this type. Narrow types compare many more pixels at a time."""
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    lows, highs = np.moveaxis(np.clip(boxes, float(limits.min), float(limits.max)), -1, 0)
    if dtype.kind == "f":
        low, high = lows.astype(dtype), highs.astype(dtype)
        low = np.where(low < lows, np.nextafter(low, limits.max), low)
        high = np.where(high > highs, np.nextafter(high, limits.min), high)
    else:
        low, high = np.ceil(lows), np.floor(highs)
    is_empty = (boxes[..., 0] > float(limits.max)) | (boxes[..., 1] < float(limits.min))
    return np.stack([np.where(is_empty, 1, low), np.where(is_empty, 0, high)], axis=-1).astype(dtype)


@helper
def fill_tile(tile: np.ndarray, pixels: np.ndarray, start: int, scales: np.ndarray) -> None:
    for band in range(len(pixels)):
        set_row(tile, band, load(pixels[band], start) * scales[band])


@helper
def squared_distance(tile: np.ndarray, centre: np.ndarray, bands: int) -> Lanes:
    total = splat(0.0)
    for band in range(bands):
        difference = row(tile, band) - centre[band]
        total += difference * difference
    return total


@helper
def dot(tile: np.ndarray, weights: np.ndarray, bands: int, offset: float) -> Lanes:
    total = splat(offset)
    for band in range(bands):
        total += row(tile, band) * weights[band]
    return total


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
    boxed: bool,
    fixed_bands: int,
    tile: np.ndarray,
    labels: np.ndarray,
    distances: np.ndarray,
    overlaps: np.ndarray,
) -> None:
    bands = fixed_bands if fixed_bands else len(pixels)
    for start in range(0, len(labels), LANES):
        present = load(valid, start) > 0
        best, nearest, winner, hits = splat(np.inf), splat(np.inf), splat(UNCLASSIFIED), splat(0.0)
        if any_set(present):
            fill_tile(tile, pixels, start, scales)
            if metric == Metric.CHORD.value:
                squares = splat(0.0)
                for band in range(bands):
                    set_row(tile, band, row(tile, band) + offsets[band])
                    squares += row(tile, band) * row(tile, band)
                # A zero pixel has no direction: it becomes NaN and wins no comparison.
                inverse_length = 1.0 / sqrt(squares)
                for band in range(bands):
                    set_row(tile, band, row(tile, band) * inverse_length)
            elif metric == Metric.POOLED.value:
                for band in range(bands - 1, -1, -1):
                    set_row(tile, band, dot(tile, whitening[0, band], band + 1, 0.0))

            for index in range(len(ids)):
                inside = present
                if boxed:
                    inside = in_box(pixels, start, boxes[index], bands, present)
                    if not any_set(inside):
                        continue
                    hits += where(inside, 1.0, 0.0)
                distance = splat(0.0)
                if metric == Metric.GAUSSIAN.value:
                    for band in range(bands):
                        white = dot(tile, whitening[index, band], band + 1, -centres[index, band])
                        distance += white * white
                elif metric == Metric.CITYBLOCK.value:
                    for band in range(bands):
                        distance += abs(row(tile, band) - centres[index, band])
                elif metric != Metric.ORDER.value:
                    distance = squared_distance(tile, centres[index], bands)
                score = distance + penalties[index] if metric == Metric.GAUSSIAN.value else distance
                wins = (score < best) & inside if boxed else score < best
                best = where(wins, score, best)
                winner = where(wins, ids[index], winner)
                if metric == Metric.GAUSSIAN.value:
                    nearest = where(wins, distance, nearest)

        if metric != Metric.GAUSSIAN.value:
            nearest = best
        if boxed:
            set_row(overlaps, 0, row(overlaps, 0) + where(hits > 1, 1.0, 0.0))
            winner = where(hits > most_boxes, UNCLASSIFIED, winner)
        store(labels, start, where(present, where(nearest > limit, UNCLASSIFIED, winner), NODATA))
        if len(distances):
            store(distances, start, nearest)
