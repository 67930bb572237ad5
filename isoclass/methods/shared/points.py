"""The pixels that a clusterer fits: a sample held in memory, or the whole image, read block by block."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Literal, TypeVar

import numpy as np

from isoclass.imagery.sampling import draw_sample
from isoclass.imagery.source import KEPT_SHARE, Source
from isoclass.io.raster.window import Window
from isoclass.limits import SAMPLE
from isoclass.methods.shared.chunks import Assignment, Chunk, Spread, split_into_chunks
from isoclass.records import record
from isoclass.runtime import journal
from isoclass.runtime.parallel import Executor
from isoclass.stats.moments import Moments

T = TypeVar("T")
R = TypeVar("R")

LABEL_BYTES = 2  # for each pixel that is held: its latest label, and the one before
ROUNDING = 1e-12  # the relative error that rounding can leave in the mean of equal floats


@record
class Points:
    """Pixels to cluster.

    Centres are always in the image's stored numbers. Those times `scales` are in the units of distances.
    """

    source: Source
    pixels: np.ndarray  # (bands, n): the sample
    chunks: list[Chunk]  # the same pixels, in parts for the threads
    scales: np.ndarray  # (bands,)
    moments: Moments  # of the sample as it was first drawn; subsets keep them
    executor: Executor
    is_whole: bool = True  # The sample is all the pixels that there are to fit.
    is_streamed: bool = False  # Each pass goes over the whole image, and not the sample.
    held_blocks: Sequence[Chunk] = ()  # the valid pixels of the whole image, if they fit in memory

    @classmethod
    def draw(cls, source: Source, size: int | Literal["all"] = SAMPLE, standardize: bool = False) -> "Points":
        """Draw a sample of the source. With "all", the sample only serves for first trials."""
        if size == "all":
            pixels, is_whole = draw_sample(source, SAMPLE)
        else:
            pixels, is_whole = draw_sample(source, size)
        chunks = split_into_chunks(pixels)
        executor = source.resources.local
        moments = reduce(add, executor.map(Chunk.moments, chunks))

        scales = source.gains
        if standardize:
            deviations = np.sqrt(np.diag(moments.covariance))
            scales = 1 / np.where(deviations > 0, deviations, 1)
        points = cls(source, pixels, chunks, scales, moments, executor, is_whole)
        if size == "all" and not is_whole:
            return replace(points, is_streamed=True, held_blocks=_held_blocks(source))
        return points

    @classmethod
    def of_features(cls, source: Source, features: np.ndarray) -> "Points":
        """Hold values that were derived from the source's pixels, as (features, n), to cluster in one thread."""
        scales = np.ones(len(features))
        return cls(source, features, split_into_chunks(features), scales, Moments.of(features), Executor())

    @cached_property
    def count(self) -> int:
        """The number of pixels that a pass sees."""
        if self.is_streamed:
            return sum(self.map(Chunk.valid_count))
        return self.pixels.shape[1]

    @property
    def deviations(self) -> np.ndarray:
        """The standard deviation of each band, in stored numbers."""
        return np.sqrt(np.diag(self.moments.covariance))

    @property
    def largest_deviation(self) -> float:
        """The largest standard deviation of any band, in the units of distances."""
        return float((self.deviations * self.scales).max())

    def subset(self, size: int, seed: int = 0) -> "Points":
        """Return an evenly spread part of the sample, to try things on in one thread."""
        total = self.pixels.shape[1]
        if size >= total:
            return self.holding(self.pixels)
        jitter = np.random.default_rng(seed).random(size)
        positions = (np.arange(size) + jitter) * (total / size)
        return self.holding(self.pixels.take(positions.astype(np.intp), axis=1))

    def holding(self, pixels: np.ndarray) -> "Points":
        """Return points with the same scales that hold these pixels, and work in one thread."""
        if pixels is self.pixels:
            # The arrays can be shared, but not the labels that each chunk remembers.
            chunks = [Chunk(chunk.pixels, chunk.valid) for chunk in self.chunks]
        else:
            chunks = split_into_chunks(pixels)
        return Points(self.source, pixels, chunks, self.scales, self.moments, Executor())

    def streamed(self) -> "Points":
        """Return points whose passes read the whole image."""
        return replace(self, is_streamed=True)

    def side_by_side(self, fit: Callable[["Points", T], R], items: Iterable[T]) -> Iterator[R]:
        """Run a whole fit for each item, each in one thread, and yield the results in order."""
        if self.is_streamed:  # Then the blocks need the threads.
            return (fit(self, item) for item in items)

        def fit_in_one_thread(item: T) -> R:
            return fit(self.holding(self.pixels), item)

        return self.executor.map(fit_in_one_thread, items)

    def map(self, task: Callable[[Chunk], R]) -> Iterator[R]:
        """Run a task on every chunk, and yield the results in order."""
        if self.held_blocks:
            return journal.track(self.executor.map(task, self.held_blocks), "Fitting", len(self.held_blocks))
        if self.is_streamed:
            return self.source.map(partial(_on_block, task), "Fitting")
        if len(self.chunks) == 1:
            return map(task, self.chunks)
        return self.executor.map(task, self.chunks)

    def assign(self, centres: np.ndarray, previous: np.ndarray | None = None) -> Assignment:
        """Give each pixel to its nearest centre. It has moved if its nearest `previous` centre had another index."""
        task = partial(Chunk.assign, centres=centres, previous=previous, scales=self.scales)
        return reduce(add, self.map(task))

    def spread(self, centres: np.ndarray, about: np.ndarray) -> Spread:
        """Return how far the members of each centre lie from the matching row of `about`."""
        task = partial(Chunk.spread, centres=centres, about=about, scales=self.scales)
        return reduce(add, self.map(task))

    def farthest(self, centres: np.ndarray) -> np.ndarray | None:
        """Return the pixel that is farthest from its nearest centre, or None if every pixel lies on a centre."""
        task = partial(Chunk.farthest, centres=centres, scales=self.scales)
        squared_distance, values = max(self.map(task))
        pixel = np.array(values)
        rounding_error = ROUNDING * np.abs(pixel * self.scales).max()
        if squared_distance > rounding_error**2:
            return pixel
        return None


def _held_blocks(source: Source) -> list[Chunk]:
    """Read the valid pixels of each block once for all passes, or return none if they cannot be held here."""
    size = source.extent.size * (len(source.bands) * source.dtype.itemsize + LABEL_BYTES)
    if source.resources.blocks.is_remote or size > KEPT_SHARE * source.resources.memory:
        return []
    source.reserve(size)
    return [Chunk.all_valid(pixels) for pixels in source.map(_valid_pixels, "Reading") if pixels.size]


def _valid_pixels(source: Source, window: Window) -> np.ndarray:
    return source.read(window, keep=True).valid_pixels()


def _on_block(task: Callable[[Chunk], R], source: Source, window: Window) -> R:
    block = source.read(window, keep=True)
    return task(Chunk(block.pixels, block.valid))
