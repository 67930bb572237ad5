"""Each scene's own arguments in a batch, and the check that their outputs do not clash."""

import os
from contextlib import suppress
from typing import Any

from isoclass.addresses import whole_name
from isoclass.cli.command import Arguments
from isoclass.errors import FileError, OutputExists, UsageError
from isoclass.imagery.scene_names import Listed, is_pattern
from isoclass.io.arguments import image_request, optional_training_requests, raster_target
from isoclass.io.gdal_names import gdal_name, local_file
from isoclass.io.paths import SEPARATORS
from isoclass.io.publish import Outputs
from isoclass.io.raster.dataset import Raster
from isoclass.io.raster.formats import format_of
from isoclass.io.request import SUFFIX_FORMATS
from isoclass.options import Mask
from isoclass.records import record

OUTPUT_PARAMETERS = ("out", "layers", "save_signatures", "report_file")
REPORT_ENDINGS = {"text": ".txt", "json": ".json", "csv": ".csv"}


@record
class Task:
    """One scene of a batch."""

    name: str
    arguments: Arguments  # for `isoclass.classify`
    inputs: list[str]

    @property
    def out(self) -> str:
        """The path of its map."""
        return self.arguments["out"]

    @property
    def outputs(self) -> list[str]:
        """The paths of all that it writes."""
        return [self.arguments[name] for name in OUTPUT_PARAMETERS if name in self.arguments]

    def with_arguments(self, **changes: Any) -> "Task":
        """Return the task with some arguments changed."""
        return Task(self.name, self.arguments | changes, self.inputs)


def make_task(scene: Listed, shared: Arguments) -> Task:
    """Fill in the patterns among the arguments for one scene."""
    if not (is_pattern(shared["out"]) or _is_folder(shared["out"])):
        raise UsageError(f"{shared['out']} is neither a folder nor a pattern; end with one, as in maps/{{stem}}_lc.tif")
    on_cluster = "scheduler" in shared  # Its workers have another current folder.

    def own_input(word: str) -> str:
        """Return an input's name for this scene: with any pattern filled in, and absolute on a cluster."""
        if is_pattern(word):
            word = scene.find(word)
        if on_cluster:
            return _absolute(word)
        return word

    arguments = dict(shared)
    arguments["image"] = scene.words
    if on_cluster:
        arguments["image"] = tuple(map(_absolute, scene.words))
    if "training" in shared:
        arguments["training"] = tuple(map(own_input, shared["training"]))
    if "signatures" in shared:
        arguments["signatures"] = own_input(shared["signatures"])
    for name in ("area", "like"):
        if name in shared:
            arguments[name] = own_input(shared[name])
    arguments["with_"] = [own_input(word) for word in shared.get("with_", ())]
    arguments["mask"] = []
    for mask in shared.get("mask", ()):
        if isinstance(mask, Mask):
            arguments["mask"].append(mask._replace(path=own_input(str(mask.path))))
        else:
            arguments["mask"].append(own_input(mask))
    for name, ending in _endings(shared).items():
        if name in shared:
            path = _own_output(scene, shared[name], ending)
            if on_cluster:
                path = os.path.abspath(path)
            arguments[name] = path
    return Task(scene.paths[0], arguments, _inputs(arguments))


def tasks_to_do(tasks: list[Task], input_list: str | None, overwrite: bool, skip_existing: bool) -> list[Task]:
    """Return the tasks that are not done yet. Refuse an output that clashes with another, or with any input."""
    inputs = {local_file(path) for task in tasks for path in task.inputs}
    for path in list(inputs):
        if path.lower().endswith(".vrt"):
            with suppress(FileError):  # It is reported when the scene's turn comes.
                inputs |= Raster(path).files()
    if input_list:
        inputs.add(input_list)

    outputs = Outputs(inputs, overwrite)
    for task in tasks:
        format_of(raster_target(task.out, task.arguments))
        for path in task.outputs:
            try:
                outputs.check(path, replace=skip_existing)
            except UsageError:
                raise UsageError(f"{path} would be written twice; put {{stem}} or {{parent}} in its name") from None
            except OutputExists as error:
                raise FileError(f"{error}, or resume with --skip-existing") from None
    return [task for task in tasks if not (skip_existing and os.path.exists(task.out))]


def _inputs(arguments: Arguments) -> list[str]:
    """List a task's input files. Bad arguments are refused here, before any scene is classified."""
    arguments["method"].check_inputs("training" in arguments, "signatures" in arguments)
    request = image_request(arguments["image"], arguments)
    paths = [file.path for file in (*request.inputs, *request.further_layers)]
    paths += [mask.path for mask in request.masks]
    paths += [path for path in (request.area, request.like) if path]
    paths += [sites.path for sites in optional_training_requests(arguments.get("training"), arguments)]
    if "signatures" in arguments:
        paths.append(arguments["signatures"])
    return paths


def _endings(arguments: Arguments) -> dict[str, str]:
    """Return what follows a scene's name in the name of each output, where that output is given as a folder."""
    suffixes = [suffix for suffix, format in SUFFIX_FORMATS.items() if format == arguments.get("format")]
    map_ending = ".tif"
    if suffixes:
        map_ending = suffixes[0]
    return {
        "out": map_ending,
        "layers": f"_{arguments['method'].side_output}.tif",
        "save_signatures": "_signatures.json",
        "report_file": REPORT_ENDINGS[arguments["report_style"]],
    }


def _own_output(scene: Listed, name: str, ending: str) -> str:
    """Return the path of one of a scene's outputs, from a pattern or a folder. In a folder it gets this `ending`."""
    path = scene.fill(name) if is_pattern(name) else name
    if _is_folder(name):
        return os.path.join(path, scene.stem + ending)
    return path


def _is_folder(name: str) -> bool:
    return name.endswith(tuple(SEPARATORS)) or os.path.isdir(name)


def _absolute(word: str) -> str:
    """Make an input's path absolute, and keep any window or bands that follow it."""
    (path,) = Listed((word,)).paths
    return gdal_name(path) + word[len(whole_name(path)) :]
