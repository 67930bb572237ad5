"""Send a report to a stream, a device or the printer."""

import sys

from isoclass.errors import FileError, UsageError
from isoclass.runtime import system

TERMINAL = "TERM"
PRINTER = "LP"
NOWHERE = "--"
PRINTER_SECONDS = 60


def check_destination(destination: str) -> None:
    """Refuse the printer, before any work, on a system that has no lp."""
    if destination.upper() == PRINTER and not system.HAS_SPOOLER:
        raise UsageError("this system has no lp; write the report with PRINT=FILE, and print that")


def report_file(destination: str) -> str | None:
    """Return the destination of a report if it is an ordinary file, and otherwise None."""
    if destination.upper() in (TERMINAL, PRINTER, NOWHERE):
        return None
    from isoclass.io.publish import is_device

    if is_device(destination):
        return None
    return destination


def deliver(report: str, destination: str) -> None:
    """Send a report anywhere but to an ordinary file, which is published with the other outputs."""
    if destination == NOWHERE or report_file(destination):
        return
    if destination.upper() == PRINTER:
        _spool(report)
        return
    try:
        _write(report, destination)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _undelivered(destination, error.strerror) from error


def _write(report: str, destination: str) -> None:
    if destination.upper() == TERMINAL or destination == "/dev/stdout":
        print(report, end="", flush=True)
    elif destination == "/dev/stderr":
        print(report, end="", file=sys.stderr, flush=True)
    else:
        with open(destination, "a", encoding="utf-8", errors="surrogateescape") as device:
            device.write(report)


def _spool(report: str) -> None:
    """Send the report to the printer, through lp."""
    import subprocess

    content = report.encode(errors="replace")
    try:
        done = subprocess.run(["lp"], input=content, capture_output=True, timeout=PRINTER_SECONDS)
    except subprocess.TimeoutExpired:
        raise _undelivered("lp", f"no answer in {PRINTER_SECONDS} s") from None
    except OSError as error:
        raise _undelivered("lp", error.strerror) from error
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise _undelivered("lp", cause or f"status {done.returncode}")


def _undelivered(place: str, cause: str | None) -> FileError:
    return FileError(
        f"the report could not go to {place} ({cause}), but all other outputs are complete; try PRINT=FILE"
    )
