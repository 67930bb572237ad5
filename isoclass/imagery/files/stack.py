"""Read chosen bands of several files onto one grid."""

from collections.abc import Callable, Sequence
from itertools import groupby
from operator import attrgetter

import numpy as np

from isoclass.imagery.files.bands import Band, RasterFile
from isoclass.imagery.source import Tiling
from isoclass.imagery.stored import BandReader
from isoclass.imagery.window_pixels import common_dtype
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.placement import Lookup, Placement
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.raster.tiles import Tiles
from isoclass.io.raster.window import Window
from isoclass.kernels.unpack import unpack
from isoclass.records import record
from isoclass.runtime.parallel import wait_for_servers

FEW_BANDS = 16  # Up to here, reading them all as stored beats having GDAL pick some out.

Places = tuple[np.ndarray, np.ndarray]  # the rows and the columns of some pixels of a window


@record
class _Read:
    """Bands of one file that are read together, and where they go."""

    file: RasterFile
    indexes: tuple[int, ...]
    destination: slice | None  # among the stack's bands; None if they only mask the pixels, as alpha bands do
    picks: list[int] | None = None  # among `indexes`, if not all are wanted
    is_mask: bool = False  # whether to read GDAL's masks of those bands in their place

    def wanted(self, values: np.ndarray) -> np.ndarray:
        """Return the wanted bands among those that were read."""
        if self.picks:
            return values[self.picks]
        return values


class Stack(BandReader):
    """Reads bands of files by the nearest neighbour, in as few calls as their storage allows."""

    def __init__(self, bands: Sequence[Band], grid: Grid, store: TileStore | None = None) -> None:
        """Plan how to read the bands onto `grid`. Without a `store` of tiles, windows come straight from GDAL."""
        self.dtype = common_dtype([band.dtype for band in bands])
        self._band_count = len(bands)
        self._grid = grid
        self._store = store
        files = dict.fromkeys(band.source for band in bands)
        self.placements = {file: Placement(file.name, file.grid, grid) for file in files}
        self._band_reads = self._plan_bands(bands)
        self._mask_reads = self._plan_masks(bands)

    def _plan_bands(self, bands: Sequence[Band]) -> list[_Read]:
        """Plan the reads of the bands. Neighbours of one file and type share a read, unless tiled band by band."""
        reads = []
        planned_count = 0
        for (file, _), neighbours in groupby(bands, attrgetter("source", "dtype")):  # rasterio reads one type at a time
            indexes = tuple(band.index for band in neighbours)
            if self._uses_store(file) and not file.is_interleaved:
                runs: list[tuple[int, ...]] = [(index,) for index in indexes]  # Each band has tiles of its own.
            else:
                runs = [indexes]
            for run in runs:
                destination = slice(planned_count, planned_count + len(run))
                reads.append(self._plan(file, run, destination))
                planned_count += len(run)
        return reads

    def _plan_masks(self, bands: Sequence[Band]) -> list[_Read]:
        """Plan the reads of what hides pixels in each file: GDAL's masks of these bands, and any alpha bands."""
        reads = []
        for file in self.placements:
            mask_indexes = {band.mask_index for band in bands if band.source is file and band.mask_index}
            if mask_indexes:
                reads.append(_Read(file, tuple(sorted(mask_indexes)), destination=None, is_mask=True))
            if file.alphas:
                reads.append(self._plan(file, file.alphas, destination=None))
        return reads

    def _plan(self, file: RasterFile, indexes: tuple[int, ...], destination: slice | None) -> _Read:
        """Plan to read these bands, or all the file's where that is quicker."""
        every_index = tuple(range(1, file.count + 1))
        is_read_as_stored = file.is_interleaved and (self._uses_store(file) or file.raster.is_direct)
        wastes_little = file.count <= max(FEW_BANDS, 2 * len(indexes))
        if is_read_as_stored and wastes_little and indexes != every_index:
            return _Read(file, every_index, destination, picks=[index - 1 for index in indexes])
        return _Read(file, indexes, destination)

    def _uses_store(self, file: RasterFile) -> bool:
        """Return whether a file is read through the store of tiles."""
        return self._store is not None and (not file.is_plain or file.raster.is_remote)

    def _tiles(self, read: _Read) -> Tiles | None:
        """Return the tiles that serve a read, which all the users of the store share."""
        store = self._store
        file = read.file
        if store is None or not self._uses_store(file):
            return None
        key = (file.raster, read.indexes, read.is_mask)
        with store.lock:
            if key not in store.tiles:
                store.tiles[key] = Tiles(file.raster, read.indexes, file.block_shape, read.is_mask, store)
            return store.tiles[key]

    def tiling(self) -> Tiling:
        """Return the tiles that blocks should follow, which are the largest among the files that matter most.

        Those are the files that are costly to read again, and among them the ones that need no resampling. The store
        serves the other files.
        """
        files = list(self.placements)
        costly = [file for file in files if not file.is_plain] or files
        leading = [file for file in costly if self.placements[file].shift] or costly
        shapes = []
        for file in leading:
            shapes.append(self.placements[file].block_shape(file.block_shape, file.is_plain))
        # A strip, which spans the image, yields to any true tile.
        true_tiles = [(rows, columns) for rows, columns in shapes if columns < self._grid.width]
        offset = self.placements[leading[0]].shift or (0, 0)
        return Tiling(max(true_tiles or shapes), offset)

    def fetches(self, window: Window) -> list[Callable[[], None]]:
        """Return the calls that fetch what servers have yet to send for a window."""
        calls = []
        for read in self._band_reads + self._mask_reads:
            if not read.file.raster.is_remote:
                continue
            tiles = self._tiles(read)
            if tiles:
                in_file = self.placements[read.file].lookup(window).source
                calls += tiles.fetches(in_file)
        return calls

    def read(
        self, window: Window, at: np.ndarray | None = None, keep: bool = False
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the pixels as (bands, n), and where the files cover them and their own masks admit them."""
        return self._read(self._band_reads + self._mask_reads, window, at, keep)

    def values(self, window: Window) -> np.ndarray:
        """Return a window's pixels as (bands, n), without reading the files' masks."""
        pixels, _ = self._read(self._band_reads, window, None, keep=True)
        return pixels

    def _read(
        self, reads: Sequence[_Read], window: Window, at: np.ndarray | None, keep: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Read a window, or only the pixels `at` some positions in it.

        Return the pixels as (bands, n), and which of them every file covers and no mask band hides, or None if all.
        """
        lookups = {file: placement.lookup(window) for file, placement in self.placements.items()}
        tiles_of = {read: self._tiles(read) for read in reads}
        wait_for_servers(self.fetches(window))
        _share_out_decoding(tiles_of, lookups, keep)

        places = None
        shape: tuple[int, ...] = (window.height, window.width)
        if at is not None:
            places = np.divmod(at, window.width)
            shape = at.shape
        pixels = np.empty((self._band_count, *shape), self.dtype)
        masks = [_covered(lookup.covered, places) for lookup in lookups.values() if lookup.covered is not None]
        for read, tiles in tiles_of.items():
            if read.destination:
                target = pixels[read.destination]
            else:
                target = np.empty((len(read.picks or read.indexes), *shape), bool)
            if places:
                _read_places(target, read, tiles, lookups[read.file], places, keep)
            else:
                _read_window(target, read, tiles, lookups[read.file], keep)
            if not read.destination:
                masks.append(np.asarray(target.all(axis=0)))

        pixels = pixels.reshape(self._band_count, -1)
        if not masks:
            return pixels, None
        return pixels, np.logical_and.reduce(masks).ravel()


def _share_out_decoding(tiles_of: dict[_Read, Tiles | None], lookups: dict[RasterFile, Lookup], keep: bool) -> None:
    """Decode first what no other thread is decoding, so that threads do not all queue for the same tile."""
    tiled = {read: tiles for read, tiles in tiles_of.items() if tiles}
    if len(tiled) > 1:
        for read, tiles in tiled.items():
            tiles.decode_if_free(lookups[read.file].source, keep)


def _covered(covered: np.ndarray, places: Places | None) -> np.ndarray:
    """Return where a file covers the pixels that are being read."""
    if places is None:
        return covered
    return covered[places]


def _read_places(
    target: np.ndarray, read: _Read, tiles: Tiles | None, lookup: Lookup, places: Places, keep: bool
) -> None:
    """Read some pixels of a window into `target`, which is (bands, n)."""
    rows, columns = lookup.under(*places)
    if tiles:
        values = tiles.pick(lookup.source, rows, columns, keep)
    elif len(rows):
        top = int(rows.min())
        needed = lookup.source._replace(top=lookup.source.top + top, height=int(rows.max()) + 1 - top)
        values = _from_gdal(read, needed)[:, rows - top, columns]
    else:
        return
    target[:] = read.wanted(values)


def _read_window(target: np.ndarray, read: _Read, tiles: Tiles | None, lookup: Lookup, keep: bool) -> None:
    """Read a whole window into `target`, which is (bands, rows, columns)."""
    window = lookup.source
    if read.picks and not tiles:  # All the bands are read as stored, and are quickest to part as a whole.
        every_band = np.empty((len(read.indexes), window.height, window.width), target.dtype)
        values = read.wanted(_from_gdal(read, window, every_band))
        lookup.place(values.astype(target.dtype, copy=False), target)
        return

    straight_into = None
    is_resampled = lookup.rows is not None
    if read.destination and not read.picks and not is_resampled:  # This saves a copy.
        straight_into = target
    if tiles:
        values = tiles.read(window, keep, straight_into)
    else:
        values = _from_gdal(read, window, straight_into)
    if values is target:
        return
    values = read.wanted(values)
    if not read.destination:
        values = values != 0
    lookup.place(values, target)


def _from_gdal(read: _Read, window: Window, target: np.ndarray | None = None) -> np.ndarray:
    """Read a window straight from GDAL, without the store of tiles.

    Bands are read into `target`, which is then the result, if it has their stored type. Masks never are.
    """
    file = read.file
    indexes = list(read.indexes)
    if read.is_mask:
        with file.raster.dataset() as dataset:
            return dataset.read_masks(indexes, window=window.ranges)
    dtype = file.raster.dtypes[indexes[0] - 1]
    if target is not None and target.dtype != dtype:
        target = None
    can_read_as_stored = file.raster.is_direct and file.is_interleaved and len(indexes) == file.count
    if not can_read_as_stored:
        return file.raster.read(indexes, window, target)

    # GDAL is quickest at copying the bytes as they lie, pixel by pixel, and our kernel at parting them into bands.
    stored = np.empty((window.height, window.width, file.count), dtype)
    by_band = stored.transpose(2, 0, 1)
    file.raster.read(indexes, window, by_band)
    if target is None:
        return by_band
    unpack(stored, range(file.count), target)
    return target
