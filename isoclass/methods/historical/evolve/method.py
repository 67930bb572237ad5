"""The parameters of the genetic search for the clusters with the lowest Davies-Bouldin index."""

from dataclasses import dataclass
from typing import Annotated

from isoclass.methods.shared import base
from isoclass.parameters import Amount, Option


@dataclass(frozen=True, kw_only=True)
class Evolve(base.SampledClusterer):
    """Cluster by a genetic search that also finds the number of classes."""

    minmaxcl: Annotated[
        tuple[int, int] | None,
        Option(
            "The fewest and the most clusters. Default: 6,20, with a lower minimum if the image holds under 6.",
            "MIN,MAX",
            *base.CLASS_COUNT,
        ),
    ] = None
    min_size: Annotated[
        Amount, Option("Every cluster must hold at least this many of the sample's pixels.", "N|P%", low=0)
    ] = "1%"
    generations: Annotated[int, Option("Breed for this many generations.", "N", low=1, high=100_000)] = 20
    population: Annotated[int, Option("Keep this many clusterings in each generation.", "N", low=2, high=10_000)] = 20
    seed: base.Seed = 0

    def _fit(self, source: "base.Source", given: "base.Signatures | None") -> "base.Model":
        from isoclass.methods.historical.evolve.fitting import fit_by_breeding

        return fit_by_breeding(self, source, self.minmaxcl, self.min_size, self.generations, self.population, self.seed)
