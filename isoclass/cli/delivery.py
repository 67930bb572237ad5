"""Send a report to a stream, a device or the printer."""

import subprocess
import sys

from isoclass.errors import FileError
from isoclass.io.publish import is_device

TERMINAL, PRINTER, NOWHERE = "TERM", "LP", "--"
PRINTER_SECONDS = 60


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
