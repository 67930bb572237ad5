"""Read the tags of a TIFF's first image from the file itself. A sidecar can override what GDAL reports of them."""

import struct
from enum import IntEnum
from typing import Any

import numpy as np

from isoclass.io.raster.byte_ranges import read_cached

BIG_TIFF = 43  # its version number
BYTE_ORDERS = {b"II": "<", b"MM": ">"}  # by the mark with which a file begins
MOST_TAGS = 4096
MOST_NUMBERS = 1 << 24
MOST_TEXT_BYTES = 1 << 28
INTEGER_FORMS = {1: "B", 3: "H", 4: "I", 6: "b", 8: "h", 9: "i", 16: "Q", 17: "q"}  # by TIFF's number for the type


class Tag(IntEnum):
    """The numbers of the tags that isoclass reads."""

    WIDTH = 256
    HEIGHT = 257
    BITS_PER_SAMPLE = 258
    COMPRESSION = 259
    PHOTOMETRIC = 262
    FILL_ORDER = 266
    STRIP_OFFSETS = 273
    SAMPLES_PER_PIXEL = 277
    ROWS_PER_STRIP = 278
    STRIP_BYTE_COUNTS = 279
    PLANAR_CONFIGURATION = 284
    PREDICTOR = 317
    TILE_WIDTH = 322
    TILE_HEIGHT = 323
    TILE_OFFSETS = 324
    TILE_BYTE_COUNTS = 325
    GDAL_METADATA = 42112


class TiffTags:
    """The tags of a classic TIFF or a BigTIFF. What cannot be read or understood raises OSError."""

    def __init__(self, gdal_name: str) -> None:
        self._gdal_name = gdal_name
        mark = self._read(0, 2)
        if mark not in BYTE_ORDERS:
            raise OSError(f"{gdal_name} is no TIFF")
        self.byte_order = BYTE_ORDERS[mark]
        version = self._number_at(2, "H")
        if version == BIG_TIFF:
            self._offset_form = "Q"
            count_form = "Q"
        else:
            self._offset_form = "I"
            count_form = "H"
        offset_bytes = struct.calcsize(self._offset_form)
        # The header's pointer to the first directory is at byte 4, or at byte 8 in a BigTIFF.
        directory = self._number_at(offset_bytes, self._offset_form)
        count = min(self._number_at(directory, count_form), MOST_TAGS)

        # An entry has a tag, a type, a count, and a field with the values, or with their offset if they do not fit.
        entry = struct.Struct(f"{self.byte_order}HH{self._offset_form}{offset_bytes}s")
        content = self._read(directory + struct.calcsize(count_form), count * entry.size)
        self._entries: dict[int, tuple[int, int, bytes]] = {}
        for tag, kind, length, field in entry.iter_unpack(content):
            self._entries.setdefault(tag, (kind, length, field))

    def number(self, tag: Tag, default: int = 0) -> int:
        """Return the first value of a tag of integers."""
        if tag not in self._entries:
            return default
        kind, length, field = self._entries[tag]
        if kind not in INTEGER_FORMS:
            raise OSError(f"{self._gdal_name} has no integer in its tag {tag}")
        form = self.byte_order + INTEGER_FORMS[kind]
        if length * struct.calcsize(form) <= len(field):
            return struct.unpack_from(form, field)[0]
        return self._number_at(self._offset_in(field), INTEGER_FORMS[kind])

    def numbers(self, tag: Tag) -> np.ndarray:
        """Return all the values of a tag of integers, or none if the file lacks it."""
        if tag not in self._entries:
            return np.empty(0, int)
        kind, length, field = self._entries[tag]
        if kind not in INTEGER_FORMS or length > MOST_NUMBERS:
            raise OSError(f"{self._gdal_name} has no usable integers in its tag {tag}")
        dtype = np.dtype(self.byte_order + INTEGER_FORMS[kind])
        size = length * dtype.itemsize
        if size > len(field):
            field = self._read(self._offset_in(field), size)
        return np.frombuffer(field, dtype, length)

    def text(self, tag: Tag) -> bytes:
        """Return a tag of text, which is empty if the file lacks it."""
        if tag not in self._entries:
            return b""
        _, length, field = self._entries[tag]
        if length <= len(field):
            return field[:length].rstrip(b"\0")
        return self._read(self._offset_in(field), min(length, MOST_TEXT_BYTES)).rstrip(b"\0")

    def _offset_in(self, field: bytes) -> int:
        return struct.unpack(self.byte_order + self._offset_form, field)[0]

    def _number_at(self, offset: int, form: str) -> int:
        """Read one number at an offset in the file. `form` is its format character for `struct`."""
        return struct.unpack(self.byte_order + form, self._read(offset, struct.calcsize(form)))[0]

    def _read(self, offset: int, size: int) -> bytes:
        return read_cached(self._gdal_name, offset, size).tobytes()


def block_byte_range(dataset: Any, band: int, row: int, column: int) -> tuple[int, int]:
    """Return the start and stop in its file of a TIFF's block. Both are 0 for one that a sparse file leaves out."""
    start = int(dataset.get_tag_item(f"BLOCK_OFFSET_{column}_{row}", "TIFF", band) or 0)
    size = int(dataset.get_tag_item(f"BLOCK_SIZE_{column}_{row}", "TIFF", band) or 0)
    return start, start + size
