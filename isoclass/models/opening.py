"""Open an image for a piece of work, with the threads and the GDAL settings that it needs."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from isoclass.bands.matching import StoredBands
from isoclass.errors import FileError
from isoclass.imagery.opening import OpenedSource, open_source
from isoclass.imagery.source import Source
from isoclass.io.arguments import image_request
from isoclass.io.raster.dataset import gdal_environment
from isoclass.io.raster.handles import closing_all_afterwards
from isoclass.io.request import ImageRequest
from isoclass.io.text import read_text
from isoclass.limits import DEFAULT_MEMORY
from isoclass.runtime import journal
from isoclass.runtime.parallel import Executor, Resources, Threads, available_cores

MAX_SCHEDULER_FILE_BYTES = 1 << 20


@contextmanager
def working(options: Mapping[str, Any]) -> Iterator[Resources]:
    """Provide the resources that `threads`, `memory` and `scheduler` ask for, and set GDAL up for them."""
    memory = options.get("memory", DEFAULT_MEMORY)
    scheduler = options.get("scheduler")
    with closing_all_afterwards(), ExitStack() as stack:
        threads = stack.enter_context(closing(Threads(options.get("threads") or available_cores())))
        blocks: Executor = threads
        if isinstance(scheduler, Executor):
            blocks = scheduler
        elif scheduler:
            blocks = stack.enter_context(closing(_connect(os.fspath(scheduler))))
        stack.enter_context(gdal_environment(memory))
        yield Resources(blocks, threads, memory)


def open_for_program(request: ImageRequest, options: Mapping[str, Any]) -> Source:
    """Open a source for a Python caller to keep, with the messages from opening it in its provenance.

    It holds no threads between uses, and only remembers how many it may use.
    """
    with journal.recording() as messages, working(options) as resources:
        source = open_source(request, resources)
    source.provenance = replace(source.provenance, messages=tuple(messages))
    return source


@contextmanager
def using(pixels: Any, stored: StoredBands | None = None) -> Iterator[Source]:
    """Provide a source, with threads, for whatever a Python caller gave as an image.

    With `stored`, the source has the bands of that saved model, in their order.
    """
    limits = {}
    if isinstance(pixels, OpenedSource):
        limits = {"threads": pixels.resources.local.workers, "memory": pixels.resources.memory}
    with working(limits) as resources, open_source(image_request(pixels, {}), resources, stored) as source:
        yield source


def _connect(scheduler: str) -> Executor:
    """Connect to a Dask scheduler, by its address or by the file that it wrote."""
    from isoclass.runtime.dask_executor import Cluster

    address = scheduler
    if ":" not in scheduler or os.path.exists(scheduler):
        try:
            address = json.loads(read_text(scheduler, MAX_SCHEDULER_FILE_BYTES))["address"]
        except (ValueError, KeyError, TypeError):
            raise FileError(
                f"{scheduler} is not a Dask scheduler file; give one, or an address like tcp://host:8786"
            ) from None
    return Cluster(scheduler, address, partial(gdal_environment, DEFAULT_MEMORY))
