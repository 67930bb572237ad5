"""Count, mean, covariance and bounds of a set of pixels, mergeable across blocks."""

import numpy as np

from isoclass.records import record

CHUNK_VALUES = 1 << 20  # bounds the float64 copy


@record
class Moments:
    count: int
    total: np.ndarray
    scatter: np.ndarray  # sum of outer products about the mean
    minimum: np.ndarray
    maximum: np.ndarray

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Moments":
        """`pixels` is (bands, n) with n at least 1."""
        count = pixels.shape[1]
        if pixels.size > CHUNK_VALUES:
            return cls.of(pixels[:, : count // 2]) + cls.of(pixels[:, count // 2 :])
        values = pixels.astype(np.float64, order="C")
        total, minimum, maximum = values.sum(1), values.min(1), values.max(1)
        values -= np.clip(total / count, minimum, maximum)[:, None]  # a constant band gets exactly no variance
        return cls(count, total, values @ values.T, minimum, maximum)

    def __add__(self, other: "Moments") -> "Moments":
        count, shift = self.count + other.count, other.mean - self.mean
        return Moments(
            count,
            self.total + other.total,
            self.scatter + other.scatter + np.outer(shift, shift) * (self.count * other.count / count),
            np.minimum(self.minimum, other.minimum),
            np.maximum(self.maximum, other.maximum),
        )

    @property
    def mean(self) -> np.ndarray:
        return np.clip(self.total / self.count, self.minimum, self.maximum)

    @property
    def covariance(self) -> np.ndarray:
        return self.scatter / max(self.count - 1, 1)


def moments_by_group(pixels: np.ndarray, groups: np.ndarray) -> dict[int, Moments]:
    """The moments of the pixels that share each small whole number in `groups`."""
    ordered = pixels.take(np.argsort(groups, kind="stable"), axis=1)
    counts = np.bincount(groups)
    ends = np.cumsum(counts)
    return {
        int(group): Moments.of(ordered[:, ends[group] - counts[group] : ends[group]]) for group in counts.nonzero()[0]
    }


def merge_into(totals: dict, part: dict) -> None:
    for key, value in part.items():
        totals[key] = totals[key] + value if key in totals else value
