"""Prove a raster whole, where GDAL would read its missing end as zeros."""

import math
import os
import struct
from collections.abc import Iterator
from itertools import product
from typing import Any, BinaryIO
from xml.etree import ElementTree

import numpy as np
from rasterio.enums import Interleaving

from isoclass.errors import FileError

NETCDF_TYPE_BYTES = (0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8)
NETCDF_STREAMING = 0xFFFFFFFF  # in place of a count of records


def check_whole(dataset: Any, file: str) -> None:
    """`file` is the local file behind the dataset."""
    for path, expected in _declared_sizes(dataset, file).items() if os.path.isfile(file) else ():
        if os.path.isfile(path) and (actual := os.path.getsize(path)) < expected:
            raise FileError(f"{path} is truncated: it has {actual:,} of {expected:,} bytes; fetch it again")


def _declared_sizes(dataset: Any, file: str) -> dict[str, int]:
    if dataset.driver == "VRT":
        return _raw_sources(dataset, os.path.dirname(file))
    if dataset.driver == "ENVI" and os.path.isfile(dataset.name):
        header = dataset.tags(ns="ENVI")
        size = dataset.width * dataset.height * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
        return {file: int(header.get("header_offset", 0)) + size} if header.get("file_compression", "0") == "0" else {}
    if dataset.driver in ("PCIDSK", "netCDF"):
        with open(file, "rb") as content:
            magic = content.read(4)
            if magic == b"PCID":
                return {file: 512 * int(content.read(28)[12:])}  # the header counts 512-byte blocks
            if magic[:3] == b"CDF":
                return {file: _classic_netcdf_size(content, magic[3])}
    return {}


def _raw_sources(dataset: Any, folder: str) -> dict[str, int]:
    sizes: dict[str, int] = {}
    document = ElementTree.fromstring(dataset.tags(ns="xml:VRT").get("xml:VRT", "<none/>"))
    for band, dtype in zip(document.iterfind("VRTRasterBand"), dataset.dtypes):
        if band.get("subClass") == "VRTRawRasterBand" and (name := band.find("SourceFilename")) is not None:
            start, across, down = (int(band.findtext(f"{each}Offset", "0")) for each in ("Image", "Pixel", "Line"))
            end = start + max(across, 0) * (dataset.width - 1) + max(down, 0) * (dataset.height - 1)
            path = os.path.join(folder if name.get("relativeToVRT") == "1" else "", name.text or "")
            sizes[path] = max(sizes.get(path, 0), end + np.dtype(dtype).itemsize)
    return sizes


def _classic_netcdf_size(file: BinaryIO, version: int) -> int:
    """Where the last variable ends, by the header: lists of dimensions, attributes and variables."""

    def number(form: str = "Q" if version == 5 else "I") -> int:
        return struct.unpack(f">{form}", file.read(struct.calcsize(form)))[0]

    def skip(size: int) -> None:
        file.seek(size + -size % 4, os.SEEK_CUR)

    def named_entries() -> Iterator[None]:
        number("I")  # the list's tag
        for _ in range(number()):
            skip(number())
            yield

    def skip_attributes() -> None:
        for _ in named_entries():
            skip(NETCDF_TYPE_BYTES[number("I")] * number())

    records, lengths = number(), [number() for _ in named_entries()]
    skip_attributes()
    ends, in_records = [0], []
    for _ in named_entries():
        shape = [lengths[number()] for _ in range(number())]
        skip_attributes()
        size = NETCDF_TYPE_BYTES[number("I")] * math.prod(filter(None, shape))
        number()  # the size again, padded
        end = number("I" if version == 1 else "Q") + size
        if 0 in shape:
            in_records.append((end, size))
        else:
            ends.append(end)
    if 0 < records < NETCDF_STREAMING:
        ends += [end + (records - 1) * sum(size for _, size in in_records) for end, _ in in_records]
    return max(ends)


def has_every_block(dataset: Any) -> bool:
    """Whether a local TIFF reaches the end of its last strip or tile."""
    (rows, columns), size = dataset.block_shapes[0], os.path.getsize(dataset.name)
    bands = dataset.indexes[:1] if dataset.interleaving == Interleaving.pixel else dataset.indexes
    blocks = product(bands[::-1], range(-(-dataset.height // rows))[::-1], range(-(-dataset.width // columns))[::-1])
    for band, row, column in blocks:
        end = sum(
            int(dataset.get_tag_item(f"BLOCK_{item}_{column}_{row}", "TIFF", band) or 0) for item in ("OFFSET", "SIZE")
        )
        if end >= size:  # a block that ends just where the file does is its last; usually the first one tried
            return end == size
    return True
