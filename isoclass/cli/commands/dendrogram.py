from functools import partial

from isoclass.cli.command import command
from isoclass.cli.options import Reporting, argument, file
from isoclass.limits import MAX_CLASSES
from isoclass.parameters import parameter


@command("dendrogram clusters.json --cut 8 --output groups.csv")
def dendrogram(
    reporting: Reporting,
    path: str = argument("FILE"),
    cut: int | None = parameter(None, "Cut the tree into this many groups.", "N", 1, MAX_CLASSES),
    output: str | None = file("Write the cut as a table for recode.", short="-o"),
    plot: str | None = file("Draw the tree, as a PNG or an SVG."),
) -> None:
    """Show the tree of merges among saved clusters, and cut it."""
    from isoclass.cli.execute import execute
    from isoclass.tools import dendrogram as tool

    execute(partial(tool.dendrogram, path, cut, output, plot), reporting)
