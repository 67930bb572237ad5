"""Tell whether a file is still, or elsewhere, the very same."""

import os
from collections.abc import Mapping

from isoclass.errors import FileError
from isoclass.runtime import system


def stamp(path: str) -> object:
    """Return a value that differs after any change to the file, or None if the path is not a regular file."""
    if not os.path.isfile(path):
        return None
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns, system.change_time(path, status)


def check_unchanged(stamps: Mapping[str, object]) -> None:
    """Refuse to go on if a file has changed since its stamp was taken."""
    for path, before in sorted(stamps.items()):
        if before is not None and stamp(path) != before:
            raise FileError(f"{path} changed while it was being read; run again once it is complete")
