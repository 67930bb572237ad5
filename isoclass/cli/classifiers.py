"""The classifiers' commands. Each makes its method from its own options, and calls `isoclass.classify`."""

from dataclasses import fields
from functools import partial
from typing import Annotated, TypedDict

import isoclass
from isoclass.cli.classic import Spelling
from isoclass.cli.command import Arguments, TypedCommand
from isoclass.cli.forgotten_output import guard_last_input
from isoclass.cli.reporting import Reporting, command_line_parameters
from isoclass.declarations import Declaration, declarations
from isoclass.errors import UsageError
from isoclass.methods.shared.base import Method
from isoclass.options import SiteOptions, input_file, output_file
from isoclass.parameters import Option

EXAMPLES = {
    "Evolve": "scene.tif classes.tif MINMAXCL=5,15",
    "Fuzzy": "scene.tif classes.tif --classes 6 --membership shares.tif",
    "Harmonic": "scene.tif classes.tif --classes 12",
    "Hindu": "IN='tm.tif(1,1,512,512)' OUT=classes.tif MINMAXCL=10,20",
    "IsoData": "scene.tif classes.tif MINMAXCL=10,20",
    "KMeans": "B[1-7].TIF classes.tif --classes 12",
    "MaxLik": "scenes/*.tif maps/ --each --signatures covers.json",
    "MinDist": "scene.tif classes.tif --training sites.gpkg",
    "Mixture": "scene.tif covers.tif --training sites.gpkg",
    "NGClus": "scene.tif classes.tif --bands 3,4,5 NLEVBIN=6",
    "Parallelepiped": "scene.tif map.tif --training sites.gpkg --stdev 2",
    "RGB": "scene.tif classes.tif --bands 4,3,2 --min-size 0.5%",
    "Sequential": "scene.tif classes.tif --classes 12 --radius 15",
    "Statistical": "scene.tif classes.tif --classes 12 --stdev-range 0,4",
    "Threshold": "scene.tif water.tif --bands 5",
}
CLASS_NAMES = {class_name.lower(): class_name for class_name in EXAMPLES}  # by command
LAYERS_HELP = {
    "confidence": "Write each pixel's confidence as a float32 image.",
    "membership": "Write each pixel's share in each class, as float32 bands that sum to 1.",
}
STARTING_MEANS_HELP = "Start from the means of these signatures."


class BatchOptions(TypedDict, total=False):
    """The options that make one command classify many scenes."""

    each: Annotated[
        bool, Option("Classify each input on its own. OUT is a folder, or a pattern with {stem} or {date}.")
    ]
    input_list: Annotated[str, input_file("Classify the scene on each line of this file; - is standard input.")]
    skip_existing: Annotated[bool, Option("Pass over scenes whose OUT exists.")]


def classifier_command(name: str) -> TypedCommand:
    """Make the command for a method."""
    class_name = CLASS_NAMES[name]
    method_class: type[Method] = getattr(isoclass, class_name)
    parameters = declarations(method_class)
    for declared in command_line_parameters(isoclass.classify, declarations(BatchOptions)):
        if suited := _suited_to(method_class, declared):
            parameters.append(suited)
    example = f"{name} {EXAMPLES[class_name]}"
    return TypedCommand(name, method_class.__doc__, example, parameters, partial(_run, method_class))


def _suited_to(method_class: type[Method], declared: Declaration) -> Declaration | None:
    """Return a parameter of `classify` as a method's command has it, or None if the method has no use for it."""
    name = declared.name
    if name in ("training", "exclude", *SiteOptions.__annotations__) and not method_class.is_supervised:
        return None
    if name in ("signatures", "by_position") and not method_class.takes_signatures:
        return None
    if name == "signatures" and not method_class.is_supervised:
        return Declaration(name, Annotated[str, input_file(STARTING_MEANS_HELP)])
    if name != "layers":
        return declared
    if not method_class.side_output:
        return None
    return Declaration(method_class.side_output, Annotated[str, output_file(LAYERS_HELP[method_class.side_output])])


def _run(method_class: type[Method], arguments: Arguments, spelling: Spelling) -> None:
    """Make the method from its own arguments, and classify one image with the rest, or a batch of them."""
    reporting = Reporting.taken_from(arguments)
    reporting.quieten()
    own = {field.name: arguments.pop(field.name) for field in fields(method_class) if field.name in arguments}
    arguments["method"] = method_class(**own)
    arguments["layers"] = arguments.pop(method_class.side_output, None)

    is_each = arguments.pop("each", False)
    input_list = arguments.pop("input_list", None)
    skip_existing = arguments.pop("skip_existing", False)
    if is_each or input_list:
        from isoclass.cli.batch import run_batch

        run_batch(arguments, input_list, skip_existing, reporting)
        return
    if skip_existing:
        raise UsageError("--skip-existing resumes a batch; add --each or --input-list")
    if "OUT" not in spelling.named_arguments:
        guard_last_input(arguments["out"], arguments["image"], any_raster="composite" in arguments)
    reporting.call(isoclass.classify, arguments)
