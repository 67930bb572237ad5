"""Expand the wildcards that the shell has left, as cmd and PowerShell leave them all.

Only inputs are expanded, so a file that matches is never taken for an output.
"""

from typing import Any

from isoclass.declarations import Declaration
from isoclass.errors import UsageError
from isoclass.io.paths import matching_files

# The options that take all the files that match. A mask may have rules of its own, so each is named apart.
TAKE_SEVERAL = ("training", "with_")


def expanded(declared: Declaration, value: Any) -> Any:
    """Return a parameter's value with its files in place of each wildcard. A word that matches nothing stays."""
    if declared.option.role != "input":
        return value
    if declared.name == "image" and not declared.is_positional:
        return value  # Its function expands each word, as the band files of one image.
    if isinstance(value, str):
        return _only_match(value)
    if declared.is_positional or declared.name in TAKE_SEVERAL:
        return tuple(path for word in value for path in matching_files(word) or [word])
    return tuple(map(_only_match, value))


def _only_match(word: str) -> str:
    paths = matching_files(word) or [word]
    if len(paths) > 1:
        raise UsageError(f"{word} matches {len(paths)} files, such as {paths[0]}, where one is needed; name it")
    return paths[0]
