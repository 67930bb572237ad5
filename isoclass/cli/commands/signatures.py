from functools import partial
from typing import Literal

from isoclass.cli import options
from isoclass.cli.command import command
from isoclass.cli.options import Bands, Reporting, argument, file, repeatable
from isoclass.parameters import parameter


def _names(text: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in text.split(","))


@command("signatures clusters.json --merge 1,2=water --output covers.sig")
def signatures(
    reporting: Reporting,
    paths: tuple[str, ...] = argument("FILE..."),
    output: str | None = file(
        "Save the result: .sig is for GRASS, .gsg for ArcGIS, and any other name JSON.", short="-o"
    ),
    format: Literal["json", "grass", "grass2", "arcgis"] | None = parameter(
        None, "The format of --output, whatever its name.", short="-f"
    ),
    select: tuple[str, ...] = repeatable("Keep only these classes.", "CLASS,..."),
    exclude: tuple[str, ...] = options.exclude(),
    merge: tuple[str, ...] = repeatable("Pool these classes into the first.", "CLASS,...[=NAME]"),
    rename: tuple[str, ...] = repeatable("Give a class a name.", "CLASS=NAME"),
    colour: tuple[str, ...] = repeatable("Give a class a colour.", "CLASS=#RRGGBB"),
    renumber: bool = parameter(False, "Number the classes from 1, with no gaps."),
    bands: Bands = options.bands("signatures"),
    band_names: tuple[str, ...] | None = parameter(
        None, "New names for the bands that are kept.", "NAME,...", parse=_names
    ),
    covariance: bool = parameter(False, "Report each class's covariance too."),
) -> None:
    """Show, convert, select, rename and merge signatures."""
    from isoclass.cli.execute import execute
    from isoclass.tools import signatures as tool
    from isoclass.tools.signature_edits import Edits

    edits = Edits(select, exclude, merge, rename, colour, renumber, bands, band_names)
    execute(partial(tool.signatures, paths, edits, output, format, covariance), reporting)
