"""The file that lists the scenes of a batch."""

import os
import re
import shlex

from isoclass.addresses import Address, public_name
from isoclass.errors import FileError
from isoclass.imagery.scene_names import Listed
from isoclass.io.paths import matching_files
from isoclass.io.text import read_standard_input, read_table_text
from isoclass.limits import MAX_TABLE_BYTES
from isoclass.runtime import system

_COMMA_BETWEEN_ADDRESSES = re.compile(r"[,;](?=\s|\w+://|/vsi)")


def read_scene_list(path: str) -> list[Listed]:
    """Read a file that has a scene on each line. The path - is standard input."""
    name = path
    if path == "-":
        name = "standard input"
        text = read_standard_input(MAX_TABLE_BYTES)
    else:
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
    whole = matching_files(line)
    if whole:
        return whole
    try:
        words = _split_words(line)
    except ValueError:  # A quotation mark is left open.
        return [line]
    files = []
    for word in words:
        files += matching_files(word) or [word]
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
    splitter.escape = system.SHELL_ESCAPE
    if not has_window and not has_secrets:
        splitter.whitespace += ",;"
    return list(splitter)
