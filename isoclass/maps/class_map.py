"""Read a class map, ours or another program's, as BYTE class numbers."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from isoclass.bands.info import BandInfo
from isoclass.blocks import Block
from isoclass.errors import FileError
from isoclass.imagery.source import Source
from isoclass.io.raster.window import Window
from isoclass.io.request import MapRequest
from isoclass.kernels.relabel import translate
from isoclass.legend.classes import MapClass
from isoclass.legend.labels import Label
from isoclass.limits import ID_COUNT, NODATA, UNCLASSIFIED
from isoclass.maps.census import Census, take_census
from isoclass.maps.confidence import ConfidenceSteps
from isoclass.maps.opening import open_map
from isoclass.maps.pixel_area import Areas, PixelArea
from isoclass.runtime.parallel import AHEAD, Resources

R = TypeVar("R")

STRIP_BYTES_PER_PIXEL = 64  # that work on a strip may take
MOST_STRIP_PIXELS = 1 << 21
MOST_STRIP_ROWS = 256


class ClassMap(Source):
    """A map as a source with one band, of ids. A code is a pixel value as stored; an id is what `read` gives for it.

    An id is 0 for unclassified, 255 for nodata, and else the number of a class.
    The classes are found and counted in one pass, when they are first needed.
    """

    def __init__(
        self,
        request: MapRequest,
        resources: Resources,
        *,
        may_be_empty: bool = False,
        is_read_again: bool = True,
        in_strips: bool = False,
        may_be_confidence: bool = False,
    ) -> None:
        """Open a map, without reading its pixels.

        A map that is all nodata is refused unless it `may_be_empty`. If it `is_read_again`, counting keeps the
        decoded tiles. With `in_strips`, its blocks are whole rows, and so follow each other in scan order.
        If it `may_be_confidence`, a confidence image is read as a map of its steps.
        """
        self.request = request
        self.resources = resources
        self._may_be_empty = may_be_empty
        self._is_read_again = is_read_again
        self._in_strips = in_strips
        self._census: Census | None = None

        source, self._coding = open_map(request, resources, may_be_confidence)
        self._read_from(source)
        self.is_confidence = isinstance(source, ConfidenceSteps)
        self.path = self._coding.path
        self.name = self.path
        self.dtype = np.dtype(np.uint8)
        self.bands = (BandInfo(),)
        self.nodata = self._coding.nodata
        self.is_ours = self._coding.is_ours
        self.lineage = self._coding.stored.lineage

    def _read_from(self, source: Source) -> None:
        self.source = source  # It gives the codes.
        self.grid = source.grid
        self.full_grid = source.full_grid
        self.extent = source.extent
        self.whole = source.whole
        self.provenance = source.provenance
        self.coordinates = source.coordinates
        self.pixel_area = PixelArea(source.grid)

    @property
    def census(self) -> Census:
        """The classes and their counts. The first use reads the map."""
        if self._census is None:
            census = take_census(self.source, self._coding, self.pixel_area, self.windows(), self._is_read_again)
            if census.areas.pixels[NODATA] == self.extent.size and not self._may_be_empty:
                raise self.no_valid_pixel()
            self._census = census
        return self._census

    @property
    def classes(self) -> list[MapClass]:
        """The classes, in the order of their ids."""
        return self.census.classes

    @property
    def codes(self) -> dict[int, Label]:
        """The stored code of each class, by id."""
        return self.census.codes

    @property
    def areas(self) -> Areas:
        """The pixels and hectares of each id."""
        return self.census.areas

    @property
    def pixels_by_block(self) -> np.ndarray:
        """The pixels of each id in each block, as (blocks, 256)."""
        return self.census.pixels_by_block

    def counted(self) -> Self:
        """Count the map now if that is not done, and return it. Otherwise each worker would count its own copy."""
        self._census = self.census
        return self

    def through(self, source: Source) -> Self:
        """Return a copy of the map that reads from `source`, another part of it, but keeps these classes and counts."""
        other = copy.copy(self.counted())
        if source is not self.source:
            other._read_from(source)
        return other

    def uncropped(self) -> Self:
        """Return the whole map, of which this may be a part. It has classes and counts of its own."""
        source = self.source.uncropped()
        if source is self.source:
            return self
        whole = copy.copy(self)
        whole._read_from(source)
        whole._census = None
        return whole

    def windows(self, extra_bytes: int = 0, halo: int = 0) -> list[Window]:
        """Return the blocks in which the map is read."""
        if self._in_strips:
            return self.strips()
        return self.source.windows(extra_bytes, halo)

    def strips(self) -> list[Window]:
        """Return blocks of whole rows."""
        affordable_pixels = self.resources.memory // STRIP_BYTES_PER_PIXEL // self.resources.blocks.workers
        rows = min(affordable_pixels, MOST_STRIP_PIXELS) // self.extent.width
        return self.extent.strips(min(rows, MOST_STRIP_ROWS))

    def map(
        self, task: Callable[[Self, Any], R], title: str, windows: Sequence[Any] | None = None, ahead: int = AHEAD
    ) -> Iterator[R]:
        """Return the results of `task` on each block, as for any source."""
        self.counted()
        return super().map(task, title, windows, ahead)

    def ids(self, window: Window, keep: bool = False) -> np.ndarray:
        """Return the ids in a window, as (rows, columns). `keep` caches the decoded tiles for a later pass."""
        ids_by_code = self.census.ids
        keys, codes = self._coding.factorize(self.source.read(window, keep=keep))
        ids_by_key = {key: ids_by_code[code] for key, code in codes.items() if code in ids_by_code}
        keys = keys.reshape(window.height, window.width)
        if all(key == id for key, id in ids_by_key.items()):
            return keys
        return translate(keys.ravel(), lookup_table(ids_by_key)).reshape(keys.shape)

    def read(self, window: Window, at: np.ndarray | None = None, keep: bool = False) -> Block:
        """Return the ids in a window, or at the positions `at` in it, as one band."""
        ids = self.ids(window, keep).ravel()
        if at is not None:
            ids = ids[at]
        return Block(ids[np.newaxis], ids != NODATA)

    def files(self) -> set[str]:
        """Return the files that the map is read from."""
        return self.source.files()

    def is_on_servers(self) -> bool:
        """Return whether the map comes from a server."""
        return self.source.is_on_servers()

    def must_fetch(self, window: Window) -> bool:
        """Return whether a server has yet to send some of a window."""
        return self.source.must_fetch(window)

    def no_valid_pixel(self) -> FileError:
        """Return the error for a map that is all nodata."""
        return self.source.no_valid_pixel()

    def close(self) -> None:
        """Let go of the map's files and memory."""
        self.source.close()


def lookup_table(new_ids: dict[int, int]) -> np.ndarray:
    """Return a table for `translate` that applies `new_ids`. Of other ids, nodata stays and the rest become 0."""
    table = np.full(ID_COUNT, UNCLASSIFIED, np.uint8)
    table[NODATA] = NODATA
    table[list(new_ids)] = list(new_ids.values())
    return table
