from functools import partial
from typing import Literal

from isoclass.cli.command import command
from isoclass.cli.options import Images, Running, file
from isoclass.methods.shared import base
from isoclass.parameters import parameter


@command("nclasses scene.tif --minmaxcl 2,20 --plot counts.png")
def nclasses(
    images: Images,
    running: Running,
    minmaxcl: tuple[int, int] = base.minmaxcl(2, 20),
    method: Literal["kmeans", "harmonic", "fuzzy"] = parameter("kmeans", "The clusterer to run at each count."),
    plot: str | None = file("Draw the indices against the count, as a PNG or an SVG."),
    sample: base.Sample = base.sample(),
    seed: int = base.seed(),
    standardize: bool = base.standardize(),
) -> None:
    """Estimate how many clusters an image holds."""
    from isoclass.cli.execute import execute
    from isoclass.tools import nclasses as tool

    execute(
        partial(tool.nclasses, images.request, tool.Parameters(minmaxcl, method, standardize, sample, seed), plot),
        running,
    )
