"""The operating system's services on Linux, macOS and their kin."""

import ctypes
import fcntl
import os
import signal
import stat
import sys
import threading
from collections.abc import Callable
from typing import IO, Any, NoReturn, TextIO, TypeVar

assert sys.platform != "win32"  # On other systems, mypy stops here.

_Result = TypeVar("_Result")

HAS_SPOOLER = True  # whether lp prints
SHELL_QUOTE = "'"  # the character that encloses a word in the system's shells
SHELL_ESCAPE = "\\"  # the character that takes away the meaning of the next, in a list of files
DRAFT_FOLDER_MODE = stat.S_IRWXU
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def on_stop(stop: Callable[[int], object]) -> None:
    """Have `stop` called in another thread, with the signal's number, when the process is told to end."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # A signal that is ignored, as under nohup, stays so.
            signal.signal(number, _do_nothing)
    threading.Thread(target=_wait_for_signal, args=(reader, stop), daemon=True).start()


def _do_nothing(number: int, frame: object) -> None:
    """Ignore the signal here. Python writes its number to the pipe only if it has a handler, such as this."""


def _wait_for_signal(reader: int, stop: Callable[[int], object]) -> None:
    while True:
        (number,) = os.read(reader, 1)
        if number in _STOP_SIGNALS:
            stop(number)


def end_process(status: int) -> NoReturn:
    """End the process at once, without unloading its libraries."""
    os._exit(status)


def open_stream(descriptor: int, errors: str, line_buffering: bool = False) -> TextIO:
    """Open a standard stream for UTF-8 text. A write raises BrokenPipeError if the reader has left."""
    buffering = 1 if line_buffering else -1
    return open(descriptor, "w", buffering, encoding="utf-8", errors=errors, closefd=False)


def pipe_encoding() -> str:
    """Return the encoding of text that comes down a pipe and is not Unicode."""
    return "cp1252"


def quoted(word: str) -> str:
    """Return a word as it must be typed in the system's shells."""
    import shlex

    return shlex.quote(word)


def as_file_name(text: str) -> str:
    """Return the text with _ for each character that no file's name may have."""
    return text


def name_fault(name: str) -> str | None:
    """Return why no file can have this name, or None if one can."""
    return None


def without_file_scheme(address: str) -> str:
    """Return the path in a file:// address. Any other text stays as it is."""
    return address.removeprefix("file://")


def lock_folder(folder: str, stand_in: str) -> int:
    """Lock a folder until the descriptor that is returned is closed, or the process dies.

    Raise BlockingIOError if another has the lock, and any other OSError if there can be none. A system that cannot
    lock folders keeps a file at `stand_in` for as long as the lock is held.
    """
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def why_irreplaceable(path: str) -> str | None:
    """Return what keeps a file from being renamed, replaced or removed just now, and the remedy, or else None."""
    return None


def patiently(action: Callable[[], _Result]) -> _Result:
    """Return the result of an action on a file, repeating it for a moment while another program's use forbids it."""
    return action()


def change_time(path: str, status: os.stat_result) -> int:
    """Return when a file with this status last changed in any way, even if its date was then set back."""
    return status.st_ctime_ns


def read_at(file: IO[bytes], target: memoryview, position: int) -> int:
    """Read from a position in an unbuffered file that threads share, and return the number of bytes read."""
    return os.preadv(file.fileno(), [target], position)


def write_at(file: IO[bytes], content: memoryview, position: int) -> int:
    """Write at a position in an unbuffered file that threads share, and return the number of bytes written."""
    return os.pwrite(file.fileno(), content, position)


def disk_block_bytes(file: IO[bytes]) -> int:
    """Return at least the number of bytes by which a file's room on its disk grows at a time."""
    return os.fstat(file.fileno()).st_blksize


def open_file_limit() -> int:
    """Return how many files may be open at once, or a negative number if there is no limit."""
    return os.sysconf("SC_OPEN_MAX")


def temporary_folder() -> str:
    """Return the folder for temporary files."""
    return os.environ.get("TMPDIR") or "/tmp"


def cache_root() -> str:
    """Return the folder in which programs keep their caches for this user."""
    return os.path.expanduser("~/.cache")


def spare_cache_folder(program: str) -> str:
    """Return the folder for a program's cache where the one that was asked for will not do."""
    return os.path.join(temporary_folder(), f"{program}-{os.geteuid()}")


def may_be_private(folder: str | os.PathLike[str]) -> bool:
    """Return whether `is_private` can vouch for the files in a folder."""
    return True


def is_private(status: os.stat_result) -> bool:
    """Return whether only this user can write to a file or a folder, in a place that `may_be_private`."""
    others_may_write = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return status.st_uid == os.geteuid() and not others_may_write


def c_function(name: str) -> Any:
    """Return a function of the process's C library, or None if it has none of this name."""
    return getattr(ctypes.CDLL(None), name, None)


def linked_library(module_file: str, name: str) -> ctypes.CDLL:
    """Return the functions of the library of this name that an imported extension module is linked with."""
    return ctypes.CDLL(module_file)  # The search for a function goes on through a module's libraries.
