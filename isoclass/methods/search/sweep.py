"""One sample clustered at every count of a range."""

from isoclass import defaults
from isoclass.errors import MethodError
from isoclass.methods import fuzzy, harmonic
from isoclass.methods.kmeans import best_start
from isoclass.methods.search.indices import Partition, measure
from isoclass.methods.shared.lloyd import run_lloyd
from isoclass.methods.shared.points import Points
from isoclass.runtime import journal
from isoclass.runtime.text import counted

REFINERS = {"fuzzy": fuzzy.refine, "harmonic": harmonic.refine}


def kmeans_at(points: Points, count: int, seed: int) -> Partition:
    start = best_start(points, count, defaults.RESTARTS["kmeans"], seed)
    settled = run_lloyd(points, start, defaults.ITERATIONS, defaults.CHANGE)
    return measure(points, settled.centres, settled.final)


def sweep(points: Points, minmaxcl: tuple[int, int], seed: int, method: str = "kmeans") -> list[Partition]:
    """The clusters at each count that the sample can fill."""
    fewest, most = minmaxcl

    def cluster(own: Points, count: int) -> tuple[int, Partition]:
        if method not in REFINERS:
            partition = kmeans_at(own, count, seed)
            return len(partition), partition
        start = run_lloyd(own, best_start(own, count, defaults.RESTARTS[method], seed), 0, 0).centres  # with none empty
        return len(start), measure(own, REFINERS[method](own, start))

    partitions: list[Partition] = []
    counts = range(fewest, most + 1)
    for count, (filled, partition) in zip(
        counts, journal.track(points.each(cluster, counts), "Clustering", len(counts))
    ):
        if filled < count:
            shortage = f"the sample of {points.scene.name} has only {counted(filled, 'distinct value')}"
            if not partitions:
                raise MethodError(f"{shortage}, too few for {fewest} clusters; lower MINMAXCL")
            journal.note(f"{shortage}, so higher counts are left out")
            break
        if len(partition) == count:
            partitions.append(partition)
        else:
            journal.note(f"{count} clusters are left out, since only {len(partition)} of them won a pixel")
    if not partitions:
        raise MethodError(f"some cluster wins no pixel of {points.scene.name} at every count; lower MINMAXCL")
    return partitions
