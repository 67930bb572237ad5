from functools import partial
from typing import Any

from isoclass.cli import options, requests, values


@options.command("grow scene.tif sites.tif --seeds points.gpkg")
@options.inputs
@options.out
@options.file("--seeds", required=True, help="Points with a class: a vector file, or a table of x, y and class.")
@options.max_distance(
    "The largest Euclidean distance from the seed's values. Default: from the pixels around each seed."
)
@options.option(
    "--max-size", parse=values.whole(1), metavar="N", default="250", help="The most pixels that grow from a seed."
)
@options.choice("--neighbours", "4", "8", default="4", help="Pixels connect by their sides, or by corners too.")
@options.sites
@options.exclude
@options.scene
@options.image_format
@options.running
def grow(**given: Any) -> None:
    """Grow training sites from seed points."""
    from isoclass.cli.execute import execute
    from isoclass.scene.region import Parameters
    from isoclass.tools import grow as tool

    scene, seeds = requests.scene_request(given), requests.required_sites(given, "seeds")
    out, parameters = requests.raster_target(given), requests.parameters_from(given, Parameters)
    execute(partial(tool.grow, scene, seeds, given["exclude"], out, parameters), given)
