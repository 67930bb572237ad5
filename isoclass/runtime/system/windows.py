"""The operating system's services on Windows. The module `posix` says what each of them means."""

import ctypes
import errno
import io
import msvcrt
import os
import re
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from ctypes import wintypes
from pathlib import Path
from typing import IO, Any, NoReturn, TextIO, TypeVar

assert sys.platform == "win32"  # On other systems, mypy stops here.

_Result = TypeVar("_Result")

HAS_SPOOLER = False
SHELL_QUOTE = '"'
SHELL_ESCAPE = ""  # A backslash parts folders.
# For 0o700, Python would shut other users out, and a draft would take that with it when it is renamed into place.
DRAFT_FOLDER_MODE = 0o777

_CTRL_C_EVENT = 0
_CTRL_LOGOFF_EVENT = 5
_ENABLE_VIRTUAL_TERMINAL_PROCESSING = 0x4
_DELETE = 0x10000
_SHARED_WITH_NONE = 0
_OPEN_EXISTING = 3
_OPEN_ALWAYS = 4
_FILE_ATTRIBUTE_HIDDEN = 0x2
_FILE_FLAG_OPEN_REPARSE_POINT = 0x200000
_FILE_FLAG_DELETE_ON_CLOSE = 0x4000000
_FILE_BASIC_INFO = 0
_ERROR_SHARING_VIOLATION = 32
_LARGEST_USUAL_CLUSTER = 1 << 17  # bytes, on exFAT
_C_STREAM_LIMIT = 512  # Some of GDAL's drivers open files through the C library.
_PATIENCE = 1.0  # seconds, for a virus scanner or an indexer to let go of a file
_RETRY_DELAY = 0.02

_FORBIDDEN_CHARACTER = re.compile(r'[<>:"/\\|?*\x00-\x1f]')
_DEVICE_NAME = re.compile(r"(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[1-9¹²³]) *(\..*)?", re.IGNORECASE)
_NEEDS_NO_QUOTES = re.compile(r"[\w.:/\\=+-]+")

_ConsoleHandler = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.DWORD)
_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel32.CreateFileW.restype = wintypes.HANDLE
_kernel32.GetCurrentProcess.restype = wintypes.HANDLE
_console_handlers: list[object] = []  # They must outlive their use by the system.
_seeking = threading.Lock()


def on_stop(stop: Callable[[int], object]) -> None:
    """Have `stop` called on Ctrl+C, on Ctrl+Break, and when the console closes. Windows starts a thread for that."""

    def handle(event: int) -> bool:
        if event == _CTRL_C_EVENT:
            stop(signal.SIGINT)
        elif event != _CTRL_LOGOFF_EVENT:  # A service hears of every user who logs off.
            stop(signal.SIGBREAK)
        return True

    handler = _ConsoleHandler(handle)
    _console_handlers.append(handler)
    _kernel32.SetConsoleCtrlHandler(handler, True)


def end_process(status: int) -> NoReturn:
    """End the process. os._exit would unload the libraries, which may wait for ever on the threads that it ended."""
    _kernel32.TerminateProcess(wintypes.HANDLE(_kernel32.GetCurrentProcess()), status)
    os._exit(status)


class _Redirected(io.FileIO):
    """A standard stream that goes to a file or a pipe."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno == errno.EINVAL:  # This is how the C library reports a pipe that has been closed.
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
            raise


def open_stream(descriptor: int, errors: str, line_buffering: bool = False) -> TextIO:
    """Open a standard stream. A console gets Unicode whatever its code page, and all else the bytes of POSIX."""
    handle = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))
    console_mode = wintypes.DWORD()
    if _kernel32.GetConsoleMode(handle, ctypes.byref(console_mode)):
        _kernel32.SetConsoleMode(handle, console_mode.value | _ENABLE_VIRTUAL_TERMINAL_PROCESSING)  # for colours
        return open(descriptor, "w", encoding="utf-8", errors=errors, closefd=False)
    stream = io.BufferedWriter(_Redirected(descriptor, "w", closefd=False))
    return io.TextIOWrapper(stream, "utf-8", errors, newline="\n", line_buffering=line_buffering)


def pipe_encoding() -> str:
    """Return the console's code page, in which commands such as dir write to a pipe."""
    return f"cp{_kernel32.GetConsoleOutputCP() or _kernel32.GetOEMCP()}"


def quoted(word: str) -> str:
    """Return a word as both cmd and PowerShell take it."""
    if _NEEDS_NO_QUOTES.fullmatch(word):
        return word
    return '"' + word.replace('"', '\\"') + '"'


def as_file_name(text: str) -> str:
    """Return the text with _ for each character that Windows forbids in a name."""
    return _FORBIDDEN_CHARACTER.sub("_", text)


def name_fault(name: str) -> str | None:
    """Return why Windows would refuse a name, or would take it for another or for a device."""
    forbidden = _FORBIDDEN_CHARACTER.search(name)
    if forbidden:
        return f"Windows allows no {forbidden[0]} in a name"
    if name.endswith((".", " ")):
        return "Windows allows no name to end with a dot or a space"
    device = _DEVICE_NAME.fullmatch(name)
    if device:
        return f"Windows keeps the name {device[1].upper()} for a device"
    return None


def without_file_scheme(address: str) -> str:
    """Return the path in a file:// address, which has a slash before its drive."""
    return re.sub(r"^file://(/(?=[A-Za-z]:))?", "", address)


def lock_folder(folder: str, stand_in: str) -> int:
    """Hold the stand-in open, to the exclusion of all others. Windows removes it on closing, even after a kill."""
    try:
        return _open_alone(stand_in, _OPEN_ALWAYS, _FILE_ATTRIBUTE_HIDDEN | _FILE_FLAG_DELETE_ON_CLOSE)
    except PermissionError as error:  # Another has it, or has just closed it.
        raise BlockingIOError(errno.EAGAIN, error.strerror) from error


def why_irreplaceable(path: str) -> str | None:
    """Return the cause if a file is read-only, or if it stays open in some program for longer than a moment."""
    if os.path.isfile(path) and not os.access(path, os.W_OK):
        return "is read-only; allow writing to it"
    try:
        os.close(patiently(lambda: _open_alone(path, _OPEN_EXISTING, _FILE_FLAG_OPEN_REPARSE_POINT)))
    except PermissionError as error:
        if error.winerror == _ERROR_SHARING_VIOLATION:
            return "is open in another program; close it there"
        return "may not be replaced; check its permissions"
    except OSError:  # There is no such file.
        pass
    return None


def patiently(action: Callable[[], _Result]) -> _Result:
    """Repeat an action on a file for a while, as long as it is denied."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            return action()
        except PermissionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(_RETRY_DELAY)


def _open_alone(path: str, disposition: int, flags: int) -> int:
    """Return a descriptor with the right to delete a file, or raise PermissionError if the file is open elsewhere."""
    handle = _kernel32.CreateFileW(path, _DELETE, _SHARED_WITH_NONE, None, disposition, flags, None)
    if handle == wintypes.HANDLE(-1).value:
        raise ctypes.WinError(ctypes.get_last_error())
    return msvcrt.open_osfhandle(handle, os.O_RDONLY | os.O_NOINHERIT)


def change_time(path: str, status: os.stat_result) -> int:
    """Ask Windows for the time, since Python gives that of the file's creation in its place."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:  # Reading the file will say why.
        return status.st_mtime_ns
    basic_info = (ctypes.c_int64 * 5)()  # the times of creation, access, writing and change, and the attributes
    handle = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))
    _kernel32.GetFileInformationByHandleEx(handle, _FILE_BASIC_INFO, basic_info, ctypes.sizeof(basic_info))
    os.close(descriptor)
    _created, _accessed, _written, changed, _attributes = basic_info
    return changed


def read_at(file: IO[bytes], target: memoryview, position: int) -> int:
    """Seek and read, one thread at a time."""
    with _seeking:
        file.seek(position)
        return file.readinto(target)  # type: ignore[attr-defined]


def write_at(file: IO[bytes], content: memoryview, position: int) -> int:
    """Seek and write, one thread at a time."""
    with _seeking:
        file.seek(position)
        return file.write(content)


def disk_block_bytes(file: IO[bytes]) -> int:
    """Return a size that covers the clusters of ordinary disks."""
    return _LARGEST_USUAL_CLUSTER


def open_file_limit() -> int:
    """Return the C library's limit. Windows itself has none that matters."""
    return _C_STREAM_LIMIT


def temporary_folder() -> str:
    """Return the folder that TMPDIR names, or else that of TEMP."""
    return os.environ.get("TMPDIR") or tempfile.gettempdir()


def cache_root() -> str:
    """Return the user's folder for data that stay on this machine."""
    return os.environ.get("LOCALAPPDATA") or os.path.expanduser(r"~\AppData\Local")


def spare_cache_folder(program: str) -> str:
    """Return the usual folder, since that for temporary files may be shared."""
    return os.path.join(cache_root(), program)


def may_be_private(folder: str | os.PathLike[str]) -> bool:
    """Return whether a folder is in the user's profile, which Windows closes to other users."""
    homes = [Path(home) for home in (os.path.expanduser("~"), cache_root())]
    return any(home.is_absolute() and Path(os.path.abspath(folder)).is_relative_to(home) for home in homes)


def is_private(status: os.stat_result) -> bool:
    """Return True, since a file's status tells nothing of who may write to it. Its place does."""
    return True


def c_function(name: str) -> Any:
    """Return a function of Microsoft's C library, or None."""
    return getattr(ctypes.cdll.ucrtbase, name, None)


def linked_library(module_file: str, name: str) -> ctypes.CDLL:
    """Return the DLL that a module names among its imports. Windows gives the copy that it has already loaded.

    Its full name differs from one build to the next, and another package may have loaded a build of its own.
    """
    names = re.findall(rf"(?:lib)?{name}[\w.-]*\.dll".encode(), Path(module_file).read_bytes(), re.IGNORECASE)
    if not names:
        raise OSError(f"{module_file} is not linked with {name}")
    # A wheel's copy has a digest added to its name, and the first name stays behind unused.
    return ctypes.CDLL(max(names, key=len).decode())
