"""Prove a written image whole. GDAL often reports nothing when a write fails."""

import os
import zlib
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import rasterio

from isoclass.errors import FileError
from isoclass.io.raster import stored_legend
from isoclass.io.raster.dataset import Raster
from isoclass.io.raster.formats import COMMAND_TAG
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.window import Window
from isoclass.io.staging import StagedOutput, writing
from isoclass.runtime import system
from isoclass.runtime.parallel import Executor

SIDECAR_ENDS = {".hdr": b"\n", ".aux.xml": b"</PAMDataset>\n"}  # how a whole one ends, by its suffix


class Damaged(Exception):
    """A written image is not whole. The text is the cause."""


def checksum(values: np.ndarray) -> int:
    """Return the checksum by which a block's values are compared."""
    content: Any = np.ascontiguousarray(values).reshape(-1).view(np.uint8).data
    try:
        from imagecodecs import deflate_crc32  # It is ten times as fast as zlib's.
    except ImportError:
        return zlib.crc32(content)
    return deflate_crc32(content)


def read_back(
    path: str, checksums: Sequence[tuple[Window, int]], categories: list[str] | None, executor: Executor
) -> Grid:
    """Return the grid of a written image. Raise Damaged unless it has these pixels, our tags and these class names."""
    try:
        with closing(Raster(path)) as raster:
            has_pixels = _has_pixels(raster, checksums, executor)
            with raster.dataset() as dataset:
                _read_overviews(dataset)
                if has_pixels and _has_metadata(dataset, categories):
                    return Grid.of(dataset)
    except FileError:
        pass
    raise Damaged("it does not read back as written")


def tidy_sidecars(staged: StagedOutput) -> None:
    """Take the staging folder out of the sidecars, where GDAL notes it. Raise Damaged if one is cut short."""
    folder = os.fsencode(staged.folder + os.sep)
    for path in Path(staged.folder).iterdir():
        for suffix, proper_end in SIDECAR_ENDS.items():
            if not path.name.endswith(suffix):
                continue
            content = path.read_bytes().replace(folder, b"")
            if not content.endswith(proper_end):
                raise Damaged("a sidecar file was cut short")
            with writing(staged.target):
                path.write_bytes(content)


def prove_room(path: str) -> None:
    """Raise OSError if the disk or a limit leaves no room after a file, by appending bytes and removing them again.

    Some drivers write their metadata last, and say nothing if it does not fit. Then nothing more fits either.
    """
    with open(path, "ab", buffering=0) as file:
        size = file.tell()
        disk_block = bytes(system.disk_block_bytes(file))
        try:
            file.write(disk_block)
            file.write(disk_block)  # A write that fits in part raises no error, but the next one does.
        finally:
            file.truncate(size)


def _has_pixels(raster: Raster, checksums: Sequence[tuple[Window, int]], executor: Executor) -> bool:
    """Return whether the windows add up to the whole image, and each reads back with its checksum."""
    windows = [window for window, _ in checksums]
    expected = [value for _, value in checksums]
    found = list(executor.map(partial(_stored_checksum, raster), windows))
    covers_image = sum(window.size for window in windows) == raster.whole.size
    return covers_image and found == expected


def _stored_checksum(raster: Raster, window: Window) -> int:
    with raster.dataset() as dataset:
        return checksum(dataset.read(window=window.ranges))


def _has_metadata(dataset: Any, categories: list[str] | None) -> bool:
    """Return whether a dataset has the tag of our command, and begins its class names with any that are given."""
    if COMMAND_TAG not in dataset.tags():
        return False
    if not categories:
        return True
    stored = stored_legend.read_category_names(dataset)
    return stored[: len(categories)] == categories


def _read_overviews(dataset: Any) -> None:
    """Read every block of every overview, for GDAL to fail on one that is damaged."""
    for level in range(len(dataset.overviews(1))):
        with rasterio.open(dataset.name, overview_level=level) as overview:
            for _, window in overview.block_windows(1):
                overview.read(window=window)
