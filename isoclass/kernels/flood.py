"""Connected regions."""

import numpy as np

from isoclass.kernels.jit.native import kernel


def flood(allowed: np.ndarray, row: int, column: int, most: int, diagonals: bool) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of up to `most` allowed pixels that connect to the given one, the fewest steps away first."""
    if not (0 <= row < allowed.shape[0] and 0 <= column < allowed.shape[1] and most >= 1):
        raise ValueError("a flood needs a start inside its array, and room for it")
    unvisited = np.pad(allowed, 1).view(np.uint8)  # the rim spares the kernel any test for an edge
    width = unvisited.shape[1]
    steps = np.array([-width, -1, 1, width, -width - 1, -width + 1, width - 1, width + 1][: 8 if diagonals else 4])
    queue = np.empty(min(most, int(np.count_nonzero(allowed)) + 1), np.int64)
    queue[0] = (row + 1) * width + column + 1
    rows, columns = np.divmod(queue[: _flood(unvisited.reshape(-1), steps, queue)], width)
    return rows - 1, columns - 1


@kernel
def _flood(unvisited: np.ndarray, steps: np.ndarray, queue: np.ndarray) -> int:
    unvisited[queue[0]] = 0
    done, found = 0, 1
    while done < found:
        for step in range(len(steps)):
            neighbour = queue[done] + steps[step]
            if unvisited[neighbour] and found < len(queue):
                unvisited[neighbour] = 0
                queue[found] = neighbour
                found += 1
        done += 1
    return found
