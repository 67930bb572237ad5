"""A genetic search over sets of centres of varying size, for the lowest Davies-Bouldin index."""

from dataclasses import dataclass

import numpy as np

from isoclass.errors import MethodError
from isoclass.io.request import Amount
from isoclass.methods.search.indices import Partition, measure
from isoclass.methods.search.judging import Candidate, judge, ranked, verdict, winner
from isoclass.methods.search.sweep import sweep
from isoclass.methods.shared.clusters import SampledClustering, fit_centres, pixels_in, sample_points
from isoclass.methods.shared.lloyd import run_lloyd, trial_size
from isoclass.methods.shared.model import Model
from isoclass.methods.shared.points import Points
from isoclass.methods.shared.ward import ward_costs
from isoclass.reports.report import Column, Table
from isoclass.runtime import journal
from isoclass.scene.scene import Scene
from isoclass.stats.signatures import Signatures

KMEANS_STEPS = 2
CROSSOVER_RATE = 0.4
NICHES = 4  # no count takes more than one in this many places of the population
HISTORY = [Column("generation", "d"), Column("clusters", "d"), Column("davies_bouldin", ".4f"), Column("mse", ".6g")]


@dataclass(frozen=True)
class Parameters(SampledClustering):
    minmaxcl: tuple[int, int]
    min_size: Amount
    generations: int
    population: int
    seed: int


def fit(scene: Scene, parameters: Parameters, given: Signatures | None) -> Model:
    points = sample_points(scene, parameters)
    fewest, min_size = parameters.minmaxcl[0], pixels_in(parameters.min_size, points.count)
    refusal = MethodError(
        f"no clustering of {scene.name} was found with {fewest} or more clusters of {min_size} sampled pixels each; "
        "lower --min-size or MINMAXCL"
    )
    most = min(parameters.minmaxcl[1], points.count // min_size)
    if most < fewest:
        raise refusal
    least_share = min_size / points.count
    founders = {len(each): each for each in sweep(points, (fewest, most), parameters.seed)}
    breeder = Breeder(points.subset(trial_size(most), parameters.seed), founders, least_share, parameters.seed)
    survivors, history = breeder.evolve(parameters.population, parameters.generations)

    # The founders run again in the final, so that no k-means in the range can beat the winner.
    entries = [*founders.values(), *points.each(measure, [each.partition.centres for each in survivors])]
    finalists = [judge(each, least_share, founders[len(each)].mse) for each in entries if len(each) in founders]
    best = finalists[winner(finalists)]
    if best.score.shortfall:
        raise refusal
    outcome = (
        f"Breeding began from k-means at each count, and ended at generation {parameters.generations}. "
        f"{verdict(finalists, best)} The history gives each generation's best on a subsample."
    )
    derived = {"min_size": min_size, "davies_bouldin": best.partition.davies_bouldin, "mse": best.partition.mse}
    return fit_centres(points, best.partition.centres, parameters, outcome, derived=derived, history=history)


class Breeder:
    """Breeds and judges sets of centres on a subsample."""

    def __init__(self, trial: Points, founders: dict[int, Partition], least_share: float, seed: int) -> None:
        self.trial, self.random = trial, np.random.default_rng(seed)
        # The search presses against the minimum size, which must still hold on the whole sample.
        margin = 0.0 if trial.count == next(iter(founders.values())).sizes.sum() else 2.0
        self.least_share = least_share + margin * np.sqrt(least_share * (1 - least_share) / trial.count)
        self.fewest, self.most = min(founders), max(founders)
        self.founders = {count: measure(trial, each.centres) for count, each in founders.items()}

    def evolve(self, size: int, generations: int) -> tuple[list[Candidate], Table]:
        """Parents and children compete for the places, so the best never gets worse."""
        population = self._survivors([], list(self.founders.values()), size)
        rows = []
        for generation in journal.track(range(1, generations + 1 if population else 0), "Evolving", generations):
            population = self._survivors(population, [self._child(population) for _ in range(size)], size)
            best = population[0].partition
            rows.append([generation, len(best), best.davies_bouldin, best.mse])
        return population, Table(HISTORY, rows)

    def _survivors(self, parents: list[Candidate], children: list[Partition], size: int) -> list[Candidate]:
        in_range = [each for each in children if len(each) in self.founders]
        everyone = parents + [judge(each, self.least_share, self.founders[len(each)].mse) for each in in_range]
        return [everyone[place] for place in ranked(everyone, -(-size // NICHES))[:size]]

    def _child(self, population: list[Candidate]) -> Partition:
        # Tournaments of two; the population is in order of merit.
        mother, father = (
            population[place].partition for place in self.random.integers(len(population), size=(2, 2)).min(1)
        )
        centres = self._crossed(mother, father) if self.random.random() < CROSSOVER_RATE else self._mutated(mother)
        while len(centres) < self.fewest:
            centres = np.vstack([centres, self._any_pixel()])
        if len(centres) > self.most:
            centres = centres[self.random.permutation(len(centres))[: self.most]]
        settled = run_lloyd(self.trial, centres, KMEANS_STEPS, 0.0)
        return measure(self.trial, settled.centres, settled.final)

    def _crossed(self, mother: Partition, father: Partition) -> np.ndarray:
        """Her centres on one side of a random plane and his on the other, so that neighbours stay together."""
        through = self._any_pixel()
        normal = (self._any_pixel() - through) * self.trial.scales**2
        hers, his = mother.centres, father.centres
        return np.vstack([hers[(hers - through) @ normal <= 0], his[(his - through) @ normal > 0]])

    def _mutated(self, parent: Partition) -> np.ndarray:
        centres, sizes = parent.centres, parent.sizes
        shifts = self.random.normal(size=centres.shape) * parent.deviations
        large = self.random.choice(len(centres), p=sizes / sizes.sum())
        any_one = self.random.integers(len(centres))
        too_small = sizes < self.least_share * sizes.sum()
        kind = "repair" if too_small.any() else self.random.choice(["nudge", "nudge", "add", "drop", "move", "merge"])
        if kind == "repair":
            return np.vstack([centres[~too_small], centres[large] + shifts[large]])
        if kind == "nudge":
            return centres + self.random.random() * shifts
        if kind == "merge":
            pair = [any_one, ward_costs(centres * self.trial.scales, sizes)[any_one].argmin()]
            return np.vstack([np.delete(centres, pair, 0), np.average(centres[pair], axis=0, weights=sizes[pair])])
        kept = centres if kind == "add" else np.delete(centres, any_one, 0)
        return kept if kind == "drop" else np.vstack([kept, self._any_pixel()])

    def _any_pixel(self) -> np.ndarray:
        return self.trial.pixels[:, self.random.integers(self.trial.count)].astype(np.float64)
