from functools import partial

from isoclass.cli import options
from isoclass.cli.command import command
from isoclass.cli.options import Bands, Reporting, argument
from isoclass.limits import MAX_BANDS
from isoclass.parameters import parameter


@command("separability covers.json --best 3")
def separability(
    reporting: Reporting,
    path: str = argument("FILE"),
    best: int | None = parameter(None, "Rank the subsets of N bands.", "N", 1, MAX_BANDS),
    top: int = parameter(10, "How many subsets to list.", "N", 1, 1000),
    bands: Bands = options.bands("signatures"),
    exclude: tuple[str, ...] = options.exclude(),
) -> None:
    """Tell how well classes part, and in which bands."""
    from isoclass.cli.execute import execute
    from isoclass.tools import separability as tool
    from isoclass.tools.signature_edits import Edits

    execute(partial(tool.separability, path, Edits(exclude=exclude, bands=bands), best, top), reporting)
