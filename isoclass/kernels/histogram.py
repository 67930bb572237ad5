"""A histogram of BYTE pixels that stores only its occupied cells, and the walks over it.

A cell's key packs its coordinates eight to a word, band 1 highest, so keys sort as coordinates do.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from isoclass.kernels.jit.native import check_shapes, helper, kernel, unrolled
from isoclass.limits import NODATA, UNCLASSIFIED

RUN = 512  # pixels whose keys are made together
EMPTY = -1
FIRST_CAPACITY = 4096


class CellLabels(NamedTuple):
    """All of a histogram that labelling needs."""

    multipliers: np.ndarray
    keys: np.ndarray
    slots: np.ndarray
    labels: np.ndarray

    def look_up(self, pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
        check_shapes(bn=pixels, n=valid, b=self.multipliers)
        found, run = np.empty(len(valid), np.uint8), np.empty((self.keys.shape[1], RUN), np.uint64)
        work = run, np.empty(RUN, np.int32)
        _label(pixels, unrolled(pixels), valid, self.multipliers, *work, self.keys, self.slots, self.labels, found)
        return found


class Histogram:
    """A pixel's coordinate in a band is (value * multiplier) >> 16. Without sums, cells hold only their counts."""

    def __init__(self, multipliers: np.ndarray, with_sums: bool = True, expected_cells: int = 0) -> None:
        self.multipliers = multipliers.astype(np.uint32)
        self._size = np.zeros(1, np.int64)
        self._keys = np.empty((0, -(-len(multipliers) // 8)), np.uint64)
        self._totals = np.empty((0, len(multipliers) * with_sums + 1))  # band sums, then the count
        self._rebuild(max(FIRST_CAPACITY, 1 << expected_cells.bit_length()))

    @staticmethod
    def multipliers_for(width: int, bands: int) -> np.ndarray:
        """These divide any byte by `width` exactly."""
        return np.full(bands, -(-(1 << 16) // width))

    @staticmethod
    def multipliers_for_sections(sections: Sequence[int]) -> np.ndarray:
        """These cut each band's 256 levels into that many parts."""
        return np.array(sections) << 8

    @property
    def cell_bytes(self) -> int:
        """With the slots, room to grow, and the arrays of a walk."""
        return 2 * (8 * self._keys.shape[1] + 8 * self._totals.shape[1] + 16) + 32

    def __len__(self) -> int:
        return int(self._size[0])

    @property
    def counts(self) -> np.ndarray:
        return self._totals[: len(self), -1]

    @property
    def sums(self) -> np.ndarray:
        return self._totals[: len(self), :-1]

    @property
    def means(self) -> np.ndarray:
        return self.sums / self.counts[:, None]

    @property
    def coordinates(self) -> np.ndarray:
        return self._keys[: len(self)].astype(">u8").view(np.uint8)[:, : len(self.multipliers)]

    def add_pixels(self, pixels: np.ndarray, valid: np.ndarray) -> None:
        check_shapes(bn=pixels, n=valid, b=self.multipliers)
        done, variant = 0, (unrolled(pixels), self._totals.shape[1] > 1)
        work = self._run(), np.empty(RUN, np.uint32)
        while (done := _add_pixels(pixels, *variant, valid, done, self.multipliers, *work, *self._table())) < len(
            valid
        ):
            self._rebuild(2 * len(self._keys))

    def add(self, other: "Histogram") -> None:
        self._add_cells(other._keys[: len(other)], other._totals[: len(other)])

    def sort(self) -> None:
        """Put cells in order of their coordinates, whatever order they were met in."""
        self._rebuild(len(self._keys), np.lexsort(self._keys[: len(self)].T[::-1]))

    def labelled(self, labels: np.ndarray) -> CellLabels:
        # Entered first, the fullest cells lie together in memory and are found at the first probe.
        order = np.argsort(-self.counts, kind="stable")
        table = Histogram(self.multipliers, False, len(self))
        table._add_cells(self._keys[order], np.zeros((len(self), 1)))
        return CellLabels(self.multipliers, table._keys[: len(self)], table._slots, labels[order].astype(np.uint8))

    def hand_to_denser_neighbours(self) -> None:
        """HINDU's walk, in place: from the sparsest cell up, each gives all it has to its denser neighbours."""
        self.sort()
        heap = np.argsort(self.counts, kind="stable")
        work = np.argsort(heap), np.empty(2 * len(self.multipliers), np.int64), self._run()
        _hand_over(self._keys, self._totals, self._slots, heap, *work)

    def _run(self) -> np.ndarray:
        return np.empty((self._keys.shape[1], RUN), np.uint64)

    def _table(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self._keys, self._totals, self._slots, self._size

    def _add_cells(self, keys: np.ndarray, totals: np.ndarray) -> None:
        check_shapes(cw=keys, ct=totals, rw=self._keys, rt=self._totals)
        done, columns = 0, np.ascontiguousarray(keys.T)
        while (done := _add_cells(columns, totals, done, *self._table())) < len(keys):
            self._rebuild(2 * len(self._keys))

    def _rebuild(self, capacity: int, order: np.ndarray | None = None) -> None:
        kept = slice(len(self)) if order is None else order
        keys, totals = self._keys[kept], self._totals[kept]
        self._keys, self._totals = np.empty((capacity, keys.shape[1]), np.uint64), np.zeros((capacity, totals.shape[1]))
        self._slots = np.full(4 * capacity, EMPTY, np.int32)
        self._size[0] = 0
        self._add_cells(keys, totals)


@helper
def _make_keys(
    pixels: np.ndarray, bands: int, start: int, count: int, multipliers: np.ndarray, run: np.ndarray
) -> None:
    for word in range((bands + 7) // 8):
        for pixel in range(count):
            key = np.uint64(0)
            for band in range(8 * word, min(8 * word + 8, bands)):
                coordinate = np.uint32(pixels[band, np.uint64(start + pixel)] * multipliers[band]) >> np.uint32(16)
                key |= np.uint64(coordinate) << np.uint64(56 - 8 * (band % 8))
            run[word, pixel] = key


@helper
def _home(run: np.ndarray, pixel: int, words: int, slots: np.ndarray) -> np.uint64:
    """The first slot to try for the key `run[:, pixel]`."""
    mixed = np.uint64(0)
    for word in range(words):
        mixed ^= run[word, pixel]
        mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(32)) * np.uint64(len(slots)) >> np.uint64(32)


@helper
def _differs(run: np.ndarray, pixel: int, words: int, keys: np.ndarray, cell: int) -> np.uint64:
    bits = np.uint64(0)
    for word in range(words):
        bits |= keys[np.uint32(cell), word] ^ run[word, pixel]
    return bits


@helper
def _slot(run: np.ndarray, pixel: int, words: int, keys: np.ndarray, slots: np.ndarray) -> np.uint64:
    """The slot that holds the key, or the empty one where it belongs."""
    slot = _home(run, pixel, words, slots)
    while slots[slot] != EMPTY and _differs(run, pixel, words, keys, slots[slot]):
        slot = (slot + np.uint64(1)) & np.uint64(len(slots) - 1)
    return slot


@helper
def _cell(run: np.ndarray, pixel: int, words: int, keys: np.ndarray, slots: np.ndarray, size: np.ndarray) -> np.uint32:
    """The cell of a key, made if it is new."""
    slot = _slot(run, pixel, words, keys, slots)
    if slots[slot] == EMPTY:
        for word in range(words):
            keys[size[0], word] = run[word, pixel]
        slots[slot] = size[0]
        size[0] += 1
    return np.uint32(slots[slot])


@kernel
def _add_pixels(
    pixels: np.ndarray,
    fixed_bands: int,
    with_sums: bool,
    valid: np.ndarray,
    first: int,
    multipliers: np.ndarray,
    run: np.ndarray,
    cells: np.ndarray,
    keys: np.ndarray,
    totals: np.ndarray,
    slots: np.ndarray,
    size: np.ndarray,
) -> int:
    """Returns where it stopped, which is early if the table may fill."""
    bands = fixed_bands if fixed_bands else len(pixels)
    for start in range(first, len(valid), RUN):
        if size[0] + RUN > len(keys):
            return start
        count = min(RUN, len(valid) - start)
        _make_keys(pixels, bands, start, count, multipliers, run)
        for pixel in range(count):
            if valid[np.uint64(start + pixel)]:
                cells[pixel] = _cell(run, pixel, (bands + 7) // 8, keys, slots, size)
        # A loop apart, so that the cache misses of many pixels overlap.
        summed = bands if with_sums else 0
        for pixel in range(count):
            place = np.uint64(start + pixel)
            if valid[place]:
                total = totals[cells[pixel]]
                for band in range(summed):
                    total[band] += pixels[band, place]
                total[summed] += 1
    return len(valid)


@kernel
def _add_cells(
    new_keys: np.ndarray,
    new_totals: np.ndarray,
    first: int,
    keys: np.ndarray,
    totals: np.ndarray,
    slots: np.ndarray,
    size: np.ndarray,
) -> int:
    for new in range(first, len(new_totals)):
        if size[0] == len(keys):
            return new
        total = totals[_cell(new_keys, new, len(new_keys), keys, slots, size)]
        for column in range(len(total)):
            total[column] += new_totals[new, column]
    return len(new_totals)


@kernel
def _label(
    pixels: np.ndarray,
    fixed_bands: int,
    valid: np.ndarray,
    multipliers: np.ndarray,
    run: np.ndarray,
    cells: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    cell_labels: np.ndarray,
    labels: np.ndarray,
) -> None:
    bands = fixed_bands if fixed_bands else len(pixels)
    words = (bands + 7) // 8
    for start in range(0, len(valid), RUN):
        count = min(RUN, len(valid) - start)
        _make_keys(pixels, bands, start, count, multipliers, run)
        for pixel in range(count):
            cells[pixel] = slots[_home(run, pixel, words, slots)]
        for pixel in range(count):
            place, cell, label = np.uint64(start + pixel), cells[pixel], NODATA
            if valid[place]:
                if cell != EMPTY and _differs(run, pixel, words, keys, cell):
                    cell = slots[_slot(run, pixel, words, keys, slots)]
                label = UNCLASSIFIED if cell == EMPTY else cell_labels[np.uint32(cell)]
            labels[place] = label


@helper
def _sink(heap: np.ndarray, places: np.ndarray, size: int, place: int, totals: np.ndarray) -> None:
    """Restore a heap ordered by density, then by cell number, after the cell at `place` grew."""
    cell = heap[place]
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and (totals[heap[child + 1], -1], heap[child + 1]) < (totals[heap[child], -1], heap[child]):
            child += 1
        if (totals[cell, -1], cell) < (totals[heap[child], -1], heap[child]):
            break
        heap[place] = heap[child]
        places[heap[place]] = place
        place = child
    heap[place] = cell
    places[cell] = place


@kernel
def _hand_over(
    keys: np.ndarray,
    totals: np.ndarray,
    slots: np.ndarray,
    heap: np.ndarray,
    places: np.ndarray,
    denser: np.ndarray,
    probe: np.ndarray,
) -> None:
    bands = totals.shape[1] - 1
    for waiting in range(len(heap) - 1, -1, -1):
        cell = heap[0]
        heap[0] = heap[waiting]
        _sink(heap, places, waiting, 0, totals)

        found, their_density = 0, 0.0
        for word in range(len(probe)):
            probe[word, 0] = keys[cell, word]
        for band in range(bands):
            own, shift = keys[cell, band // 8], np.uint64(56 - 8 * (band % 8))
            coordinate, step = (own >> shift) & np.uint64(255), np.uint64(1) << shift
            for upward in range(2):
                if coordinate != 255 * upward:
                    probe[band // 8, 0] = own + step if upward else own - step
                    neighbour = slots[_slot(probe, 0, len(probe), keys, slots)]
                    if neighbour != EMPTY and totals[neighbour, bands] > totals[cell, bands]:
                        denser[found] = neighbour
                        their_density += totals[neighbour, bands]
                        found += 1
            probe[band // 8, 0] = own

        for index in range(found):
            share = totals[denser[index], bands] / their_density
            for column in range(bands + 1):
                totals[denser[index], column] += totals[cell, column] * share
            _sink(heap, places, waiting, places[denser[index]], totals)
        if found:
            for column in range(bands + 1):
                totals[cell, column] = 0.0
