"""Tell whether a file is still, or elsewhere, the very same."""

import os
from collections.abc import Mapping

from isoclass.errors import FileError


def stamp(path: str) -> object:
    """Differs after any change to a file. None for what is no regular file."""
    if not os.path.isfile(path):
        return None
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def check_unchanged(stamps: Mapping[str, object]) -> None:
    for path, before in sorted(stamps.items()):
        if before is not None and stamp(path) != before:
            raise FileError(f"{path} changed while it was being read; run again once it is complete")
