"""Keep the last input from being replaced, when a user forgets to end a command with the name of its output.

These checks come before those of the function, whose advice to use --overwrite would be the wrong one.
"""

import os
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from isoclass.errors import FileError, UsageError
from isoclass.io.image_names import split_image_name


class _Glance(NamedTuple):
    """What the checks need to know of a raster."""

    band_count: int
    shape: tuple[int, int]
    is_ours: bool


def guard_last_input(out: str, inputs: Sequence[str], any_raster: bool = False) -> None:
    """Refuse an output that looks like the last of the inputs.

    That is a satellite product, or another program's raster if every input is a file of one band. With `any_raster`,
    such a raster is refused whatever the inputs are.
    """
    if not os.path.isfile(out):
        return
    from isoclass.imagery.files.inputs import is_product

    if is_product(out):
        raise UsageError(f"{out} is a product, and is never replaced; end with a name for the output")
    existing = _glance(out)
    if existing and not existing.is_ours and (any_raster or _band_files(inputs)):
        raise _looks_like_a_band(out, f", or write OUT={out} `overwrite` to replace it")


def guard_picture(out: str, images: Sequence[str]) -> None:
    """Refuse to write a picture over what looks like the last of the band files in `images`.

    That is another program's raster of the same size as one of them. An earlier picture has another size.
    """
    if not images or not os.path.isfile(out):
        return
    existing = _glance(out)
    if existing and not existing.is_ours and existing.shape in {band.shape for band in _band_files(images)}:
        raise _looks_like_a_band(out, "")


def _band_files(inputs: Sequence[str]) -> list[_Glance]:
    """Describe each input if every one is a raster of one band, and otherwise return an empty list."""
    bands = []
    for name in inputs:
        found = _glance(split_image_name(name)[0].path)
        if not found or found.band_count != 1:
            return []
        bands.append(found)
    return bands


def _glance(path: str) -> _Glance | None:
    """Return a raster's band count, its shape and whether isoclass wrote it, or None if it cannot be opened."""
    from isoclass.io.raster.dataset import Raster, gdal_environment
    from isoclass.io.raster.formats import COMMAND_TAG
    from isoclass.limits import DEFAULT_MEMORY

    try:
        with gdal_environment(DEFAULT_MEMORY), closing(Raster(path)) as raster, raster.dataset() as dataset:
            return _Glance(dataset.count, dataset.shape, COMMAND_TAG in dataset.tags())
    except FileError:
        return None


def _looks_like_a_band(path: str, further_remedy: str) -> FileError:
    return FileError(
        f"{path} is a raster that isoclass did not write, and looks like the last input; "
        f"add an output name{further_remedy}"
    )
