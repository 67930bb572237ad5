"""The file that lists the scenes of a batch."""

import os
import re
import shlex
from glob import glob

from isoclass.addresses import Address, public_name
from isoclass.errors import FileError
from isoclass.imagery.scene_names import Listed
from isoclass.io.text import read_table_text
from isoclass.limits import MAX_TABLE_BYTES

_WINDOW_ENDING = re.compile(r"\([-\d,:]*\)$")
_COMMA_BETWEEN_ADDRESSES = re.compile(r"[,;](?=\s|\w+://|/vsi)")


def read_scene_list(path: str) -> list[Listed]:
    """Read a file that has a scene on each line. The path - is standard input."""
    name = path
    if path == "-":
        name = "standard input"
        path = "/dev/stdin"
    text = read_table_text(path, MAX_TABLE_BYTES)
    if "\0" in text:
        raise FileError(f"{name} holds NUL characters; give a scene on each line, as UTF-8 text")
    scenes = []
    for line in text.splitlines():
        line = line.strip()
        if line.startswith("#") and not os.path.exists(line):
            continue
        words = _files_on(line)
        if words:
            scenes.append(Listed(tuple(words)))
    if not scenes:
        raise FileError(f"{name} lists no scene; give one on each line")
    return scenes


def _files_on(line: str) -> list[str]:
    """Return the files that a line names. A name that matches nothing stays as it is, to be reported as missing."""
    whole = _matches(line)
    if whole:
        return whole
    try:
        words = _split_words(line)
    except ValueError:  # A quotation mark is left open.
        return [line]
    files = []
    for word in words:
        files += _matches(word) or [word]
    return files


def _split_words(line: str) -> list[str]:
    """Split a line as a shell would, and also at any commas and semicolons that part files."""
    has_secrets = isinstance(public_name(line), Address)
    has_window = "(" in line
    if has_secrets:  # A query may hold commas of its own.
        line = _COMMA_BETWEEN_ADDRESSES.sub(" ", line)
    splitter = shlex.shlex(line, posix=True)
    splitter.whitespace_split = True
    splitter.commenters = ""
    if not has_window and not has_secrets:
        splitter.whitespace += ",;"
    return list(splitter)


def _matches(word: str) -> list[str]:
    """Return the files that a name or a wildcard stands for, each with the word's window, if it has one."""
    if os.path.exists(word):
        return [word]
    wildcard = _WINDOW_ENDING.sub("", word)
    window = word[len(wildcard) :]
    return [path + window for path in sorted(glob(os.path.expanduser(wildcard)))]
