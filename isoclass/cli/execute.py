"""Run a tool with the shared options, and deliver its report."""

import ctypes
import logging
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import click

from isoclass.cli.console import CONSOLE
from isoclass.cli.requests import Options
from isoclass.errors import FileError, UsageError
from isoclass.io.publish import is_device
from isoclass.runtime.parallel import DEFAULT_MEMORY, Executor, Resources, Threads, available_cores
from isoclass.tools.run import Settings, Tool, perform

TERMINAL, PRINTER, NOWHERE = "TERM", "LP", "--"
PRINTER_SECONDS = 60
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def execute(tool: Tool, options: Options) -> None:
    with resources_for(options) as resources:
        outcome = perform(tool, settings_for(options), resources)
    if outcome.error:
        raise outcome.error
    deliver(outcome.report or "", options["print"])


@contextmanager
def resources_for(options: Options) -> Iterator[Resources]:
    CONSOLE.is_quiet = options["quiet"]
    if not options["traceback"]:
        # Libraries' warnings and logs are for programmers.
        warnings.simplefilter("ignore")
        logging.getLogger().addHandler(logging.NullHandler())
    _reuse_freed_blocks()
    with ExitStack() as stack:
        threads = stack.enter_context(closing(Threads(options.get("threads") or available_cores())))
        blocks: Executor = threads
        if options.get("scheduler"):
            from isoclass.runtime.dask_executor import Cluster

            logging.getLogger("distributed").handlers.clear()
            logging.getLogger("distributed").addHandler(logging.NullHandler())
            blocks = stack.enter_context(closing(Cluster(options["scheduler"])))
        yield Resources(blocks, threads, options.get("memory", DEFAULT_MEMORY))


def _reuse_freed_blocks() -> None:
    """By default glibc hands each freed block back, and the kernel has to clear it again for the next."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 16 << 20)
        mallopt(M_TRIM_THRESHOLD, 48 << 20)


def settings_for(options: Options) -> Settings:
    if options["json"] and options["csv"]:
        raise UsageError("give --json or --csv, and not both")
    style = "json" if options["json"] else "csv" if options["csv"] else "text"
    command = click.get_current_context().command.name or ""
    resuming = options.get("skip_existing", False)
    return Settings(command, options["overwrite"], style, report_file(options["print"]), resuming)


def report_file(destination: str) -> str | None:
    return None if destination.upper() in (TERMINAL, PRINTER, NOWHERE) or is_device(destination) else destination


def deliver(report: str, destination: str) -> None:
    """A report file is published with the other outputs; this sends the report anywhere else."""
    if destination == NOWHERE or report_file(destination):
        return
    try:
        if destination.upper() == PRINTER:
            _spool(report)
        elif destination.upper() == TERMINAL or destination in ("/dev/stdout", "/dev/stderr"):
            print(report, end="", file=sys.stderr if destination == "/dev/stderr" else sys.stdout, flush=True)
        else:
            with open(destination, "a", encoding="utf-8", errors="surrogateescape") as device:
                device.write(report)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _undelivered("lp" if destination.upper() == PRINTER else destination, error.strerror) from error


def _spool(report: str) -> None:
    try:
        done = subprocess.run(
            ["lp"], input=report.encode(errors="replace"), capture_output=True, timeout=PRINTER_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise _undelivered("lp", f"no answer in {PRINTER_SECONDS} s") from None
    if done.returncode:
        raise _undelivered("lp", done.stderr.decode(errors="replace").strip() or f"status {done.returncode}")


def _undelivered(place: str, cause: str | None) -> FileError:
    return FileError(
        f"the report could not go to {place} ({cause}), but all other outputs are complete; try PRINT=FILE"
    )
