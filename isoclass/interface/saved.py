"""The public functions that work on saved signatures."""

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from isoclass.declarations import checks_parameters
from isoclass.errors import UsageError
from isoclass.interface.performing import perform
from isoclass.io.arguments import as_list, as_words, optional_path
from isoclass.limits import MAX_BANDS, MAX_CLASSES
from isoclass.options import Bands, Exclude, RunOptions, band_list, input_file, output_file
from isoclass.parameters import Option, Path

if TYPE_CHECKING:
    from isoclass.reports.dendrogram import Dendrogram
    from isoclass.reports.separability import Separability
    from isoclass.reports.signatures import SavedSignatures

SignatureFile = Annotated[Path, input_file("")]
SignatureBands = Annotated[Bands, band_list("signatures")]


def _edit(help: str, metavar: str) -> Option:
    """Declare an option that edits the signatures, and may be given many times."""
    return Option(help, metavar, is_repeatable=True)


@checks_parameters
def signatures(
    paths: Annotated[Path | Sequence[Path], input_file("", "FILE...")],
    *,
    output: Annotated[
        Path | None, output_file("Save the result: .sig is for GRASS, .gsg for ArcGIS, and any other name JSON.")
    ] = None,
    format: Annotated[
        Literal["json", "grass", "grass2", "arcgis"] | None, Option("The format of `output`, whatever its name.")
    ] = None,
    select: Annotated[Sequence[str], _edit("Keep only these classes.", "CLASS,...")] = (),
    exclude: Exclude = (),
    merge: Annotated[Sequence[str], _edit("Pool these classes into the first.", "CLASS,...[=NAME]")] = (),
    rename: Annotated[Sequence[str], _edit("Give a class a name.", "CLASS=NAME")] = (),
    colour: Annotated[Sequence[str], _edit("Give a class a colour.", "CLASS=#RRGGBB")] = (),
    renumber: Annotated[bool, Option("Number the classes from 1, with no gaps.")] = False,
    bands: SignatureBands = None,
    band_names: Annotated[Sequence[str] | None, Option("Give the bands that are kept these names.", "NAME,...")] = None,
    covariance: Annotated[bool, Option("Report each class's covariance too.")] = False,
    **options: Unpack[RunOptions],
) -> "SavedSignatures":
    """Show, convert, select, rename and merge signatures."""
    from isoclass.tools.signature_edits import Edits
    from isoclass.tools.signatures import signatures

    files = [os.fspath(path) for path in as_list(paths)]
    if not files:
        raise UsageError("give at least one signature file")
    edits = Edits(
        select=tuple(select),
        exclude=as_words(exclude),
        merge=tuple(merge),
        rename=tuple(rename),
        colour=tuple(colour),
        renumber=renumber,
        bands=tuple(bands) if bands else None,
        band_names=tuple(band_names) if band_names else None,
    )
    return perform("signatures", options, partial(signatures, files, edits, optional_path(output), format, covariance))


@checks_parameters
def separability(
    path: SignatureFile,
    *,
    best: Annotated[int | None, Option("Rank the subsets of N bands.", "N", 1, MAX_BANDS)] = None,
    top: Annotated[int, Option("List this many subsets.", "N", 1, 1000)] = 10,
    bands: SignatureBands = None,
    exclude: Exclude = (),
    **options: Unpack[RunOptions],
) -> "Separability":
    """Measure how separable the classes are, and in which bands."""
    from isoclass.tools.separability import separability
    from isoclass.tools.signature_edits import Edits

    edits = Edits(exclude=as_words(exclude), bands=tuple(bands) if bands else None)
    return perform("separability", options, partial(separability, os.fspath(path), edits, best, top))


@checks_parameters
def dendrogram(
    path: SignatureFile,
    *,
    cut: Annotated[int | None, Option("Cut the tree into this many groups.", "N", 1, MAX_CLASSES)] = None,
    output: Annotated[Path | None, output_file("Write the cut as a table for recode.")] = None,
    plot: Annotated[Path | None, output_file("Draw the tree, as a PNG or an SVG.")] = None,
    **options: Unpack[RunOptions],
) -> "Dendrogram":
    """Show the tree of merges among saved clusters, and cut it."""
    from isoclass.tools.dendrogram import dendrogram

    tool = partial(dendrogram, os.fspath(path), cut, optional_path(output), optional_path(plot))
    return perform("dendrogram", options, tool)
