"""The names of a scene among many, by which patterns such as {stem}_mask.tif find its other files."""

import itertools
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from isoclass.addresses import Address, public_name, whole_name
from isoclass.errors import FileError, UsageError
from isoclass.imagery.files.inputs import product_at
from isoclass.imagery.sensors import may_be_product
from isoclass.io.dates import find_date
from isoclass.io.image_names import split_image_name
from isoclass.io.paths import SEPARATORS, last_name, with_slashes
from isoclass.io.remote import is_remote
from isoclass.runtime import system

if TYPE_CHECKING:
    from isoclass.imagery.products.product import Product

_PLACEHOLDER = re.compile(r"\{(\w*)\}")
_PRODUCT_NAME = re.compile(r"L\w0\d_L\w{3}_\d{6}_\d{8}_\d{8}_\d\d_\w\w|S2\w_MSIL\w{18}_N\d{4}_R\d{3}_T\w{5}_\w{15}")
_BAND_ENDING = re.compile(r"([_.\- ](SR|ST))?[_.\- ]*(BAND|B)\d*$", re.IGNORECASE)
_LAST_WORD = re.compile(r"[_.\- ]+[^_.\- ]*$")


class _ProductName(NamedTuple):
    name: str
    date: str  # empty if the name holds it


@dataclass(frozen=True)
class Listed:
    """One scene of a batch or of a composite."""

    words: tuple[str, ...]  # its files, each with any (SL,SS,NL,NS:BANDS)
    product: "Product | None" = None  # if it has been opened already, as an item of a search has

    @property
    def paths(self) -> list[str]:
        """Its files, without their windows and bands."""
        try:
            return [split_image_name(word)[0].path for word in self.words]
        except ValueError:  # It is reported when the scene's turn comes.
            return [public_name(word) for word in self.words]

    @property
    def stem(self) -> str:
        """The name of its product or its file. For band files it is what their names share, or else their folder."""
        if self._product:
            return system.as_file_name(self._product.name)
        return system.as_file_name(self._name_of_files)

    @property
    def _name_of_files(self) -> str:
        stems = [os.path.splitext(last_name(path))[0] for path in self.paths]
        if len(set(stems)) == 1:
            return stems[0]
        shared = os.path.commonprefix(stems)  # noqa: RUF071 (names, not paths)
        trimmed = _BAND_ENDING.sub("", shared)
        if trimmed == shared:
            trimmed = _LAST_WORD.sub("", shared)
        return trimmed or self.parent

    @cached_property
    def _product(self) -> _ProductName | None:
        """The name and date of the satellite product that the scene is, or None if it is none.

        A product whose file has a standard name is not opened, since the scene may be skipped.
        """
        if self.product:
            return _ProductName(self.product.name, self.product.date)
        path = self.paths[0]
        if not may_be_product(path):
            return None
        found = _PRODUCT_NAME.match(last_name(path))
        if found:
            return _ProductName(found[0], "")
        product = product_at(path)
        if product is None:
            return None
        return _ProductName(product.name, product.date)

    @property
    def date(self) -> str:
        """The date of its product, or else the first date in its name."""
        if self._product and self._product.date:
            return self._product.date
        found = find_date(self.stem)
        if not found:
            raise FileError(
                f"{self.paths[0]} is no product, and has no date in its name; drop {{date}}, or move it away"
            )
        return found.moment.day.isoformat()

    @property
    def parent(self) -> str:
        """The name of its folder."""
        folder = os.path.dirname(os.path.abspath(self.paths[0]))
        return system.as_file_name(os.path.basename(folder))

    def fill(self, pattern: str) -> str:
        """Return the file name that a pattern gives this scene."""
        known = {"stem": self.stem, "parent": self.parent, "dir": os.path.dirname(self.paths[0]) or "."}
        if "{date}" in pattern:
            known["date"] = self.date
        for name in _PLACEHOLDER.findall(pattern):
            if name not in known:
                raise UsageError(f"{pattern}: there is no {{{name}}}; use {{stem}}, {{date}}, {{parent}} or {{dir}}")
        filled = _PLACEHOLDER.sub(lambda found: known[found[1]], whole_name(pattern))
        if isinstance(pattern, Address):  # Its token stays out of sight.
            return public_name(filled)
        return filled

    def find(self, pattern: str) -> str:
        """Return the input that a pattern gives this scene: as it is named if that exists, or else beside the scene."""
        name = self.fill(pattern)
        if os.path.exists(name) or is_remote(name):
            return name
        beside = os.path.join(os.path.dirname(self.paths[0].rstrip(SEPARATORS)), name)
        if is_remote(beside):
            beside = with_slashes(beside)
        if os.path.exists(beside) or is_remote(beside):
            return beside
        return name


def is_pattern(name: str) -> bool:
    """Return whether a name has placeholders, and is not that of a file with braces in it."""
    return bool(_PLACEHOLDER.search(name)) and not os.path.exists(name)


def without_masks(words: Sequence[str], patterns: Sequence[str]) -> list[str]:
    """Return the inputs without those that the patterns give to another of them as its masks."""
    masks = set()
    for word, pattern in itertools.product(words, patterns):
        with suppress(FileError):  # It is reported when the scene's turn comes.
            mask = os.path.realpath(Listed((word,)).find(pattern))
            if mask != os.path.realpath(word):
                masks.add(mask)
    return [word for word in words if os.path.realpath(word) not in masks]
