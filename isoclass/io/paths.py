"""Paths as users type them: with either kind of slash, and with wildcards."""

import os
import re

SEPARATORS = os.sep + (os.altsep or "")
_WINDOW_ENDING = r"\([-\d,]*(:[-\w,]*)?\)$"


def with_slashes(path: str) -> str:
    """Return a path with / between its folders, as addresses and the members of archives have it."""
    return path.replace(os.sep, "/")


def last_name(path: str) -> str:
    """Return the name of the file or the folder that a path leads to, even if it ends with a slash."""
    return os.path.basename(path.rstrip(SEPARATORS))


def matching_files(word: str) -> list[str]:
    """Return the files that a name or a wildcard stands for, in order, each with the word's window, if it has one."""
    if os.path.exists(word):
        return [word]
    import glob

    without_window = re.sub(_WINDOW_ENDING, "", word)
    window = word[len(without_window) :]
    wildcard = os.path.expanduser(without_window)
    literal = existing_start(wildcard)  # Brackets in it are part of a name.
    paths = glob.glob(glob.escape(literal) + wildcard[len(literal) :])
    return [path + window for path in sorted(paths, key=os.path.normcase)]


def existing_start(path: str) -> str:
    """Return the longest start of a path that is a file or a folder."""
    while path != os.path.dirname(path) and not os.path.exists(path):
        path = os.path.dirname(path)
    return path
