"""Decode the tiles or strips of a DEFLATE TIFF in half of GDAL's time, and test their checksums, which GDAL skips."""

import math
import zlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from isoclass.errors import FileError
from isoclass.io.raster.byte_ranges import read_cached, read_range, vsi_name
from isoclass.io.raster.tiff_tags import Tag, TiffTags
from isoclass.io.raster.window import Window
from isoclass.kernels.unpack import unpack

DEFLATE_CODES = (8, 32946)
NO_PREDICTOR = 1
HORIZONTAL_PREDICTOR = 2
FLOAT_PREDICTOR = 3
PLAIN_PHOTOMETRICS = (0, 1, 2, 3)  # greys, RGB and palettes; GDAL converts the other colour spaces
PIXEL_BY_PIXEL = 1  # a planar configuration
HIGH_BIT_FIRST = 1  # a fill order

LEAST_BLOCK_BYTES = 2  # A zlib stream's header takes as many.
GAP = 64  # bytes between two blocks that are still read as one
TRIAL_ROWS = 256  # the most that are compared with GDAL's, since one strip may be a whole image
PIECE_BYTES = 1 << 14  # given to zlib at a time; they can swell a thousandfold
BLANK_RATIO = 100  # A block that swells this much is probably of one value, and so like many others.


class StoredBlock(NamedTuple):
    """A tile or a strip."""

    start: int  # in the file
    stop: int
    band: int  # its first, from 1
    place: Window  # which may reach beyond the image

    @property
    def size(self) -> int:
        """The number of its compressed bytes."""
        return self.stop - self.start


class BlankBlock(NamedTuple):
    """A block in which every pixel is the same. Label rasters and collars consist mostly of one such block."""

    content: bytes  # compressed
    pixel: np.ndarray  # with a value for each band of the block


Lender = Callable[[], AbstractContextManager[Any]]
Fetched = list[tuple[StoredBlock, np.ndarray]]  # blocks with their compressed bytes

_blank_blocks: dict[object, BlankBlock] = {}  # the latest that was met in any file of each layout


class Deflated:
    """Reads and decodes the blocks of one DEFLATE TIFF, laid out as the file's own tags say.

    What it decodes is used only once some rows have equalled GDAL's, which sets `is_trusted`. If they differ,
    `can_decode` turns False, and it goes on only to test checksums.
    """

    def __init__(self, path: str, gdal_name: str, tags: TiffTags, dataset: Any) -> None:
        self._path = path
        self._gdal_name = gdal_name
        width = tags.number(Tag.WIDTH)
        height = tags.number(Tag.HEIGHT)
        strip_rows = min(tags.number(Tag.ROWS_PER_STRIP) or height, height)
        block_rows = tags.number(Tag.TILE_HEIGHT, default=strip_rows)
        block_columns = tags.number(Tag.TILE_WIDTH, default=width)
        self.block_shape = (block_rows, block_columns)
        self._blocks_down = math.ceil(height / block_rows)
        self._blocks_across = math.ceil(width / block_columns)
        self._starts_and_sizes = _starts_and_sizes(tags)  # They are read now, while GDAL has the header in its cache.
        self.samples = 1  # the bands in a block
        if tags.number(Tag.PLANAR_CONFIGURATION, PIXEL_BY_PIXEL) == PIXEL_BY_PIXEL:
            self.samples = tags.number(Tag.SAMPLES_PER_PIXEL, 1)
        self._dtype = np.dtype(dataset.dtypes[0])
        self._is_swapped = not self._dtype.newbyteorder(tags.byte_order).isnative
        self._predictor = tags.number(Tag.PREDICTOR, NO_PREDICTOR)
        self.can_decode = (
            tags.number(Tag.BITS_PER_SAMPLE, 1) == 8 * self._dtype.itemsize
            and tags.number(Tag.PHOTOMETRIC) in PLAIN_PHOTOMETRICS
            and self._predictor in (NO_PREDICTOR, HORIZONTAL_PREDICTOR, FLOAT_PREDICTOR)
        )
        # Files that agree in these are decoded by the very same steps.
        self.layout = (self.block_shape, self.samples, self._dtype, self._is_swapped, self._predictor, self.can_decode)
        self.is_trusted = False
        self._sound: set[int] = set()  # the starts of the blocks whose checksums have passed

    @classmethod
    def of(cls, path: str, name: str, dataset: Any) -> "Deflated | None":
        """Return the reader of a DEFLATE TIFF, or None for any other kind of file."""
        gdal_name = vsi_name(name)
        # In these, a leap forward costs as much as reading all that lies between. They have checksums of their own.
        is_in_stream = "/vsizip" in gdal_name or "/vsigzip" in gdal_name
        if dataset.driver != "GTiff" or is_in_stream:
            return None
        try:
            tags = TiffTags(gdal_name)
            if tags.number(Tag.COMPRESSION) not in DEFLATE_CODES:
                return None
            if tags.number(Tag.FILL_ORDER, HIGH_BIT_FIRST) != HIGH_BIT_FIRST:
                return None
            return cls(path, gdal_name, tags, dataset)
        except OSError:
            return None

    def blocks(self, indexes: Sequence[int], window: Window) -> list[StoredBlock]:
        """Return the blocks of these bands under a window. Those that a sparse file leaves out have no bytes.

        Raise OSError if the file does not list them.
        """
        starts, sizes = self._starts_and_sizes
        rows, columns = self.block_shape
        if self.samples == 1:
            bands = sorted(set(indexes))
        else:
            bands = [1]  # Every block holds them all.
        tops = range(window.top - window.top % rows, window.bottom, rows)
        lefts = range(window.left - window.left % columns, window.right, columns)
        blocks = []
        for band, top, left in product(bands, tops, lefts):
            number = ((band - 1) * self._blocks_down + top // rows) * self._blocks_across + left // columns
            if number >= min(len(starts), len(sizes)):
                raise OSError("the file lists too few blocks")
            start = int(starts[number])
            blocks.append(StoredBlock(start, start + int(sizes[number]), band, Window(left, top, columns, rows)))
        return blocks

    def fetch(self, blocks: Sequence[StoredBlock], via_cache: bool) -> Fetched:
        """Return each block with its compressed bytes, reading neighbours together. Raise OSError if one has none.

        Set `via_cache` if GDAL reads the same blocks, so that a server sends them only once.
        """
        if any(block.size < LEAST_BLOCK_BYTES for block in blocks):
            raise OSError("the file is sparse")
        read = read_cached if via_cache else read_range
        fetched = []
        for run in _runs_of_neighbours(blocks):
            run_start = run[0].start
            content = read(self._gdal_name, run_start, run[-1].stop - run_start)
            for block in run:
                fetched.append((block, content[block.start - run_start : block.stop - run_start]))
        return fetched

    def verify(self, indexes: Sequence[int], window: Window) -> None:
        """Test the checksums of the blocks under a window, each only once."""
        try:
            blocks = self.blocks(indexes, window)
            untested = [block for block in blocks if block.size and block.start not in self._sound]
            fetched = self.fetch(untested, via_cache=True)
        except OSError:  # GDAL will say why
            return
        for block, content in fetched:
            self._inflate(block, content, self._new_block())

    def blank_pixel(self, indexes: Sequence[int], window: Window, fetched: Fetched | None) -> np.ndarray | None:
        """Return the bands of the one pixel that fills a window, if all its blocks are copies of a known blank one.

        The blocks are read, unless they are `fetched` already or their sizes rule it out.
        """
        blank = _blank_blocks.get(self.layout)
        if blank is None or not self.can_decode:
            return None
        if fetched is None:
            blocks = self.blocks(indexes, window)
            if any(block.size != len(blank.content) for block in blocks):
                return None
            fetched = self.fetch(blocks, via_cache=False)
        if any(content.data != blank.content for _, content in fetched):
            return None
        if self.samples == 1:
            return blank.pixel.repeat(len(indexes))
        return blank.pixel[np.array(indexes) - 1]

    def decode(self, lend: Lender, fetched: Fetched, indexes: list[int], window: Window, target: np.ndarray) -> bool:
        """Fill `target` with a window of whole blocks, or return False if that must be left to GDAL.

        `lend` provides GDAL's dataset, which is needed only until this reader is trusted.
        """
        for block, content in fetched:
            if not self._decode_block(block, content, indexes, window, target):
                return False
        if not self.is_trusted:
            with lend() as dataset:
                self._compare_with_gdal(dataset, [block for block, _ in fetched], indexes, window, target)
        return self.is_trusted and self.can_decode

    def _decode_block(
        self, block: StoredBlock, content: np.ndarray, indexes: list[int], window: Window, target: np.ndarray
    ) -> bool:
        """Decode one block, and copy its part of the wanted bands into `target`.

        Return False if it gave fewer bytes than the window needs.
        """
        stored = self._new_block()
        part = window.intersection(block.place)
        needed_bytes = part.height * stored[0].nbytes  # The last strip may be short.
        size = self._inflate(block, content, stored)
        if size < needed_bytes:
            return False
        if self._is_swapped and self._predictor != FLOAT_PREDICTOR:  # That predictor has a byte order of its own.
            stored.byteswap(inplace=True)
        if size == stored.nbytes and size >= BLANK_RATIO * block.size:
            self._remember_if_blank(content, stored)
        target = target[:, *part.slices_in(window)]
        if self.samples > 1:
            self._unpack(stored, [index - 1 for index in indexes], target)
            return True
        for place, index in enumerate(indexes):
            if index == block.band:
                self._unpack(stored, [0], target[place : place + 1])
        return True

    def _remember_if_blank(self, content: np.ndarray, stored: np.ndarray) -> None:
        """Note an inflated block if all its pixels are the same, so that its copies need no decoding."""
        known = _blank_blocks.get(self.layout)
        if known and known.content == content.data:
            return
        if not (stored.view(np.uint8) == stored[0].view(np.uint8)).all():
            return
        first_row = np.empty((self.samples, 1, stored.shape[1]), self._dtype)
        self._unpack(stored[:1], list(range(self.samples)), first_row)
        bits = first_row.view(f"u{first_row.itemsize}")  # so that NaN equals itself
        if (bits == bits[:, :, :1]).all():
            _blank_blocks[self.layout] = BlankBlock(content.tobytes(), first_row[:, 0, 0])

    def _new_block(self) -> np.ndarray:
        return np.empty((*self.block_shape, self.samples), self._dtype)

    def _inflate(self, block: StoredBlock, content: np.ndarray, stored: np.ndarray) -> int:
        """Decompress a block into `stored`, and return the number of bytes. Raise FileError if it is damaged.

        The result is 0 if libdeflate is absent, or fails on a block that zlib finds sound.
        """
        try:
            from imagecodecs import deflate_decode

            compressed: Any = content.data  # It takes any buffer, whatever its stubs say.
            inflated: Any = stored.reshape(-1).view(np.uint8).data
            size = len(deflate_decode(compressed, out=inflated))
        except (ImportError, RuntimeError):
            size = 0
        if not size and not _is_sound(content):
            raise FileError(
                f"{self._path} cannot be read: the checksum of its block at column {block.place.left}, "
                f"row {block.place.top} fails, so it is damaged; fetch it again"
            )
        self._sound.add(block.start)
        return size

    def _unpack(self, stored: np.ndarray, bands: list[int], target: np.ndarray) -> None:
        """Fill `target` with the numbers of some bands of an inflated block, undoing its predictor."""
        if self._predictor != FLOAT_PREDICTOR:
            unpack(stored, bands, target, are_differences=self._predictor == HORIZONTAL_PREDICTOR)
            return
        # A row holds the highest bytes of all its numbers, then the next highest, and all of them as differences.
        band_count, height, width = target.shape
        stored_bytes = stored.view(np.uint8).reshape(len(stored), -1, self.samples)
        by_rank = np.empty((band_count, height, stored.itemsize, stored.shape[1]), np.uint8)
        unpack(stored_bytes, bands, by_rank.reshape(band_count, height, -1), are_differences=True)
        byte_planes = [by_rank[:, :, rank, :width] for rank in range(stored.itemsize)]
        big_endian = np.stack(byte_planes, axis=-1)
        target[:] = big_endian.view(self._dtype.newbyteorder(">"))[..., 0]

    def _compare_with_gdal(
        self, dataset: Any, blocks: Sequence[StoredBlock], indexes: list[int], window: Window, values: np.ndarray
    ) -> None:
        """Compare some rows of `values` with GDAL's reading. Set `is_trusted` if they agree, or clear `can_decode`.

        The rows begin at the first that varies, since blank rows look right in any layout. If none varies, nothing is
        settled.
        """
        bits = values.view(f"u{values.itemsize}")  # so that NaN equals itself
        for block in blocks:
            part = window.intersection(block.place)
            ours = bits[:, *part.slices_in(window)]
            row_varies = (ours.min(axis=2) != ours.max(axis=2)).any(axis=0)
            if not row_varies.any():
                continue
            first_row = int(row_varies.argmax())
            height = min(part.height - first_row, TRIAL_ROWS)
            trial = Window(part.left, part.top + first_row, part.width, height)
            by_gdal = dataset.read(indexes, window=trial.ranges).view(bits.dtype)
            if np.array_equal(bits[:, *trial.slices_in(window)], by_gdal):
                self.is_trusted = True
            else:
                self.can_decode = False
            return


def _starts_and_sizes(tags: TiffTags) -> tuple[np.ndarray, np.ndarray]:
    """Return where a file's blocks lie. Asking GDAL would mean opening it again, which many scenes make costly."""
    starts = tags.numbers(Tag.TILE_OFFSETS)
    if len(starts):
        return starts, tags.numbers(Tag.TILE_BYTE_COUNTS)
    return tags.numbers(Tag.STRIP_OFFSETS), tags.numbers(Tag.STRIP_BYTE_COUNTS)


def _runs_of_neighbours(blocks: Sequence[StoredBlock]) -> list[list[StoredBlock]]:
    """Return the blocks in the file's order, grouped where each follows closely on the last."""
    runs: list[list[StoredBlock]] = []
    last_stop = None
    for block in sorted(blocks):
        if last_stop is None or not 0 <= block.start - last_stop <= GAP:
            runs.append([])
        runs[-1].append(block)
        last_stop = block.stop
    return runs


def _is_sound(content: np.ndarray) -> bool:
    """Return whether a zlib stream comes to its end, and its checksum is right."""
    stream = zlib.decompressobj()
    try:
        for start in range(0, len(content), PIECE_BYTES):
            stream.decompress(content[start : start + PIECE_BYTES].data)
    except zlib.error:
        return False
    return stream.eof
