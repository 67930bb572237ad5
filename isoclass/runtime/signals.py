"""Stop at once on a signal, leaving nothing half-written.

Python runs handlers only in the main thread and between calls, which may be long ones into GDAL.
So a thread of its own waits for the signal.
"""

import threading
from collections.abc import Callable
from contextlib import suppress

from isoclass.runtime import system

cleanups: list[Callable[[], object]] = []  # run in order, in the waiting thread
stopping = threading.Lock()  # whoever ends the process takes it


def watch() -> None:
    """From now on, run the cleanups and end the process when a signal comes."""
    system.on_stop(_stop)


def _stop(number: int) -> None:
    stopping.acquire()
    for cleanup in cleanups:
        with suppress(Exception):
            cleanup()
    system.end_process(128 + number)  # This is the status by which shells report a signal.
