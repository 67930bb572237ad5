from dataclasses import replace
from functools import partial

from isoclass.cli import options
from isoclass.cli.command import command
from isoclass.cli.options import Extent, ImageOut, Running, Zero, argument


@command("change covers2020.tif covers2024.tif change.tif")
def change(
    *,
    before: str = argument("BEFORE"),
    after: str = argument("AFTER"),
    out: ImageOut,
    zero: Zero = options.zero(),
    extent: Extent,
    running: Running,
) -> None:
    """Map and tabulate the transitions between two maps."""
    from isoclass.cli.execute import execute
    from isoclass.tools import change as tool

    first, second = (options.Map(map=each, zero=zero, extent=extent).request for each in (before, after))
    execute(partial(tool.change, first, replace(second, window=None, masks=()), out.target), running)
