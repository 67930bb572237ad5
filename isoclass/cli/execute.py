"""Run a tool with the shared options."""

import ctypes
import json
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import click

from isoclass.cli.console import CONSOLE
from isoclass.cli.delivery import deliver, report_file
from isoclass.cli.options import Reporting, Running
from isoclass.errors import FileError
from isoclass.io.raster.dataset import gdal_environment
from isoclass.io.text import read_text
from isoclass.limits import DEFAULT_MEMORY
from isoclass.runtime.parallel import Executor, Resources, Threads, available_cores
from isoclass.tools.run import Settings, Tool, perform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def execute(tool: Tool, options: Running | Reporting, scheduler: str | None = None) -> None:
    running = options if isinstance(options, Running) else Running(reporting=options)
    with resources_for(running, scheduler) as resources:
        outcome = perform(tool, settings_for(running.reporting), resources)
    if outcome.error:
        raise outcome.error
    deliver(outcome.report or "", running.reporting.print)


@contextmanager
def resources_for(running: Running, scheduler: str | None) -> Iterator[Resources]:
    CONSOLE.is_quiet = running.reporting.quiet
    if not running.reporting.traceback:
        # Libraries' warnings and logs are for programmers.
        warnings.simplefilter("ignore")
        logging.getLogger().addHandler(logging.NullHandler())
    _reuse_freed_blocks()
    with ExitStack() as stack:
        threads = stack.enter_context(closing(Threads(running.threads or available_cores())))
        blocks = stack.enter_context(closing(_cluster(scheduler))) if scheduler else threads
        yield Resources(blocks, threads, running.memory)


def _cluster(scheduler: str) -> Executor:
    from isoclass.runtime.dask_executor import Cluster

    logging.getLogger("distributed").handlers.clear()
    logging.getLogger("distributed").addHandler(logging.NullHandler())
    try:
        is_address = ":" in scheduler and not os.path.exists(scheduler)
        address = scheduler if is_address else json.loads(read_text(scheduler, 1 << 20))["address"]
    except (ValueError, KeyError, TypeError):
        raise FileError(
            f"{scheduler} is not a Dask scheduler file; give one, or an address like tcp://host:8786"
        ) from None
    return Cluster(scheduler, address, partial(gdal_environment, DEFAULT_MEMORY))


def _reuse_freed_blocks() -> None:
    """By default glibc hands each freed block back, and the kernel has to clear it again for the next."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 64 << 20)


def settings_for(reporting: Reporting) -> Settings:
    command = click.get_current_context().command.name or ""
    return Settings(command, reporting.overwrite, reporting.style, report_file(reporting.print))
