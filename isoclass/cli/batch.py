"""Classify many scenes in one call."""

import os
from collections.abc import Iterator, Sequence

import isoclass
from isoclass.cli import console
from isoclass.cli.batch_reports import Reports
from isoclass.cli.batch_tasks import Task, make_task, tasks_to_do
from isoclass.cli.command import Arguments
from isoclass.cli.reporting import Reporting
from isoclass.cli.scene_list import read_scene_list
from isoclass.declarations import check_arguments
from isoclass.errors import FileError, IsoclassError, OutputExists, UsageError, unexpected
from isoclass.imagery.scene_names import Listed, is_pattern, without_masks
from isoclass.imagery.sensors import may_be_product
from isoclass.io.signatures.files import read_model
from isoclass.models.opening import working
from isoclass.options import Mask
from isoclass.records import record
from isoclass.runtime import journal
from isoclass.runtime.parallel import FAR_AHEAD, Resources

SMALL_SCENE_BYTES = 16 << 20  # Such scenes have too few blocks to share out, so whole scenes are shared out.
LEAST_SCENE_MEMORY = 1024  # bytes, for each of the scenes that run side by side
MOST_NAMED = 10  # failed scenes in the summary


@record
class Outcome:
    """What became of one scene."""

    report: str = ""
    messages: Sequence[journal.Message] = ()
    error: IsoclassError | None = None


def run_batch(arguments: Arguments, input_list: str | None, skip_existing: bool, reporting: Reporting) -> None:
    """Call `classify` for each scene. The paths among its arguments may be patterns, and those of outputs folders."""
    arguments = check_arguments(isoclass.classify, arguments | reporting.file_arguments)
    arguments["resume"] = skip_existing
    scenes = _scenes(arguments["image"], input_list, _mask_patterns(arguments))
    tasks, failures = _make_tasks(scenes, arguments)

    reports = Reports(reporting.print, reporting.style)
    with working(arguments) as resources:
        signatures = arguments.get("signatures")
        if signatures and not is_pattern(signatures):
            read_model(signatures)  # A bad one would fail every scene.
        waiting = tasks_to_do(tasks, input_list, arguments.get("overwrite", False), skip_existing)
        skipped = len(tasks) - len(waiting)
        resources.blocks.check_inputs(_paths_for_workers(waiting))

        outcomes = journal.track(_outcomes(waiting, resources), "Scenes", len(waiting))
        for outcome, task in zip(outcomes, waiting):
            if skip_existing and isinstance(outcome.error, OutputExists):  # Another run has finished it.
                skipped += 1
            elif failure := _tell(task, outcome, reports):
                failures.append((task.name, failure))

    _conclude(len(scenes), skipped, failures)
    if reports.closed_pipe:
        raise reports.closed_pipe


def _mask_patterns(arguments: Arguments) -> list[str]:
    """Return the names of the masks that are found for each scene."""
    names = []
    for mask in arguments.get("mask", ()):
        if isinstance(mask, Mask):
            mask = mask.path
        if is_pattern(mask):
            names.append(mask)
    return names


def _scenes(inputs: Sequence[str], input_list: str | None, mask_patterns: Sequence[str]) -> list[Listed]:
    if input_list and inputs:
        raise UsageError("with --input-list, give only OUT, and no other input")
    if input_list:
        return read_scene_list(input_list)
    if not inputs:
        raise UsageError("name at least one input image, before the output folder; see --help")
    return [Listed((word,)) for word in without_masks(inputs, mask_patterns)]


def _make_tasks(scenes: list[Listed], arguments: Arguments) -> tuple[list[Task], list[tuple[str, IsoclassError]]]:
    """Return a task for each scene, and the path and error of any for which none can be made. Show those errors."""
    tasks = []
    failures: list[tuple[str, IsoclassError]] = []
    for scene in scenes:
        try:
            tasks.append(make_task(scene, arguments))
        except FileError as error:  # A product that cannot be opened has no name, but must not stop the others.
            failures.append((scene.paths[0], error))
            console.error(str(error))
    return tasks, failures


def _paths_for_workers(tasks: list[Task]) -> set[str]:
    """Return the paths that every worker must be able to reach: the inputs, and the folders of the outputs."""
    output_folders = {os.path.dirname(path) for task in tasks for path in task.outputs}
    inputs = {path for task in tasks for path in task.inputs}
    return output_folders | inputs


def _outcomes(tasks: list[Task], resources: Resources) -> Iterator[Outcome]:
    """Classify the scenes, and give their outcomes in order.

    Whole scenes run side by side on a cluster, or on threads if all are small. Otherwise they run one at a time.
    """
    if resources.blocks.is_remote:
        from isoclass.runtime.dask_executor import OnWorker

        # Dask repeats a task whose worker died, even a finished one. Older outputs have been refused by now.
        on_workers = [task.with_arguments(scheduler=OnWorker(), threads=1, overwrite=True) for task in tasks]
        return resources.blocks.map(_attempt, on_workers)
    if len(tasks) > 1 and all(map(_is_small, tasks)):
        memory = max(resources.memory // resources.local.workers, LEAST_SCENE_MEMORY)
        alone = [task.with_arguments(threads=1, memory=memory) for task in tasks]
        return resources.local.map(_attempt, alone, FAR_AHEAD)
    return map(_attempt, tasks)


def _is_small(task: Task) -> bool:
    size = sum(os.path.getsize(path) for path in task.inputs if os.path.isfile(path))
    return size < SMALL_SCENE_BYTES and not may_be_product(task.name)


def _attempt(task: Task) -> Outcome:
    """Classify one scene. Any error is returned in the outcome, so that the other scenes go on."""
    if task.arguments["resume"] and os.path.exists(task.out):
        return Outcome(error=OutputExists(task.out))
    with journal.recording(live=False) as messages:
        try:
            report = isoclass.classify(**task.arguments, in_series=True)
            return Outcome(report.render(task.arguments["report_style"]), messages)
        except IsoclassError as error:
            return Outcome(messages=messages, error=type(error)(str(error)))  # without its cause, which may not pickle
        except Exception as error:
            return Outcome(messages=messages, error=unexpected(error))


def _tell(task: Task, outcome: Outcome, reports: Reports) -> IsoclassError | None:
    """Show a scene's messages, and its report or its error. Return the error."""
    for message in outcome.messages:
        journal.show(message._replace(text=_about(task, message.text)))
    error = outcome.error or _unseen(task) or reports.deliver(task.name, outcome.report)
    if error:
        console.error(_about(task, str(error)))
    return error


def _about(task: Task, text: str) -> str:
    """Put the name of the task's scene before a message, unless it begins with that."""
    if text.startswith(task.name):
        return text
    return f"{task.name}: {text}"


def _unseen(task: Task) -> FileError | None:
    """Return an error if a finished map is missing on this machine, as when a worker wrote it to its own disk."""
    folder, name = os.path.split(task.out)
    # A network file system may have cached that the name was absent. Listing the folder refreshes that.
    if os.path.exists(task.out) or name in os.listdir(folder or "."):
        return None
    return FileError(f"{task.out} went to a worker's own disk; write to a folder that all share")


def _conclude(scene_count: int, skipped: int, failures: Sequence[tuple[str, IsoclassError]]) -> None:
    """Sum the batch up, as an error if any scene failed."""
    done = scene_count - skipped - len(failures)
    summary = f"of {scene_count} scenes, {done} done, {skipped} skipped, {len(failures)} failed"
    if not failures:
        journal.show(journal.Message(summary))
        return
    names = [name for name, _ in failures[:MOST_NAMED]]
    if len(failures) > MOST_NAMED:
        names.append("...")
    # The exit status is that of the failures, if they all have the same.
    kinds = {type(error) for _, error in failures}
    kind = kinds.pop() if len(kinds) == 1 else FileError
    raise kind(f"{summary} ({', '.join(names)}); mend those, then use --skip-existing")
