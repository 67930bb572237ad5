"""Classify many scenes in one call."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from isoclass.cli import console
from isoclass.cli.batch_reports import Reports
from isoclass.cli.execute import report_file, resources_for, settings_for
from isoclass.cli.requests import Options
from isoclass.cli.scene_list import Listed, is_pattern, read_scene_list
from isoclass.errors import FileError, IsoclassError, OutputExists, UsageError, unexpected
from isoclass.io.publish import Outputs
from isoclass.io.raster.dataset import Raster, gdal_environment, gdal_name, local_file
from isoclass.io.raster.formats import format_of
from isoclass.io.request import SUFFIX_FORMATS
from isoclass.io.signatures.files import read_signatures
from isoclass.runtime import journal
from isoclass.runtime.parallel import FAR_AHEAD, Executor, Resources
from isoclass.tools.classify import Job, classify
from isoclass.tools.run import Outcome, Settings, perform

SMALL_SCENE_BYTES = 16 << 20  # such scenes have too few blocks to share out, so whole scenes are
OWN_INPUTS = ("training", "signatures")


@dataclass(frozen=True)
class Task:
    name: str
    job: Job
    settings: Settings

    @property
    def outputs(self) -> list[str]:
        paths = self.job.out.path, self.job.layers, self.job.save_signatures, self.settings.report_path
        return [path for path in paths if path]

    @property
    def inputs(self) -> list[str]:
        job = self.job
        others = *(mask.path for mask in job.scene.masks), job.training and job.training.path, job.signatures
        return [*(item.path for item in job.scene.inputs), *(path for path in others if path)]


def run_batch(job_for: Callable[[Options], Job], options: Options) -> None:
    tasks = [_task(scene, job_for, options) for scene in _scenes(options)]
    with resources_for(options) as resources, gdal_environment(resources.memory):
        waiting = _check_before_any_work(tasks, options)
        folders = {os.path.dirname(path) for task in waiting for path in task.outputs}
        resources.blocks.check_inputs({*folders, *(path for task in waiting for path in task.inputs)})
        reports = Reports(options["print"], tasks[0].settings.style)
        failures: list[tuple[str, IsoclassError]] = []
        overtaken = 0
        for outcome, task in zip(journal.track(_outcomes(waiting, resources), "Scenes", len(waiting)), waiting):
            if isinstance(outcome.error, OutputExists) and options["skip_existing"]:  # another run finished it
                overtaken += 1
                continue
            for message in outcome.messages:
                journal.show(replace(message, text=f"{task.name}: {message.text}"))
            if error := outcome.error or _unseen(task) or reports.deliver(task.name, outcome.report or ""):
                failures.append((task.name, error))
                console.error(str(error) if str(error).startswith(task.name) else f"{task.name}: {error}")

    done, skipped = len(waiting) - len(failures) - overtaken, len(tasks) - len(waiting) + overtaken
    summary = f"of {len(tasks)} scenes, {done} done, {skipped} skipped, {len(failures)} failed"
    if failures:
        kinds = {type(error) for _, error in failures}
        names = ", ".join(name for name, _ in failures[:10]) + (", ..." if len(failures) > 10 else "")
        raise (kinds.pop() if len(kinds) == 1 else FileError)(
            f"{summary} ({names}); mend those, then use --skip-existing"
        )
    journal.show(journal.Message(summary))
    if reports.closed_pipe:
        raise reports.closed_pipe


def _scenes(options: Options) -> list[Listed]:
    if options["input_list"]:
        if options["inputs"]:
            raise UsageError("with --input-list, give only OUT, and no other input")
        return read_scene_list(options["input_list"])
    if not options["inputs"]:
        raise UsageError("name at least one input image, before the output folder; see --help")
    return [Listed((word,)) for word in options["inputs"]]


def _task(scene: Listed, job_for: Callable[[Options], Job], options: Options) -> Task:
    format = (options["format"] or "GTiff").replace("COG", "GTiff")
    in_folder = {
        "out": "{stem}" + next(suffix for suffix, name in SUFFIX_FORMATS.items() if name == format),
        "layers": "{stem}_confidence.tif" if "reject" in options else "{stem}_membership.tif",
        "save_signatures": "{stem}_signatures.json",
        "print": "{stem}" + (".json" if options["json"] else ".csv" if options["csv"] else ".txt"),
    }
    own: Options = options | {"inputs": scene.words}
    files = [key for key in (*in_folder, *OWN_INPUTS) if own.get(key) and (key != "print" or report_file(own[key]))]
    for key in files:
        if key in in_folder and (own[key].endswith("/") or os.path.isdir(own[key])):
            own[key] = os.path.join(
                scene.fill(own[key]) if is_pattern(own[key]) else own[key], scene.fill(in_folder[key])
            )
        elif is_pattern(own[key]):
            own[key] = scene.fill(own[key])
        elif key == "out":
            raise UsageError(f"{own[key]} is neither a folder nor a pattern; end with one, as in maps/{{stem}}_lc.tif")
    own["mask"] = [scene.fill(word) if is_pattern(word) else word for word in options["mask"]]
    if options["scheduler"]:  # workers have another current folder
        own |= {key: os.path.abspath(own[key]) for key in files if key in in_folder or os.path.exists(own[key])}
        own |= {key: list(map(_for_workers, own[key])) for key in ("inputs", "mask")}
    job = job_for(own)
    job = replace(job, out=replace(job.out, by_position=False), may_be_empty=True)
    return Task(scene.paths[0], job, settings_for(own))


def _for_workers(word: str) -> str:
    (path,) = Listed((word,)).paths
    return gdal_name(path) + word[len(path) :]


def _check_before_any_work(tasks: list[Task], options: Options) -> list[Task]:
    """The tasks to do. No output may clash with another, or with any scene's input."""
    if options.get("signatures") and not is_pattern(options["signatures"]):
        read_signatures(options["signatures"])
    inputs = {options["input_list"] or "", *(local_file(path) for task in tasks for path in task.inputs)}
    for path in [path for path in inputs if path.lower().endswith(".vrt")]:
        try:
            inputs |= Raster(path).files()
        except FileError:  # reported when the scene's turn comes
            continue
    outputs = Outputs(inputs, options["overwrite"])
    waiting = []
    for task in tasks:
        format_of(task.job.out)
        is_done = options["skip_existing"] and os.path.exists(task.job.out.path)
        for path in task.outputs:
            try:
                outputs.check(path, replace=options["skip_existing"])
            except UsageError:
                raise UsageError(f"{path} would be written twice; put {{stem}} or {{parent}} in its name") from None
            except OutputExists as error:
                raise FileError(f"{error}, or resume with --skip-existing") from None
        waiting += [] if is_done else [task]
    return waiting


def _outcomes(tasks: list[Task], resources: Resources) -> Iterator[Outcome]:
    if resources.blocks.is_remote:
        from isoclass.runtime.dask_executor import OnWorker

        # Dask repeats a task whose worker died, even a finished one. Older outputs were refused above.
        tasks = [replace(task, settings=replace(task.settings, overwrite=True)) for task in tasks]
        return resources.blocks.map(partial(_alone, OnWorker(), resources.memory), tasks)
    sizes = (sum(os.path.getsize(path) for path in task.inputs if os.path.isfile(path)) for task in tasks)
    if len(tasks) > 1 and max(sizes) < SMALL_SCENE_BYTES:
        return resources.local.map(
            partial(_alone, Executor(), resources.memory // resources.local.workers), tasks, FAR_AHEAD
        )
    return (_attempt(task, resources) for task in tasks)


def _alone(blocks: Executor, memory: int, task: Task) -> Outcome:
    return _attempt(task, Resources(blocks, Executor(), memory))


def _attempt(task: Task, resources: Resources) -> Outcome:
    if task.settings.resuming and os.path.exists(task.job.out.path):
        return Outcome(None, [], OutputExists(task.job.out.path))
    try:
        outcome = perform(partial(classify, task.job), task.settings, resources, live=False)
    except Exception as error:  # one scene must not cost the others
        return Outcome(None, [], unexpected(error))
    return replace(outcome, error=outcome.error and type(outcome.error)(str(outcome.error)))  # causes may not pickle


def _unseen(task: Task) -> FileError | None:
    folder, name = os.path.split(task.job.out.path)
    # Listing gets past a network file system's memory that the name was absent.
    if os.path.exists(task.job.out.path) or name in os.listdir(folder or "."):
        return None
    return FileError(f"{task.job.out.path} went to a worker's own disk; write to a folder that all share")
