"""Prove a written image whole. GDAL often reports nothing when a write fails."""

import os
import zlib
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import rasterio

from isoclass.errors import FileError
from isoclass.io.publish import StagedOutput, writing
from isoclass.io.raster import stored_legend
from isoclass.io.raster.dataset import Raster
from isoclass.io.raster.formats import COMMAND_TAG
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.window import Window
from isoclass.runtime.parallel import Executor


class Damaged(Exception):
    """Its text is the cause."""


def verify(
    path: str, checksums: Sequence[tuple[Window, int]], grid: Grid, categories: list[str] | None, executor: Executor
) -> bool:
    """Read it back and compare. Returns whether it also lies where it should."""
    try:
        with closing(Raster(path)) as raster:
            sums = executor.map(partial(_checksum, raster), [window for window, _ in checksums])
            is_whole = list(sums) == [expected for _, expected in checksums]
            with raster.dataset() as dataset:
                is_whole &= COMMAND_TAG in dataset.tags() and _overviews_read(dataset)
                is_in_place = grid.lies_as(Grid.of(dataset))
                if categories:
                    is_whole &= stored_legend.read_category_names(dataset)[: len(categories)] == categories
    except FileError:
        is_whole = False
    if not is_whole or sum(window.size for window, _ in checksums) != grid.window.size:
        raise Damaged("it does not read back as written")
    return is_in_place


def tidy_sidecars(staged: StagedOutput) -> None:
    """GDAL notes the staging folder in an ENVI header, and does not notice a sidecar cut short."""
    for path in Path(staged.folder).iterdir():
        if path.name.endswith((".hdr", ".aux.xml")):
            text = path.read_bytes().replace(os.fsencode(staged.folder + os.sep), b"")
            if not text.endswith(b"</PAMDataset>\n" if path.suffix == ".xml" else b"\n"):
                raise Damaged("a sidecar file was cut short")
            with writing(staged.target):
                path.write_bytes(text)


def prove_room(path: str) -> None:
    """Some drivers write their metadata last, and say nothing if it does not fit. Then nothing more fits either."""
    with open(path, "ab", buffering=0) as file:
        size = file.tell()
        try:
            for _ in range(2):  # a write that fits in part raises no error
                file.write(bytes(os.fstat(file.fileno()).st_blksize))
        finally:
            file.truncate(size)


def _checksum(raster: Raster, window: Window) -> int:
    with raster.dataset() as dataset:
        return zlib.crc32(dataset.read(window=window.ranges))


def _overviews_read(dataset: Any) -> bool:
    for level in range(len(dataset.overviews(1))):
        with rasterio.open(dataset.name, overview_level=level) as overview:
            for _, window in overview.block_windows(1):
                overview.read(window=window)
    return True
