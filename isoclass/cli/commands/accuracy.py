from functools import partial

from isoclass.cli.command import command
from isoclass.cli.options import Map, Running, SiteChoice, argument
from isoclass.parameters import parameter


@command("accuracy covers.tif check.gpkg")
def accuracy(
    *,
    source: Map,
    reference: str = argument("REFERENCE"),
    by_number: bool = parameter(False, "Match the reference's classes to the map's by number, whatever their names."),
    sites: SiteChoice,
    running: Running,
) -> None:
    """Assess a map against reference data, and estimate the true areas."""
    from isoclass.cli.execute import execute
    from isoclass.tools import accuracy as tool

    execute(partial(tool.accuracy, source.request, sites.request(reference), by_number), running)
