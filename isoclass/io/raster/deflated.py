"""Decode an ordinary DEFLATE TIFF with libdeflate, in half of GDAL's time. Whatever goes wrong is left to GDAL."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from isoclass.io.raster.byte_ranges import read_range, read_start, vsi_name
from isoclass.io.raster.dataset import LARGE_BYTES, Raster
from isoclass.io.raster.window import Window
from isoclass.kernels.pixels import deinterleave, undo_differences

GAP = 64  # bytes between two blocks that are still read as one


class Deflated(NamedTuple):
    """How a file's blocks are stored."""

    name: str  # as GDAL's own functions take it
    dtype: np.dtype
    block_shape: tuple[int, int]
    samples: int  # the bands in a block
    has_predictor: bool

    @classmethod
    def of(cls, raster: Raster, dataset: Any) -> "Deflated | None":
        """None for other files, and for those too small to repay loading the library."""
        tags, dtype = dataset.tags(ns="IMAGE_STRUCTURE"), np.dtype(dataset.dtypes[0])
        is_ordinary = (
            dataset.driver == "GTiff" and tags.get("COMPRESSION") == "DEFLATE" and "SOURCE_COLOR_SPACE" not in tags
        )
        predictor = tags.get("PREDICTOR", "1")
        if not is_ordinary or predictor not in ("1", "2") or "NBITS" in dataset.tags(1, ns="IMAGE_STRUCTURE"):
            return None
        is_large = dataset.width * dataset.height * dataset.count * dtype.itemsize >= LARGE_BYTES // 2
        # In these, a leap forward costs as much as reading all that lies between.
        if not (is_large or raster.is_remote) or "/vsizip" in (name := vsi_name(raster.name)) or "/vsigzip" in name:
            return None
        samples = dataset.count if tags.get("INTERLEAVE") == "PIXEL" else 1
        return (
            cls(name, dtype, stored_block_shape(dataset), samples, predictor == "2")
            if read_start(name, 2) == b"II"
            else None
        )

    def places(self, dataset: Any, index: int, window: Window) -> list[tuple[int, int, Window]]:
        """Where a band's blocks start and stop in the file, under a window that is made of whole blocks."""
        (rows, columns), blocks = self.block_shape, []
        for top, left in product(window.rows[::rows], window.columns[::columns]):
            keys = (f"BLOCK_{item}_{left // columns}_{top // rows}" for item in ("OFFSET", "SIZE"))
            start, size = (int(dataset.get_tag_item(key, "TIFF", index) or 0) for key in keys)
            if size < 2:
                raise OSError("a sparse file")
            blocks.append((start, start + size, Window(left, top, columns, rows)))
        return blocks

    def fetch(self, blocks: list[tuple[int, int, Window]]) -> list[tuple[Window, np.ndarray]]:
        runs: list[list[tuple[int, int, Window]]] = []
        for block in sorted(blocks):
            if not runs or not 0 <= block[0] - runs[-1][-1][1] <= GAP:
                runs.append([])
            runs[-1].append(block)
        fetched = []
        for run in runs:
            content = read_range(self.name, first := run[0][0], run[-1][1] - first)
            fetched += [(place, content[start - first : stop - first]) for start, stop, place in run]
        return fetched

    def decode(
        self, blocks: list[tuple[Window, np.ndarray]], indexes: Sequence[int], window: Window, target: np.ndarray
    ) -> None:
        from imagecodecs import deflate_decode

        for place, content in blocks:
            is_direct = place == window and self.samples == 1
            block = target if is_direct else np.empty((place.height, place.width, self.samples), self.dtype)
            part = window.clipped(place.grown(0)) or place
            row_bytes = place.width * self.samples * self.dtype.itemsize
            buffers: Any = content.data, block.reshape(-1).view(np.uint8).data
            if len(deflate_decode(buffers[0], out=buffers[1])) < part.height * row_bytes:
                raise OSError("a block is too short")
            if self.has_predictor:
                undo_differences(block.reshape(place.height, -1), self.samples)
            if not is_direct:
                if self.samples > 1:
                    block = deinterleave(block.reshape(-1, self.samples))[[index - 1 for index in indexes]]
                block = block.reshape(-1, place.height, place.width)
                target[:, *part.slices_in(window)] = block[:, : part.height, : part.width]


def stored_block_shape(dataset: Any) -> tuple[int, int]:
    """GDAL shows a band that is one compressed strip as many rows, and can decode those only from the top."""
    rows, columns = dataset.block_shapes[0]
    is_one_strip = (
        dataset.driver == "GTiff"
        and dataset.compression
        and (rows, columns) == (1, dataset.width)
        and dataset.get_tag_item("BLOCK_OFFSET_0_0", "TIFF", 1)
        and not dataset.get_tag_item("BLOCK_OFFSET_0_1", "TIFF", 1)
        and not dataset.get_tag_item(f"BLOCK_OFFSET_0_{dataset.height - 1}", "TIFF", 1)
    )
    return (dataset.height, columns) if is_one_strip else (rows, columns)
