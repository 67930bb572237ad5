"""The hidden folder beside its target in which an output is written, and from which it is renamed into place.

A run holds a lock on each of its folders. A later run can thus tell the leftovers of a killed run from the work of
a live one, and clear them.
"""

import hashlib
import os
import shutil
import stat
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from isoclass.errors import FileError
from isoclass.runtime import signals, system

STAGING_PREFIX = ".isoclass-"
DISCARDED_SUFFIX = "-"
LOCK_SUFFIX = ".lock"  # of the file that stands in for a folder which cannot be locked itself
SWEPT_NAMES = 8  # how many of an output's numbered folders are checked for leftovers
LONGEST_WAIT = 0.25  # seconds, for another run's turn to end
RETRY_DELAY = 0.002
LONGEST_SWEEP = 2.0  # seconds, for the system to close the files of a run that has ended

_staged_outputs: set["StagedOutput"] = set()
_lock = threading.RLock()  # held while renaming, so that a signal waits for the end of it
_sweepers: list[object] = []  # Their pipes must stay open until the process ends.


class StagedOutput:
    """An output under way, to be written at `path`.

    On publishing, whatever is in `folder` appears beside `target`, and the `stale` files go.
    """

    def __init__(self, target: str, overwrite: bool, stale: Sequence[str]) -> None:
        self.target = target
        self.overwrite = overwrite
        self.stale = stale
        self.name = os.path.basename(target)
        self.parent = os.path.realpath(os.path.dirname(target))
        with taking_turns_in(self.parent):
            self.folder = _new_folder(self.parent, self.name)
            self._folder_lock = ExitStack()
            self._folder_lock.enter_context(_locking(self.folder, self.folder + LOCK_SUFFIX))
            _staged_outputs.add(self)
        self.path = os.path.join(self.folder, self.name)

    def write(self, content: str | bytes) -> None:
        """Write the whole output at once."""
        if isinstance(content, str):
            content = content.encode(errors="surrogateescape")
        with writing(self.target), open(self.path, "wb") as file:
            file.write(content)

    def sync(self) -> None:
        """Flush the files to disk. Some file systems report only now that they are full."""
        for name in os.listdir(self.folder):
            with open(os.path.join(self.folder, name), "r+b") as file:
                os.fsync(file.fileno())

    def check_movable(self) -> None:
        """Refuse to go on unless all that `move_into_place` replaces or removes is free to go."""
        folder = os.path.dirname(self.target)
        targets = [os.path.join(folder, name) for name in os.listdir(self.folder)]
        check_replaceable([*targets, *self.stale])

    def move_into_place(self) -> None:
        """Rename the files into the target's folder, with the permissions of any file that they replace."""
        target = os.path.join(self.parent, self.name)
        sidecars = [name for name in os.listdir(self.folder) if name != self.name]
        if os.path.lexists(target):
            names = [self.name, *sidecars]  # No moment may show the old image with new sidecars.
        else:
            names = [*sidecars, self.name]
        with suppress(FileNotFoundError):
            permissions = stat.S_IMODE(os.stat(target).st_mode)
            for name in names:
                os.chmod(os.path.join(self.folder, name), permissions)
        for path in self.stale:
            with suppress(FileNotFoundError):
                os.unlink(path)
        for name in names:
            system.patiently(partial(os.replace, os.path.join(self.folder, name), os.path.join(self.parent, name)))

    def discard(self) -> None:
        """Remove the hidden folder, with whatever is still in it."""
        with _lock:
            if self not in _staged_outputs:
                return
            _staged_outputs.remove(self)
            # It is renamed first, so that a writer still at work cannot add a file behind the sweep.
            with suppress(OSError):
                os.rename(self.folder, self.folder + DISCARDED_SUFFIX)
                self.folder += DISCARDED_SUFFIX
            shutil.rmtree(self.folder, ignore_errors=True)
            self._folder_lock.close()


def check_replaceable(paths: Iterable[str]) -> None:
    """Refuse to go on if one of these files cannot be replaced, as on Windows while a program has it open."""
    for path in paths:
        cause = system.why_irreplaceable(path)
        if cause:
            raise FileError(f"{path} {cause}, or choose another name for the output")


@contextmanager
def writing(path: str) -> Iterator[None]:
    """Turn an OSError into the message that this output could not be written."""
    try:
        yield
    except OSError as error:
        raise FileError(f"{path} could not be written ({error.strerror}); check the free space and limits") from error


@contextmanager
def taking_turns_in(folder: str) -> Iterator[None]:
    """Lock a folder against other threads, signal handlers and other runs, while staging or renaming in it."""
    with _lock, _locking(folder, os.path.join(folder, STAGING_PREFIX + LOCK_SUFFIX)):
        yield


@contextmanager
def _locking(folder: str, stand_in: str) -> Iterator[None]:
    """Lock a folder against other runs.

    The work goes ahead regardless if the file system has no locks, or if another process keeps its lock for longer
    than LONGEST_WAIT. A script may hold it around the whole run, as `flock maps/ isoclass` does.
    """
    descriptor = None
    deadline = time.monotonic() + LONGEST_WAIT
    while descriptor is None:
        try:
            descriptor = system.lock_folder(folder, stand_in)
        except BlockingIOError:
            if time.monotonic() > deadline:
                break
            time.sleep(RETRY_DELAY)
        except OSError:
            break
    try:
        yield
    finally:
        if descriptor is not None:
            os.close(descriptor)


def _new_folder(parent: str, name: str) -> str:
    """Clear what killed runs left of the output with this name, and make a folder for it.

    The folders are numbered, which spares it listing a parent that may hold thousands of maps.
    """
    digest = hashlib.sha256(os.fsencode(name)).hexdigest()[:12]
    stem = os.path.join(parent, f"{STAGING_PREFIX}{digest}-")
    for number in range(SWEPT_NAMES):
        _remove_if_abandoned(f"{stem}{number}")
        _remove_if_abandoned(f"{stem}{number}{DISCARDED_SUFFIX}")
    number = 0
    while True:
        folder = f"{stem}{number}"
        try:
            os.mkdir(folder, system.DRAFT_FOLDER_MODE)
            return folder
        except FileExistsError:
            number += 1


def _remove_if_abandoned(folder: str) -> None:
    """Remove a staging folder if it can be locked, which shows that the run that made it has ended."""
    if not os.path.isdir(folder):
        return
    with suppress(OSError):
        descriptor = system.lock_folder(folder, folder + LOCK_SUFFIX)
        shutil.rmtree(folder, ignore_errors=True)  # It follows no link.
        os.close(descriptor)


def _abandon_all() -> None:
    """Remove every staged output of a process that is about to die, and let no other begin or be published."""
    _lock.acquire()
    abandoned = list(_staged_outputs)
    for staged in abandoned:
        staged.discard()
    left = [staged.folder for staged in abandoned if os.path.exists(staged.folder)]
    if left:
        _start_sweeper(left)


def _start_sweeper(folders: Sequence[str]) -> None:
    """Leave folders for another process to remove. Windows removes no file that GDAL has open for this one."""
    from subprocess import DEVNULL, PIPE, Popen

    command = [sys.executable, "-P", "-m", __name__, *folders]
    _sweepers.append(Popen(command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL))


def _sweep(folders: Sequence[str]) -> None:
    """Remove staging folders once the run that started this process has ended, which closes standard input."""
    sys.stdin.read()
    deadline = time.monotonic() + LONGEST_SWEEP
    while any(map(os.path.exists, folders)) and time.monotonic() < deadline:
        for folder in folders:
            _remove_if_abandoned(folder)
        time.sleep(RETRY_DELAY)


signals.cleanups.insert(0, _abandon_all)

if __name__ == "__main__":
    _sweep(sys.argv[1:])
