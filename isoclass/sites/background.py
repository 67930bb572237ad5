"""Which value of a raster of sites marks the pixels that lie in no site."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from isoclass.errors import FileError
from isoclass.imagery.nodata import stored_nodata
from isoclass.legend.labels import Label
from isoclass.runtime import journal
from isoclass.sites.patches import Patch, factorize

NEVER_A_CODE = -999  # Nor is any lower number.
_NO_CLASS = re.compile(r"un(classified|defined|known|label+ed)|not classified|background|no ?data|none", re.IGNORECASE)


def names_no_class(name: str) -> bool:
    """Return whether a name in a legend, such as Unclassified, says that its pixels have no class."""
    return bool(_NO_CLASS.fullmatch(name))


def clear_background(values: np.ndarray, is_present: np.ndarray, background: Iterable[float]) -> None:
    """Set `is_present` to False wherever a value is one of the background's."""
    for value in background:
        stored = stored_nodata(value, values.dtype)
        if stored is not None:
            is_present &= values != stored


class Background:
    """The values that mark no site: those that the user or the legend gives, or else a guess.

    Nothing is guessed if some pixel is nodata. Otherwise the guess is whichever of 0, 255 or a negative number is
    there. `settle` may stop at the first such value, so a second one is refused only later, by `patch`.
    """

    def __init__(self, path: str, names: Mapping[Label, str], given: tuple[float, ...] | None) -> None:
        """`names` is the file's legend. `given` is the user's background; with that, nothing is guessed."""
        self._path = path
        self._class_codes = {code for code, name in names.items() if not names_no_class(name)}
        self._guess: float | None = None
        self._is_given = given is not None
        self._values: list[float]
        if given is None:
            self._values = [code for code in (0, 255) if code in names and names_no_class(names[code])]
        else:
            self._values = list(given)

    def settle(self, blocks: Iterable[tuple[np.ndarray, bool]], declares_nodata: bool) -> None:
        """Guess the background from the raster's blocks, unless it was given.

        Each block is a pair: its values other than nodata, and whether it has any nodata.
        """
        if self._is_given:
            return
        self._guess = self._guess_from(blocks, declares_nodata)
        if self._guess is None:
            return
        self._values.append(self._guess)
        if self._guess != 0 or declares_nodata:
            journal.note(f"{self._path}: {self._guess:g} is taken to mark no site; `background=none` keeps it")

    def patch(self, values: np.ndarray, is_present: np.ndarray) -> Patch | None:
        """Return a block's labelled pixels. `is_present` tells where there is no nodata, and is overwritten."""
        clear_background(values, is_present, self._values)
        if not is_present.any():
            return None
        at = np.flatnonzero(is_present)
        labelled = values
        if len(at) < len(values):
            labelled = values[at]
        self._refuse_a_rival(labelled)
        if labelled.min() <= NEVER_A_CODE:
            return self.patch(values, is_present & (values > NEVER_A_CODE))
        codes, labels = factorize(labelled, self._path)
        return Patch(at, codes, labels, contested=np.empty(0, np.intp))

    def _guess_from(self, blocks: Iterable[tuple[np.ndarray, bool]], declares_nodata: bool) -> float | None:
        """Return the first value that could be the background, or None if there is none.

        Nothing is guessed if a block that is read has nodata, or a value that the legend gives as background.
        """
        # A declared background may yet turn up in a later block, and then there is nothing to guess.
        is_declared = declares_nodata or bool(self._values)
        guess = None
        for values, has_nodata in blocks:
            if has_nodata or np.isin(self._values, values).any():
                return None
            if guess is None:
                guess = self._first_candidate(values)
            if guess is not None and not is_declared:
                break
        return guess

    def _first_candidate(self, values: np.ndarray) -> float | None:
        """Return the first value that is 0, 255 or negative, and that the legend does not name as a class."""
        is_candidate = (values <= 0) | (values == np.int16(255))  # A plain 255 would not fit signed bytes.
        candidates = values[is_candidate]
        while len(candidates):
            value = float(candidates[0])
            if value not in self._class_codes:
                return value
            candidates = candidates[candidates != candidates[0]]
        return None

    def _refuse_a_rival(self, labelled: np.ndarray) -> None:
        """Refuse a block with a second value that could be the background, unless both are too low to be classes."""
        if self._guess is None:
            return
        rival = self._first_candidate(labelled)
        if rival is None:
            return
        low, high = sorted([rival, self._guess])
        if high <= NEVER_A_CODE:
            return
        raise FileError(
            f"{self._path} holds both {low:g} and {high:g}, and either could mark the pixels that lie in no site; "
            f"say which, as in `background={low:g}`, or give both, or `background=none` if both are classes"
        )
