"""Turn one tile of a file into an array: by our own reader of DEFLATE where it can, and otherwise through GDAL."""

import threading

import numpy as np

from isoclass.io.raster.dataset import Raster
from isoclass.io.raster.deflated import Fetched
from isoclass.io.raster.tile_store import TileStore
from isoclass.io.raster.window import Window

Prefetched = Fetched | np.ndarray  # what a server has sent for a tile: its stored blocks, or else its values


class TileDecoder:
    """Decodes some bands of one file, or with `is_mask`, their masks. Any thread may call it."""

    def __init__(self, raster: Raster, indexes: tuple[int, ...], is_mask: bool, store: TileStore) -> None:
        self.raster = raster
        self.indexes = list(indexes)
        self._is_mask = is_mask
        self._store = store
        if is_mask:
            self.dtype = np.dtype(np.uint8)
            self._deflated = None
        else:
            self.dtype = np.dtype(raster.dtypes[indexes[0] - 1])
            self._deflated = raster.deflated
        self.pixel_bytes = len(indexes) * self.dtype.itemsize
        # Our reader is trusted once a tile of it has equalled GDAL's. This is held while one from a server is compared.
        self._trial = threading.Lock()
        if self._deflated:
            self._trial = store.trials.setdefault(self._deflated.layout, self._trial)

    def shape_of(self, window: Window) -> tuple[int, int, int]:
        """Return the bands, rows and columns of a window's values."""
        return len(self.indexes), window.height, window.width

    def new_array(self, window: Window) -> np.ndarray:
        """Return an unfilled array for a window's values."""
        return np.empty(self.shape_of(window), self.dtype)

    def prefetch(self, tile: Window) -> Prefetched:
        """Fetch a tile from a server, and return its compressed blocks, or its values if it was decoded on the way."""
        if self._is_untried() and self._trial.acquire(blocking=False):
            # This tile is compared with GDAL's reading. GDAL's cache spares the server from sending it twice.
            try:
                blocks = self._stored_blocks(tile, via_cache=True)
                return self._from_blocks(tile, blocks, self.new_array(tile))
            finally:
                self._trial.release()
        return self._stored_blocks(tile) or self.read_through_gdal(tile)

    def blank(self, tile: Window, prefetched: Prefetched | None) -> np.ndarray | None:
        """Return a tile's values in an array that takes no memory, if it is known without decoding to be all alike."""
        if self._deflated is None or isinstance(prefetched, np.ndarray):
            return None
        try:
            with self.raster.watching_server():
                pixel = self._deflated.blank_pixel(self.indexes, tile, prefetched)
        except OSError:  # Decoding will meet the same trouble.
            return None
        if pixel is None:
            return None
        return np.broadcast_to(pixel[:, None, None], self.shape_of(tile))

    def decode(self, tile: Window, prefetched: Prefetched | None, target: np.ndarray) -> np.ndarray:
        """Fill `target` with a tile's values, and return it."""
        if isinstance(prefetched, np.ndarray):
            target[:] = prefetched
            return target
        if self._is_untried() and prefetched:
            with self._trial:  # Wait until the comparison with GDAL has ended.
                pass
        with self._store.room_to_decode(target.nbytes):
            blocks = prefetched or self._stored_blocks(tile)
            return self._from_blocks(tile, blocks, target)

    def read_through_gdal(self, window: Window, target: np.ndarray | None = None) -> np.ndarray:
        """Return any window's values, in `target` if that is given."""
        if self._is_mask:
            with self.raster.dataset() as dataset:
                return dataset.read_masks(self.indexes, out=target, window=window.ranges)
        return self.raster.read(self.indexes, window, target)

    def _is_untried(self) -> bool:
        """Return whether the file has our own DEFLATE reader, and that has yet to agree with GDAL on such a file."""
        deflated = self._deflated
        if deflated is None:
            return False
        if deflated.layout in self._store.trusted_layouts:
            deflated.is_trusted = True
        return not deflated.is_trusted

    def _stored_blocks(self, tile: Window, via_cache: bool = False) -> Fetched | None:
        """Return the compressed blocks of a tile, or None if it must be left to GDAL."""
        if self._deflated is None or not self._deflated.can_decode:
            return None
        try:
            with self.raster.watching_server():
                blocks = self._deflated.blocks(self.indexes, tile)
                return self._deflated.fetch(blocks, via_cache)
        except OSError:  # GDAL will read them, or say why it cannot.
            return None

    def _from_blocks(self, tile: Window, blocks: Fetched | None, target: np.ndarray) -> np.ndarray:
        """Fill `target` from a tile's compressed blocks, or through GDAL if there are none or our reader declines."""
        deflated = self._deflated
        if deflated and blocks:
            with self.raster.watching_server():  # A file that is replaced meanwhile looks damaged.
                if deflated.decode(self.raster.dataset, blocks, self.indexes, tile, target):
                    self._store.trusted_layouts.add(deflated.layout)
                    return target
        return self.read_through_gdal(tile, target)
