"""How the pixel values of a map are to be read: which are nodata, what 0 means, and what they are called."""

import numpy as np

from isoclass.blocks import Block
from isoclass.io.request import MapRequest
from isoclass.kernels.relabel import translate
from isoclass.legend.classes import check_class_count
from isoclass.legend.labels import Label
from isoclass.limits import NODATA
from isoclass.sites.background import names_no_class
from isoclass.sites.patches import factorize
from isoclass.sites.stored_codes import StoredCodes

_EVERY_BYTE: dict[int, Label] = {code: code for code in range(NODATA)}


class Coding:
    """How to read a map's pixel values, or codes: which are nodata, and whether 0 is a class."""

    def __init__(
        self, path: str, request: MapRequest, stored: StoredCodes, dtype: np.dtype, nodata: tuple[float, ...]
    ) -> None:
        """`dtype` is the type in which the map is stored, and `nodata` what is in force: given, or else declared."""
        self.path = path
        self.stored = stored
        self.nodata = nodata
        self.is_nodata_given = request.nodata is not None
        self.is_ours = stored.own is not None
        # BYTE codes that leave 255 for nodata need no renumbering in `factorize`.
        self._codes_are_keys = dtype == np.uint8 and (self.is_ours or nodata == (NODATA,))

        self.zero_is_in_doubt = False
        if self.is_ours:
            self.zero_is_class = False
        elif request.zero:
            self.zero_is_class = request.zero == "class"
        elif 0 in stored.names:
            self.zero_is_class = not names_no_class(stored.names[0])
        else:
            self.zero_is_class = True
            self.zero_is_in_doubt = True

    def factorize(self, block: Block) -> tuple[np.ndarray, dict[int, Label]]:
        """Return a BYTE key for each pixel, which is 255 at nodata, and the code that each other key stands for."""
        (values,) = block.pixels
        if self._codes_are_keys:
            keys = values
            codes = _EVERY_BYTE
        elif block.valid.any():
            # Nodata is hidden behind a code that is there anyway, so that it takes no key.
            some_code = values[block.valid.argmax()]
            keys, codes = _keys_from_zero(np.where(block.valid, values, some_code), self.path)
        else:
            keys = np.zeros(len(values), np.uint8)
            codes = {}
        return with_nodata(keys, block.valid), codes


def with_nodata(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Return a copy of BYTE values that has 255, for nodata, wherever they are not valid."""
    # In bytes, False - 1 is 255 and True - 1 is 0. This is many times as fast as np.where.
    nodata_bits = valid.view(np.uint8) - np.uint8(1)
    return values | nodata_bits


def _keys_from_zero(values: np.ndarray, path: str) -> tuple[np.ndarray, dict[int, Label]]:
    """Number the different values from 0, which leaves 255 free. Return each one's key, and the code of each key."""
    if values.dtype in (np.int16, np.uint16):
        # Counting 16-bit values is quicker than sorting them.
        indices = values.view(np.uint16)
        present = np.flatnonzero(np.bincount(indices))
        codes = present.astype(values.dtype).tolist()
    else:
        indices, codes_by_index = factorize(values, path)
        present = np.array(list(codes_by_index))
        codes = list(codes_by_index.values())
    check_class_count(len(set(codes) - {0}), path)
    keys_by_index = np.zeros(present.max() + 1, np.uint8)
    keys_by_index[present] = np.arange(len(present))
    return translate(indices, keys_by_index), dict(enumerate(codes))
