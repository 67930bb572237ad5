"""How the searches rank clusterings: by the Davies-Bouldin index, with guards against what it wrongly rewards."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from isoclass.methods.search.indices import Partition

MOST_MSE = 1.2  # times that of k-means at the same count


class Score(NamedTuple):
    """The lowest is the best, so the guards come first."""

    shortfall: float  # the share of the pixels that clusters lack of the minimum size, in all
    excess: float  # the MSE beyond what is allowed, over that of k-means
    davies_bouldin: float


class Candidate(NamedTuple):
    partition: Partition
    score: Score


def judge(partition: Partition, least_share: float, kmeans_mse: float) -> Candidate:
    shortfall = (least_share - partition.sizes / partition.sizes.sum()).clip(0).sum()
    # Where k-means fits exactly, so does any clustering of that count, but for rounding.
    excess = max(partition.mse / kmeans_mse - MOST_MSE, 0.0) if kmeans_mse and partition.overlap > 1e-9 else 0.0
    index = partition.davies_bouldin if len(partition) > 1 else math.inf
    return Candidate(partition, Score(shortfall, excess, index))


def ranked(candidates: Sequence[Candidate], per_count: int) -> list[int]:
    """Positions from best to worst, without repeats, and with few of each count, lest one crowd out the rest."""
    kept: dict[int, set[Score]] = {}
    order = []
    for place in sorted(range(len(candidates)), key=lambda place: candidates[place].score):
        partition, score = candidates[place]
        scores = kept.setdefault(len(partition), set())
        if len(scores) < per_count and score not in scores:
            scores.add(score)
            order.append(place)
    return order


def winner(candidates: Sequence[Candidate]) -> int:
    """The position of the best, unless more clusters are all clearly separate.

    The index favours lumping two near groups together when a third lies far away, however clear the gap between them.
    """
    order = ranked(candidates, per_count=1)
    guards = candidates[order[0]].score[:2]
    separate = [
        each for each in order if candidates[each].partition.is_separate and candidates[each].score[:2] == guards
    ]
    return max([order[0], *separate], key=lambda place: len(candidates[place].partition))


def verdict(candidates: Sequence[Candidate], chosen: Candidate) -> str:
    partition, score = chosen
    if len(partition) == 1:
        return "The winner is one cluster, which has no Davies-Bouldin index."
    text = f"The winner has {len(partition)} clusters and a Davies-Bouldin index of {score.davies_bouldin:.4f}."
    lowest = min(candidates, key=lambda each: each.score)
    if len(lowest.partition) < len(partition):
        index = lowest.score.davies_bouldin
        text += f" {len(lowest.partition)} clusters score {index:.4f}, but lump separate groups together."
    if score.excess:
        text += f" Its MSE is {MOST_MSE + score.excess:.2f} times that of k-means, since nothing closer met `min_size`."
    return text
