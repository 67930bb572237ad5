"""The upper tail of the chi-square distribution, for whole degrees of freedom."""

import math

import numpy as np

from isoclass.kernels.jit.native import check_shapes, kernel

TAIL_IS_ZERO = 1400.0  # exp(-x / 2) underflows soon after, and the tail is nil for any permitted band count


def chi_square_tail(
    squares: np.ndarray, valid: np.ndarray, degrees_of_freedom: int, dtype: type = np.float32
) -> np.ndarray:
    check_shapes(n=(squares, valid))
    tails: np.ndarray = np.empty(len(squares), dtype)
    _tail(
        squares,
        valid,
        1 / (np.arange(1, degrees_of_freedom // 2 + 1) + degrees_of_freedom % 2 / 2),
        bool(degrees_of_freedom % 2),
        tails,
    )
    return tails


def chi_square_quantile(tail: float, degrees_of_freedom: int) -> float:
    """The value whose upper tail is `tail`, by bisection."""
    low, high = 0.0, TAIL_IS_ZERO
    while low < (middle := (low + high) / 2) < high:
        if chi_square_tail(np.array([middle]), np.ones(1, bool), degrees_of_freedom, np.float64)[0] < tail:
            high = middle
        else:
            low = middle
    return low


@kernel
def _tail(squares: np.ndarray, valid: np.ndarray, inverses: np.ndarray, odd: bool, tails: np.ndarray) -> None:
    """With h = x / 2: Q(a + 1) = Q(a) + h^a e^-h / a!, from Q(0) = 0 or Q(1/2) = erfc(sqrt h)."""
    for pixel in range(len(squares)):
        if not valid[pixel] or squares[pixel] > TAIL_IS_ZERO:
            tails[pixel] = 0.0 if valid[pixel] else np.nan
            continue
        half = squares[pixel] / 2
        term, total = math.exp(-half), 0.0
        if odd:
            total = math.erfc(math.sqrt(half))
            term *= 2 * math.sqrt(half / math.pi)
        for inverse in inverses:
            total += term
            term *= half * inverse
        tails[pixel] = min(total, 1.0)
