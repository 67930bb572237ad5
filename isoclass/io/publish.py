"""The one path by which outputs reach their names: check, stage beside the target, then rename."""

import os
import re
from collections.abc import Iterable, Sequence

from isoclass.errors import FileError, OutputExists, UsageError
from isoclass.io import remote
from isoclass.io.staging import StagedOutput, check_replaceable, taking_turns_in, writing
from isoclass.runtime import system
from isoclass.runtime.stamps import check_unchanged, stamp

_STREAM = r"/dev/std(in|out|err)|/(dev|proc/\w+)/fd/\d+"


class Outputs:
    """The outputs of one run. Claim them all before any work; what is not published is discarded."""

    def __init__(self, inputs: Iterable[str], overwrite: bool) -> None:
        self._watched = list(inputs)
        self._inputs_by_identity = {identity(path): path for path in self._watched}
        self._stamps = {path: stamp(path) for path in self._inputs_by_identity.values()}
        self._overwrite = overwrite
        self._claimed: set[str] = set()
        self._staged_outputs: list[StagedOutput] = []

    def watch(self, inputs: Iterable[str]) -> None:
        """Add inputs that were opened later. Refuse any that is a claimed output, and check those on servers too."""
        for path in inputs:
            self._watched.append(path)
            self._inputs_by_identity[identity(path)] = path
        for staged in self._staged_outputs:
            self._refuse_if_input(staged.target)

    def claim(
        self, path: str, companions: Sequence[str] = (), stale: Sequence[str] = (), replace: bool = False
    ) -> StagedOutput:
        """Check an output's name as `check` does, and return the place in which to write it."""
        self.check(path, companions, stale, replace)
        outdated = [*companions, *stale]  # An old companion may have no successor, as a .prj where there is no CRS.
        check_replaceable([path, *outdated])
        try:
            staged = StagedOutput(path, self._overwrite or replace, outdated)
        except OSError as error:
            raise _unwritable(path, error.strerror) from error
        self._staged_outputs.append(staged)
        return staged

    def check(
        self, path: str, companions: Sequence[str] = (), stale: Sequence[str] = (), replace: bool = False
    ) -> None:
        """Reserve an output's name, or refuse it if it cannot be written or if that would destroy something.

        `companions` are written along with `path`, and `stale` files describe an older output of that name. With
        `replace`, this one output may be overwritten.
        """
        if remote.is_remote(path):
            raise FileError(f"{path} is not on a disk; write to a file, and then copy that")
        for file in (path, *companions, *stale):
            self._refuse_if_input(file)
            self._reserve(file)
        if os.path.isdir(path) or not os.path.basename(path):
            raise FileError(f"{path or 'the empty name'} is a folder; name a file")
        if is_device(path):
            raise FileError(f"{path} is not a regular file; name one")
        fault = system.name_fault(os.path.basename(path))
        if fault:
            raise FileError(f"{path} cannot be an output, since {fault}; choose another name")

        exists = os.path.lexists(path)
        if exists and not (self._overwrite or replace):
            raise _exists(path)
        for companion in companions:
            if not exists and os.path.lexists(companion):  # It belongs to something else.
                raise FileError(f"{companion} exists and would be replaced along with {path}; choose another name")

        folder = os.path.dirname(path) or "."
        if not os.path.isdir(folder):
            raise FileError(f"{path}: the folder {folder} does not exist; create it")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise _unwritable(path, "it is read-only")

    def publish(self, *outputs: StagedOutput | None) -> None:
        """Rename finished outputs into place, if every input is as it was. Give the main one last."""
        ready = [staged for staged in outputs if staged]
        for staged in ready:
            with writing(staged.target):
                staged.sync()
        self.check_files_unchanged()
        remote.check_unchanged(self._watched)
        # The inputs have been read by now, so a later call need not check them again.
        self._stamps = {}
        self._watched = []
        if ready:
            _rename_all(ready)

    def check_files_unchanged(self) -> None:
        """Refuse to go on if a local input has changed since the run began."""
        check_unchanged(self._stamps)

    def discard(self) -> None:
        """Remove whatever has not been published."""
        for staged in self._staged_outputs:
            staged.discard()

    def _refuse_if_input(self, path: str) -> None:
        input_path = self._inputs_by_identity.get(identity(path))
        if not input_path:
            return
        other_name = ""
        if input_path not in (path, os.path.abspath(path)):
            other_name = f" ({input_path})"
        raise FileError(f"{path} is an input{other_name}, and is never replaced; choose another output name")

    def _reserve(self, path: str) -> None:
        """Record that an output will take this path, or refuse it if another output of the run already does."""
        folder, name = os.path.split(path)
        real_path = os.path.normcase(os.path.join(os.path.realpath(folder), name))
        if real_path in self._claimed:
            raise UsageError(f"{path} is named for two outputs; give each its own name")
        self._claimed.add(real_path)


def is_device(path: str) -> bool:
    """Return whether a path is a device, a pipe or the like, which is not ours to replace."""
    if re.fullmatch(_STREAM, os.path.abspath(path)):  # /dev/stdout may lead to a regular file.
        return True
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def identity(path: str) -> object:
    """Return a value that is equal for two names of one file, through any link."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return os.path.normcase(os.path.abspath(path))
    if not status.st_ino:  # Some network drives do not number their files.
        return os.path.normcase(os.path.realpath(path))
    return status.st_dev, status.st_ino


def _rename_all(ready: Sequence[StagedOutput]) -> None:
    """Move staged outputs to their targets, unless a target that may not be replaced has appeared meanwhile."""
    main = ready[-1]
    with writing(main.target), taking_turns_in(main.parent):
        for staged in ready:
            if not staged.overwrite and os.path.lexists(staged.target):  # Another run got there first.
                raise _exists(staged.target)
            staged.check_movable()
        for staged in ready:
            with writing(staged.target):
                staged.move_into_place()


def _exists(path: str) -> FileError:
    return OutputExists(f"{path} exists; choose another name, or replace it with `overwrite`")


def _unwritable(path: str, cause: str | None) -> FileError:
    return FileError(f"{path}: its folder cannot be written to ({cause}); choose another")
