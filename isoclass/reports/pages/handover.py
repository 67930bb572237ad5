"""What a page needs to hand its work over: the name of its download, and the command that takes it."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

from isoclass.io.request import MapRequest, MaskRequest
from isoclass.runtime import system

STORAGE_KEY_LENGTH = 24
LONGEST_STEM = 60  # characters, which leave room for an ending within the 255 bytes of a file's name
UNSAFE_IN_A_NAME = r"^[-. ]+|[^\w .,'()&+=-]"  # A browser would rename a download with one of these.


def handover(path: str, ending: str, command: list[str]) -> dict[str, Any]:
    """Return the data for handover.js. The download is named after `path`, and is the last word of the command."""
    return {"stem": f"{safe_stem(path)}.{ending}", "command": ["isoclass", *command], "quote": system.SHELL_QUOTE}


def safe_stem(path: str) -> str:
    """Return a file's name without its folder and suffix, in characters that a browser leaves as they are."""
    stem, _ = os.path.splitext(os.path.basename(path))
    return re.sub(UNSAFE_IN_A_NAME, "_", stem[:LONGEST_STEM])


def storage_key(page: str, subject: object) -> str:
    """Return the key under which the browser keeps the work that is done on this subject, and on no other."""
    digest = hashlib.sha256(ascii(subject).encode()).hexdigest()
    return f"isoclass {page} {digest[:STORAGE_KEY_LENGTH]}"


def map_words(request: MapRequest) -> list[str]:
    """Return the words by which a command reads the map as it was read for the page. One in memory is called MAP."""
    words = ["MAP"]
    if request.inputs:
        file = request.inputs[0]
        words = [_file_word(file.path, file.bands or ())]
    if request.zero:
        words += ["--zero", request.zero]
    if request.nodata is not None:
        words += ["--nodata", _list_word(request.nodata) or "none"]
    if request.window:
        words += ["--window", _list_word(request.window)]
    if request.bbox:
        words += ["--bbox", _list_word(request.bbox)]
    # Values that came only after the last of several masks would be taken for those of all.
    for mask in sorted(request.masks, key=lambda mask: not (mask.values or mask.bits)):
        words += _mask_words(mask)
    return words


def _mask_words(mask: MaskRequest) -> list[str]:
    bands = []
    if mask.band is not None:
        bands.append(mask.band)
    words = ["--mask", _file_word(mask.path, bands)]
    if mask.values:
        words += ["--mask-values", _list_word(mask.values)]
    if mask.bits:
        words += ["--mask-bits", _list_word(mask.bits)]
    return words


def _file_word(path: str, bands: Sequence[int | str]) -> str:
    word = str(path)
    if word.startswith("-"):
        word = f"./{word}"
    if bands:
        word += f"(:{_list_word(bands)})"
    return word


def _list_word(values: Iterable[object]) -> str:
    return ",".join(str(value).removesuffix(".0") for value in values)
