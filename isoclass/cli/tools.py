"""The commands that are not classifiers. Each calls the public function of its name."""

from functools import partial
from typing import Annotated, Any

import isoclass
from isoclass.cli.classic import Spelling
from isoclass.cli.command import Arguments, TypedCommand
from isoclass.cli.forgotten_output import guard_last_input, guard_picture
from isoclass.cli.reporting import Reporting, command_line_parameters
from isoclass.declarations import Declaration
from isoclass.errors import UsageError
from isoclass.options import input_file

EXAMPLES = {
    "accuracy": "covers.tif check.gpkg",
    "area": "maps/*.tif --zones districts.gpkg --field name --csv",
    "change": "covers2020.tif covers2024.tif change.tif",
    "composite": "downloads/* summer.tif --dates 2023-06/2023-08",
    "dendrogram": "clusters.json --cut 8 --output groups.csv",
    "grow": "scene.tif sites.tif --seeds points.gpkg",
    "majority": "covers.tif smooth.tif --size 5",
    "nclasses": "scene.tif --minmaxcl 2,20 --plot counts.png",
    "pca": "cube.tif few.tif --components 10 --save-transform axes.json",
    "plot": "covers.tif covers.html --image B[2-7].TIF",
    "recode": "clusters.tif covers.tif --reference sites.gpkg",
    "sample": "loss.tif points.html --image before.tar --image after.tar",
    "scale": "B[2-7].TIF byte.tif",
    "separability": "covers.json --best 3",
    "signatures": "clusters.json --merge 1,2=water --output covers.sig",
    "train": "scene.tif covers.json --training sites.gpkg",
    "validate": "scene.tif --training sites.gpkg",
}
SHOW_IMAGES = ("plot", "sample")
# The shell expands --image B*.TIF to one option and further words.
FURTHER_IMAGES = Declaration("further_images", Annotated[Any, input_file("", "[IMAGE...]")], is_positional=True)


def tool_command(name: str) -> TypedCommand:
    """Make the command for a public function."""
    function = getattr(isoclass, name)
    parameters = command_line_parameters(function, [FURTHER_IMAGES] if name in SHOW_IMAGES else [])
    summary = function.__doc__.partition("\n")[0]
    return TypedCommand(name, summary, f"{name} {EXAMPLES[name]}", parameters, partial(_run, name))


def _run(name: str, arguments: Arguments, spelling: Spelling) -> None:
    """Refuse an output that looks like one of the inputs, then call the tool's function and print its report."""
    reporting = Reporting.taken_from(arguments)
    reporting.quieten()
    if name == "plot":
        _join_images(arguments)
        guard_picture(arguments["out"], arguments.get("image", ()))
    elif name == "sample":
        _join_files_of_image(arguments)
    elif "image" in arguments and "out" in arguments and "OUT" not in spelling.named_arguments:
        # Signatures never belong in a raster's place, whatever the inputs are, and any raster may be a scene.
        any_raster = name in ("train", "composite") or "composite" in arguments
        guard_last_input(arguments["out"], arguments["image"], any_raster)
    reporting.call(getattr(isoclass, name), arguments)


def _join_images(arguments: Arguments) -> None:
    """Move the files that follow `plot --image FILE`, which were parsed as arguments, into `image`."""
    further = arguments.pop(FURTHER_IMAGES.name)
    if not further:
        return
    given = arguments.get("image", ())
    if len(given) > 1:
        raise UsageError("the order of the bands is unclear; give --image once, with all the files after it")
    arguments["image"] = given + further


def _join_files_of_image(arguments: Arguments) -> None:
    """Make one image of `sample --image FILE` and the files that follow it. There, each --image is an image apart."""
    further = arguments.pop(FURTHER_IMAGES.name)
    if not further:
        return
    given = arguments.get("image", ())
    if not given:
        raise UsageError(f"{further[0]} follows MAP and OUT; drop it, or put --image before it")
    if len(given) > 1:
        raise UsageError(f"it is unclear which image {further[0]} is part of; quote each pattern: --image 'june/*.TIF'")
    arguments["image"] = [given + further]
