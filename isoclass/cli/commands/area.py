from functools import partial

from isoclass.cli.command import command
from isoclass.cli.options import Map, Running


@command("area covers.tif --csv")
def area(source: Map, running: Running) -> None:
    """Count the pixels and hectares of each class."""
    from isoclass.cli.execute import execute
    from isoclass.tools import area as tool

    execute(partial(tool.area, source.request), running)
