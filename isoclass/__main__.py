"""The process around the command line: a quick start, clean streams, signals and a quick end."""

import gc
import os
import sys
from contextlib import suppress
from typing import NoReturn

from isoclass.runtime import system
from isoclass.runtime.allocator import reuse_freed_blocks

UNUSED_LIBRARIES = ("geopandas", "pandas", "pyarrow", "pyproj")


def main() -> NoReturn:
    """Run the command line, and end the process with its status."""
    # Work is spread over blocks; BLAS threads would only idle, or break a CPU quota.
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    reuse_freed_blocks()
    _prepare_streams()
    # pyogrio would import these wherever they are installed, which takes longer than a small job.
    sys.modules.update(dict.fromkeys(UNUSED_LIBRARIES))  # type: ignore[arg-type]

    from isoclass.runtime import signals

    signals.watch()

    from isoclass.cli.main import run_command_line

    status = run_command_line(sys.argv[1:])
    with suppress(OSError):
        sys.stderr.flush()
    # Every output is closed by now, and unloading the libraries would take longer than a small job.
    system.end_process(status)


def _prepare_streams() -> None:
    while (spare := os.open(os.devnull, os.O_RDONLY)) <= 2:
        pass  # a closed standard stream stays unwritable, and no output file can take its number
    os.close(spare)
    sys.stdout = system.open_stream(1, "surrogateescape")
    sys.stderr = system.open_stream(os.dup(2), "backslashreplace", line_buffering=True)
    if "--traceback" not in sys.argv:
        # libtiff and PROJ print their own complaints, which would repeat ours or wake cron for nothing.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


if __name__ == "__main__":
    main()
