"""What the bands of an input file are: data, alpha or a quality layer, and what they are called."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags

from isoclass.errors import FileError
from isoclass.io.raster.dataset import Raster
from isoclass.io.raster.grid import Grid
from isoclass.limits import MAX_BANDS
from isoclass.runtime import journal
from isoclass.stats.signatures import BandName, band_titles

_QUALITY = re.compile(
    r"(?<![a-z0-9])(BQA|QA_[a-z]+|(pixel|cloud|radsat|ST)_QA|QA60|SCL|Fmask)(?![a-z0-9])", re.IGNORECASE
)
_BAND_TOKEN = re.compile(r"(?<![a-z0-9])B(?:AND)?(\d{1,3}A?(?:_VCID_\d)?)(?![a-z0-9])", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"(band|layer|channel)[ _]?\d+|Contents Not Specified", re.IGNORECASE)
TRUE_ALPHA_SHARE = 0.9  # of the pixels that are not transparent, the share that is wholly opaque


@dataclass(frozen=True, eq=False)
class Source:
    raster: Raster
    grid: Grid
    alphas: tuple[int, ...]  # band indexes that mask the others
    block_shape: tuple[int, int]
    is_plain: bool  # cheaper to read again than to keep
    is_interleaved: bool  # stored pixel by pixel
    count: int


@dataclass(frozen=True)
class Band:
    source: Source
    index: int  # in its file, from 1
    name: BandName
    dtype: np.dtype
    nodata: float | None
    mask_index: int | None  # the band whose GDAL mask applies to this one
    is_quality: bool

    @property
    def is_numbered(self) -> bool:
        """Named as a sensor's bands are, like B4."""
        return bool(_BAND_TOKEN.search(self.name or ""))

    @property
    def declares_validity(self) -> bool:
        return self.nodata is not None or self.mask_index is not None or bool(self.source.alphas)


def read_bands(raster: Raster) -> list[Band]:
    with raster.dataset() as dataset:
        if dataset.count > MAX_BANDS:
            raise FileError(f"{raster.path} has {dataset.count} bands, and the limit is {MAX_BANDS}; cut it down first")
        tagged = [index for index, role in enumerate(dataset.colorinterp, 1) if role == ColorInterp.alpha]
        alphas = tuple(index for index in tagged if dataset.count > 1 and _is_true_alpha(dataset, index))
        for index in sorted(set(tagged) - set(alphas)):
            journal.note(f"band {index} of {raster.path} is tagged as alpha but holds data; it is used as a band")
        is_plain = dataset.driver == "ENVI" or (dataset.driver == "GTiff" and dataset.compression is None)
        is_interleaved = dataset.count > 1 and dataset.tags(ns="IMAGE_STRUCTURE").get("INTERLEAVE") == "PIXEL"
        source = Source(
            raster, Grid.of(dataset), alphas, _block_shape(dataset), is_plain, is_interleaved, dataset.count
        )
        file_name = os.path.basename(raster.path)
        is_lone = dataset.count - len(alphas) == 1
        details = zip(dataset.descriptions, dataset.dtypes, dataset.nodatavals, dataset.mask_flag_enums)
        return [
            Band(
                source,
                index,
                _name(description, file_name if is_lone else ""),
                np.dtype(dtype),
                nodata,
                _mask_index(index, flags, nodata),
                bool((is_lone and _QUALITY.search(file_name)) or _QUALITY.fullmatch(description or "")),
            )
            for index, (description, dtype, nodata, flags) in enumerate(details, 1)
            if index not in alphas
        ]


def _is_true_alpha(dataset: Any, index: int) -> bool:
    values = dataset.read(index, out_shape=(min(dataset.height, 64), min(dataset.width, 2048)))
    values = values[values != 0]
    opaque = (values == 255) | (values == (np.iinfo(values.dtype).max if values.dtype.kind in "iu" else 1))
    return not len(values) or opaque.mean() >= TRUE_ALPHA_SHARE


def _mask_index(index: int, flags: Sequence[MaskFlags], nodata: float | None) -> int | None:
    if MaskFlags.all_valid in flags or MaskFlags.alpha in flags:
        return None
    if MaskFlags.per_dataset in flags:
        return 1
    # Comparing with the nodata value is faster, where rasterio can tell it.
    return None if MaskFlags.nodata in flags and nodata is not None else index


def _block_shape(dataset: Any) -> tuple[int, int]:
    """A VRT's own blocks say nothing about what is cheap to read; its first file's do."""
    if dataset.driver == "VRT":
        for name in dataset.files[1:2]:
            if not name.endswith((".ovr", ".msk")) and os.path.isfile(name):
                try:
                    with Raster(name).dataset() as first:
                        rows, columns = first.block_shapes[0]
                        return rows, dataset.width if columns == first.width else columns
                except FileError:  # a raw file, which only the VRT describes
                    break
    return dataset.block_shapes[0]


def _name(description: str | None, file_name: str) -> BandName:
    if description and description.strip() and not _PLACEHOLDER.fullmatch(description.strip()):
        return description.strip()
    tokens = _BAND_TOKEN.findall(file_name)
    return "B" + tokens[-1].upper() if tokens else None


def _key(name: BandName) -> str:
    return re.sub(r"^(?:sr_|st_)?b0*(?=\d)", "b", (name or "").casefold())


def matching_order(image: Sequence[BandName], stored: Sequence[BandName], image_path: str, path: str) -> list[int]:
    """The positions of the image's bands in the order of those stored in `path`."""
    here, there = [_key(name) for name in image], [_key(name) for name in stored]
    if sorted(here) == sorted(there) and here.count("") <= 1:
        order: list[int] = []
        for key in there:
            order.append(next(place for place, own in enumerate(here) if own == key and place not in order))
        return order
    agree_in_place = all(own == key or not own or not key for own, key in zip(here, there))
    if len(here) == len(there) and (agree_in_place or not (set(here) & set(there)) - {""}):
        if here != there:
            journal.note(f"the bands are matched by position to those of {path}: {', '.join(band_titles(stored))}")
        return list(range(len(here)))
    raise FileError(
        f"{path} is for {len(there)} bands ({', '.join(band_titles(stored))}), but {image_path} gives {len(here)} "
        f"({', '.join(band_titles(image))}); name the same bands, or choose them with --bands"
    )
