from functools import partial

from isoclass.cli.command import command
from isoclass.cli.options import ImageOut, Map, Running
from isoclass.parameters import parameter

LARGEST_SIZE = 99


@command("majority covers.tif smooth.tif --size 5")
def majority(
    source: Map,
    out: ImageOut,
    running: Running,
    size: int = parameter(3, f"The side of the window: odd, up to {LARGEST_SIZE}.", "N", 3, LARGEST_SIZE),
    fill: bool = parameter(False, "Give unclassified pixels the commonest class around them too."),
) -> None:
    """Remove speckle from a class map."""
    from isoclass.cli.execute import execute
    from isoclass.tools import majority as tool

    execute(partial(tool.majority, source.request, out.target, size, fill), running)
