from functools import partial

from isoclass.cli import options
from isoclass.cli.command import command
from isoclass.cli.options import Images, Running, SiteChoice, argument
from isoclass.parameters import REQUIRED


@command("train scene.tif covers.json --training sites.gpkg")
def train(
    *,
    images: Images,
    out: str = argument("OUT"),
    training: str = options.training(REQUIRED),
    sites: SiteChoice,
    exclude: tuple[str, ...] = options.exclude(),
    running: Running,
) -> None:
    """Compute signatures from training sites."""
    from isoclass.cli.execute import execute
    from isoclass.tools import train as tool

    execute(partial(tool.train, images.request, sites.request(training), exclude, options.output_named(out)), running)
