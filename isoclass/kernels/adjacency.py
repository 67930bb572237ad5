"""Which cells of a histogram touch, diagonals included.

A cell has 3^bands - 1 places around it, nearly all empty. So the cells' coordinates form a tree,
a level per band, and the walk follows only pairs of branches that have touched in every band so far.
"""

from collections.abc import Iterator

import numpy as np

from isoclass.kernels.jit.native import kernel

BATCH = 1 << 16
MOST_CHILD_PAIRS = 3 * 256
STEPS_PER_CALL = 1 << 22
MOST_STEPS = 1 << 29  # some seconds of walking


class TooManyNeighbours(Exception):
    """Nearly every cell touches every other, as happens with very many bands."""


class Adjacency:
    """`coordinates` is (cells, bands), sorted, with no cell twice."""

    def __init__(self, coordinates: np.ndarray) -> None:
        cells, self._bands = coordinates.shape
        begins = np.arange(cells) == 0  # of a branch at this level
        values, children, parents, nodes = [np.zeros(1, np.uint8)], [], np.zeros(1, np.intp), 1
        for column in coordinates.T:
            begins[1:] |= column[1:] != column[:-1]
            starts = np.flatnonzero(begins)
            children.append(nodes + np.searchsorted(starts, parents))
            values.append(column[starts])
            parents, nodes = starts, nodes + len(starts)
        # Nodes are numbered level by level, so one node's children end where the next one's begin.
        self._values, self._children = np.concatenate(values), np.concatenate([*children, [nodes]])

    def pairs(self) -> Iterator[np.ndarray]:
        """Batches of rows: a cell, a later one that touches it, and in how many bands they differ."""
        stack = np.zeros((self._bands * MOST_CHILD_PAIRS + 1, 3), np.int64)
        progress = np.array([1, 0])  # the height of the stack, which holds the root beside itself; steps taken
        found = np.empty((BATCH + MOST_CHILD_PAIRS, 3), np.int64)
        while progress[0]:
            if progress[1] > MOST_STEPS:
                raise TooManyNeighbours
            yield found[: _walk(self._values, self._children, stack, progress, found)]


@kernel
def _walk(values: np.ndarray, children: np.ndarray, stack: np.ndarray, progress: np.ndarray, found: np.ndarray) -> int:
    first_leaf = len(children) - 1
    height, steps, count = progress[0], 0, 0
    while height and count < BATCH and steps < STEPS_PER_CALL:
        height -= 1
        steps += 1
        one, other, differences = stack[height, 0], stack[height, 1], stack[height, 2]
        start, stop = children[other], children[other + 1]
        are_leaves = start >= first_leaf
        for child in range(children[one], children[one + 1]):
            value = np.int64(values[child])
            if one == other:
                start = child + 1 if are_leaves else child
            while start < stop and values[start] < value - 1:
                start += 1
            near = start
            while near < stop and values[near] <= value + 1:
                apart = differences + (values[near] != value)
                if are_leaves:
                    found[count, 0], found[count, 1], found[count, 2] = child - first_leaf, near - first_leaf, apart
                    count += 1
                else:
                    stack[height, 0], stack[height, 1], stack[height, 2] = child, near, apart
                    height += 1
                near += 1
    progress[0] = height
    progress[1] += steps
    return count
