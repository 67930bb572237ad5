"""Stop at once on a signal, leaving nothing half-written.

Python runs handlers only in the main thread and between calls, which may be long ones into GDAL.
So a thread of its own waits for the signal.
"""

import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress

SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

cleanups: list[Callable[[], object]] = []  # run in order, in the waiting thread
stopping = threading.Lock()  # whoever ends the process takes it


def watch() -> None:
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: None)
    threading.Thread(target=_wait, args=(reader,), daemon=True).start()


def _wait(reader: int) -> None:
    while (number := os.read(reader, 1)[0]) not in SIGNALS:
        pass
    stopping.acquire()
    for cleanup in cleanups:
        with suppress(Exception):
            cleanup()
    os._exit(128 + number)
