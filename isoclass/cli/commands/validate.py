from functools import partial

from isoclass.cli import options
from isoclass.cli.command import command
from isoclass.cli.options import Images, Running, SiteChoice
from isoclass.parameters import REQUIRED


@command("validate scene.tif --training sites.gpkg")
def validate(
    *,
    images: Images,
    training: str = options.training(REQUIRED),
    sites: SiteChoice,
    exclude: tuple[str, ...] = options.exclude(),
    running: Running,
) -> None:
    """Compare the supervised rules on your sites, and find mislabelled ones."""
    from isoclass.cli.execute import execute
    from isoclass.tools import validate as tool

    execute(partial(tool.validate, images.request, sites.request(training), exclude), running)
