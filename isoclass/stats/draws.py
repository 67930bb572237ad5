"""Random numbers that belong to pixels.

A generator hands its numbers out in turn, so one more pixel would change the draws of all that follow. These are
hashes of the pixels' positions, so each pixel keeps its own whichever others there are.
"""

import numpy as np

# The constants of the SplitMix64 generator (Steele, Lea and Flood).
GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
MIXING_STEPS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
POSITION_BITS = 48
FRACTION_BITS = 52


def draws_at(positions: np.ndarray, series: int = 0) -> np.ndarray:
    """Return a number that is uniform between 0 and 1, without the ends, for each position. Series are independent."""
    start = np.uint64((series << POSITION_BITS) + 1)
    bits = (positions.astype(np.uint64) + start) * GOLDEN_GAMMA
    for shift, multiplier in MIXING_STEPS:
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(multiplier)
    highest_bits = bits >> np.uint64(64 - FRACTION_BITS)
    return (highest_bits + 0.5) / 2**FRACTION_BITS
