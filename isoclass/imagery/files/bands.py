"""What the bands of an input file are: data, alpha or a quality layer, and how the file stores them."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags

from isoclass.bands.info import BandInfo, Units, nanometres, words_in
from isoclass.errors import FileError
from isoclass.imagery.naming import describe_band, stem_of
from isoclass.imagery.quality import QualityLayer, quality_layer
from isoclass.imagery.stored import StoredBand
from isoclass.io.raster.dataset import CUBE_DRIVERS, Raster
from isoclass.io.raster.formats import QUANTITY_TAG
from isoclass.io.raster.grid import Grid
from isoclass.limits import MAX_STORED_BANDS
from isoclass.records import keyword_record
from isoclass.runtime import journal

TRUE_ALPHA_SHARE = 0.9  # of the pixels that are not transparent, the share that is wholly opaque
ALPHA_ROWS = 64  # An alpha band is judged by at most so many rows and columns, spread over it.
ALPHA_COLUMNS = 2048
PRIMARY_COLOURS = {ColorInterp.red: "red", ColorInterp.green: "green", ColorInterp.blue: "blue"}


@keyword_record
class RasterFile:
    """An open file, and how it stores its bands."""

    raster: Raster
    grid: Grid
    count: int  # of its bands, with any alpha
    alphas: tuple[int, ...]  # the indexes of the bands that mask the others
    block_shape: tuple[int, int]
    is_plain: bool  # cheaper to read again than to keep
    is_interleaved: bool  # stored pixel by pixel
    is_paletted: bool

    @property
    def name(self) -> str:
        """Its path, as the user gave it."""
        return self.raster.path


@keyword_record
class Band(StoredBand):
    """One band of an open file."""

    source: RasterFile
    mask_index: int | None  # the band whose GDAL mask applies to this one
    is_in_product: bool = False  # or in a composite of products, so that reports give its true values


def read_bands(raster: Raster) -> list[Band]:
    """Return the bands of a file, apart from any alpha."""
    with raster.dataset() as dataset:
        if dataset.count > MAX_STORED_BANDS:
            raise FileError(
                f"{raster.path} has {dataset.count} bands, and the limit is {MAX_STORED_BANDS}; cut it down first"
            )
        file = _describe_file(raster, dataset)
        indexes = [index for index in dataset.indexes if index not in file.alphas]
        stem = stem_of(raster.path)
        layer_by_file_name = _layer_by_file_name(stem, dataset, len(indexes))
        bad_indexes = _bad_indexes(dataset)

        # rasterio builds each of these anew whenever it is asked.
        descriptions = raster.band_names or dataset.descriptions
        dtypes = dataset.dtypes
        scales = dataset.scales
        offsets = dataset.offsets
        nodata_values = _nodata_values(dataset)
        mask_flags = dataset.mask_flag_enums
        interpretations = dataset.colorinterp

        bands = []
        for index in indexes:
            position = index - 1
            description = descriptions[position] or ""
            tags = _band_tags(dataset, index)
            info = describe_band(
                description,
                stem,
                place=(index, len(indexes)),
                scale=scales[position],
                offset=offsets[position],
                wavelength=_tagged_wavelength(tags),
            )
            info = _with_own_tags(info, tags)
            info = replace(info, shown_as=PRIMARY_COLOURS.get(interpretations[position]))
            mask_index = _mask_index(index, mask_flags[position], nodata_values[position])
            band = Band(
                source=file,
                index=index,
                info=info,
                dtype=np.dtype(dtypes[position]),
                nodata=nodata_values[position],
                mask_index=mask_index,
                has_mask=mask_index is not None or bool(file.alphas),
                quality=layer_by_file_name or quality_layer(description),
                is_bad=index in bad_indexes,
                is_in_product=QUANTITY_TAG in tags,
            )
            bands.append(band)
        return bands


def named_by_files(bands: Sequence[Band]) -> list[Band]:
    """Give each nameless band that is alone in its file the words that tell its file from the others."""
    words = {band.source: words_in(stem_of(band.source.name)) for band in bands if band.info.place is None}
    if not words:
        return list(bands)
    shared = set.intersection(*map(set, words.values()))

    named = []
    for band in bands:
        if band.source in words and not band.info.name:
            band = _named_by_words(band, words[band.source], shared)
        named.append(band)
    return named


def _named_by_words(band: Band, words: list[str], shared: set[str]) -> Band:
    """Return the band named by those `words` of its file's name that are not `shared` by all the files."""
    own = [word for word in words if word not in shared]
    if not own:  # Then only a common name at the end, as in scene_red.tif, names the band.
        own = [word for word in words[-1:] if BandInfo.named(word).common_name]
    info = BandInfo.named("_".join(own))
    info = replace(info, units=band.info.units, wavelength=band.info.wavelength or info.wavelength)
    return replace(band, info=info)


def _describe_file(raster: Raster, dataset: Any) -> RasterFile:
    """Gather what decides how a file is read: its grid, its bands and the way its pixels are stored."""
    if raster.deflated:  # Its own tags decide, which no sidecar overrides.
        is_plain = False
        is_interleaved = raster.deflated.samples > 1
        block_shape = raster.deflated.block_shape
    else:
        is_plain = dataset.driver == "ENVI" or (dataset.driver == "GTiff" and dataset.compression is None)
        is_interleaved = dataset.count > 1 and dataset.tags(ns="IMAGE_STRUCTURE").get("INTERLEAVE") == "PIXEL"
        block_shape = _block_shape(dataset)
    return RasterFile(
        raster=raster,
        grid=Grid.of(dataset),
        count=dataset.count,
        alphas=_alphas(raster.path, dataset),
        block_shape=block_shape,
        is_plain=is_plain,
        is_interleaved=is_interleaved,
        is_paletted=_is_paletted(dataset),
    )


def _layer_by_file_name(stem: str, dataset: Any, band_count: int) -> QualityLayer | None:
    """Return the quality layer that a whole file is named for, if it can be one."""
    layer = quality_layer(stem, is_rgb=tuple(dataset.dtypes) == ("uint8",) * 3)
    if layer is None or band_count == 1:
        return layer
    if layer.name.lower().startswith(("tci", "udm")):  # These layers have several bands.
        return layer
    return None  # A stack is often named for what masked it.


def _bad_indexes(dataset: Any) -> set[int]:
    """Return the bands that an ENVI header's list marks with a 0."""
    if dataset.driver != "ENVI":
        return set()
    flags = re.findall(r"[\d.]+", dataset.tags(ns="ENVI").get("bbl", ""))
    return {index for index, flag in enumerate(flags, 1) if not flag.strip("0.")}


def _nodata_values(dataset: Any) -> Sequence[float | None]:
    """Return each band's nodata value. odc-stac saves that of a cube under a name that GDAL does not know."""
    if dataset.nodata is None and dataset.driver in CUBE_DRIVERS:
        tags = dataset.tags() | dataset.tags(1)
        with suppress(KeyError, ValueError):
            return [float(tags["nodata"])] * dataset.count
    return dataset.nodatavals


def _band_tags(dataset: Any, index: int) -> dict[str, str]:
    """Return a band's tags, with their keys in lower case."""
    tags = dataset.tags(index) | dataset.tags(index, ns="IMAGERY")
    return {key.lower(): value for key, value in tags.items()}


def _with_own_tags(info: BandInfo, tags: dict[str, str]) -> BandInfo:
    """Add to a band's description what isoclass wrote of it: its quantity, and how it sums up a season."""
    if QUANTITY_TAG in tags:
        info = replace(info, units=replace(info.units or Units(), quantity=tags[QUANTITY_TAG]))
    if "composite" in tags:
        from isoclass.bands.summary import Summary

        with suppress(ValueError):  # Then the tag is another program's.
            info = replace(info, summary=Summary.from_fields(tags))
    return info


def _tagged_wavelength(tags: dict[str, str]) -> float | None:
    """Return the wavelength in nanometres that a band's tags give, or None if they give no usable one."""
    try:
        if tags.get("central_wavelength_um"):
            return nanometres(float(tags["central_wavelength_um"]), "um")
        return nanometres(float(tags.get("wavelength", 0)), "")
    except ValueError:
        return None


def _is_paletted(dataset: Any) -> bool:
    """Return whether the first band has a colour table, other than a ramp of greys, which changes nothing."""
    if dataset.colorinterp[0] != ColorInterp.palette:
        return False
    try:
        table = dataset.colormap(1)
    except ValueError:  # It has no colour table after all.
        return False
    colours = np.array(list(table.values()))[:, :3]
    are_greys = not np.ptp(colours, axis=1).any()
    never_darken = (np.diff(colours[:, 0]) >= 0).all()
    return not (are_greys and never_darken)


def _alphas(path: str, dataset: Any) -> tuple[int, ...]:
    """Return the indexes of the alpha bands. One that is tagged as alpha but holds data is left out, with a note."""
    alphas = []
    for index, role in enumerate(dataset.colorinterp, 1):
        if role != ColorInterp.alpha:
            continue
        if dataset.count > 1 and _is_true_alpha(dataset, index):
            alphas.append(index)
        else:
            journal.note(f"band {index} of {path} is tagged as alpha but holds data; it is used as a band")
    return tuple(alphas)


def _is_true_alpha(dataset: Any, index: int) -> bool:
    """Return whether nearly all of a band is either transparent or wholly opaque."""
    rows = min(dataset.height, ALPHA_ROWS)
    columns = min(dataset.width, ALPHA_COLUMNS)
    values = dataset.read(index, out_shape=(rows, columns))
    visible = values[values != 0]
    if not len(visible):
        return True
    full_scale = 1
    if values.dtype.kind in "iu":
        full_scale = np.iinfo(values.dtype).max
    is_opaque = (visible == 255) | (visible == full_scale)
    return is_opaque.mean() >= TRUE_ALPHA_SHARE


def _mask_index(index: int, flags: Sequence[MaskFlags], nodata: float | None) -> int | None:
    """Return the band whose GDAL mask must be read for this one, if any must."""
    if MaskFlags.all_valid in flags or MaskFlags.alpha in flags:
        return None
    if MaskFlags.per_dataset in flags:
        return 1
    if MaskFlags.nodata in flags and nodata is not None:
        return None  # Comparing with the value is faster than reading the mask.
    return index


def _block_shape(dataset: Any) -> tuple[int, int]:
    """Return the rows and columns of the pieces in which a file is cheapest to read."""
    if dataset.driver == "VRT":
        shape = _block_shape_behind(dataset)
        if shape:
            return shape
    rows, columns = dataset.block_shapes[0]
    if rows == 1 and columns == dataset.width and _is_one_compressed_strip(dataset):
        return dataset.height, columns
    return rows, columns


def _block_shape_behind(vrt: Any) -> tuple[int, int] | None:
    """Return the shape of the blocks of the first file that a VRT reads, or None if that cannot be learnt.

    The VRT's own blocks say nothing about what is cheap to read.
    """
    files = vrt.files[1:]  # GDAL lists the VRT itself first.
    if not files:
        return None
    first_path = files[0]
    if first_path.endswith((".ovr", ".msk")) or not os.path.isfile(first_path):
        return None
    try:
        with Raster(first_path).dataset() as first:
            rows, columns = first.block_shapes[0]
            if columns == first.width:
                return rows, vrt.width
            return rows, columns
    except FileError:  # It is a raw file, which only the VRT describes.
        return None


def _is_one_compressed_strip(dataset: Any) -> bool:
    """Return whether a band is one strip, which GDAL shows as many rows but can decode only from the top."""
    if dataset.driver != "GTiff" or not dataset.compression:
        return False

    def starts_a_strip(row: int) -> bool:
        return bool(dataset.get_tag_item(f"BLOCK_OFFSET_0_{row}", "TIFF", 1))

    return starts_a_strip(0) and not starts_a_strip(1) and not starts_a_strip(dataset.height - 1)
