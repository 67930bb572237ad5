"""Turn the arguments of public functions into requests, and check those that depend on each other."""

import os
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from typing import Any

from isoclass.addresses import public_name
from isoclass.errors import UsageError
from isoclass.io.image_names import split_band_name, split_image_name
from isoclass.io.request import ImageRequest, Input, MapRequest, MaskRequest, RasterTarget, SitesRequest, ValueRange
from isoclass.options import Extent, FormatOptions, Mask, SiteOptions, Values
from isoclass.parameters import Path, checked

Options = Mapping[str, Any]


def is_path(given: object) -> bool:
    """Return whether an argument names a file, as opposed to being an object in memory."""
    return isinstance(given, str | os.PathLike)


def as_words(classes: Iterable[str | int]) -> tuple[str, ...]:
    """Return the names or numbers of classes as a command line would give them."""
    return tuple(str(name_or_number) for name_or_number in classes)


def optional_path(path: Path | None) -> str | None:
    """Return a path as text, or None if there is none."""
    if path is None:
        return None
    return os.fspath(path)


def as_list(given: Any) -> list[Any]:
    """Return the items of a list, a tuple or an iterator. Anything else is one item."""
    is_plain_tuple = type(given) is tuple  # A named tuple, such as a Mask, is one item.
    if is_plain_tuple or isinstance(given, list | Iterator):
        return list(given)
    return [given]


def image_request(image: Any, options: Options) -> ImageRequest:
    """Make the request for an image: one or more paths, an array, an xarray object or a Source."""
    items = []
    for group in as_list(image):
        items += as_list(group)
    if not items or items[0] is None:
        raise UsageError("name at least one input image, before any output")
    inputs = []
    windows = {options.get("window")}
    pixels = None
    if all(map(is_path, items)):
        for item in items:
            file, window = split_image_name(os.fspath(item))
            inputs.append(file)
            windows.add(window)
    elif len(items) == 1:
        (pixels,) = items
    else:
        pixels = _several_in_memory(items, "composite" in options)
    return ImageRequest(
        inputs=tuple(inputs),
        bands=options.get("bands"),
        window=_only_window(windows - {None}, options.get("bbox")),
        bbox=options.get("bbox"),
        masks=_mask_requests(options),
        nodata=_values(options.get("nodata")),
        keep_clouds=options.get("keep_clouds", False),
        resolution=options.get("resolution"),
        pixels=pixels,
        composite=_composite_rule(options.get("composite")),
        dates=_dates(options.get("dates")),
        area=_optional_input(options.get("area")),
        like=_optional_input(options.get("like")),
        further_layers=tuple(map(_further_layer, as_list(options.get("with_", [])))),
    )


def map_request(class_map: Any, options: Options) -> MapRequest:
    """Make the request for a map: a path, an array or a DataArray."""
    if len(as_list(class_map)) != 1:
        raise UsageError("give one map, as a path, an array or a DataArray")
    return MapRequest(**vars(image_request(class_map, options)), zero=options.get("zero"))


def sites_request(name: str, sites: Any, options: Options) -> SitesRequest:
    """Make the request for the sites or zones that were given as the parameter `name`."""
    if is_path(sites):
        path, band = split_band_name(os.fspath(sites))
        data = None
    else:
        path = f"`{name}`"
        band = None
        data = sites
    return SitesRequest(
        path,
        field=options.get("field"),
        layer=options.get("layer"),
        crs=_crs_text(options.get("sites_crs")),
        band=band,
        background=_values(options.get("background")),
        data=data,
    )


def optional_sites_request(name: str, sites: Any, options: Options) -> SitesRequest | None:
    """Make the request for sites that may be None, in which case no option may describe them."""
    if sites is not None:
        return sites_request(name, sites, options)
    _refuse_site_options(name, options)
    return None


def training_requests(training: Any, options: Options) -> tuple[SitesRequest, ...]:
    """Make a request for each file or object of training sites. A list of rows of numbers is one array of labels."""
    items = as_list(training)
    if not items or any(item is None for item in items):
        raise UsageError("`training` is empty; give a file or an object of sites, or a list of those")
    if isinstance(items[0], list | tuple | Real):
        items = [items]
    if len(items) == 1:
        return (sites_request("training", items[0], options),)
    return tuple(sites_request(f"training[{index}]", item, options) for index, item in enumerate(items))


def optional_training_requests(training: Any, options: Options) -> tuple[SitesRequest, ...]:
    """Make the requests for training sites that may be None, in which case no option may describe them."""
    if training is None:
        _refuse_site_options("training", options)
        return ()
    return training_requests(training, options)


def raster_target(out: Path, options: Options) -> RasterTarget:
    """Say where and how an image is to be written."""
    creation_options = tuple((str(key), str(value)) for key, value in options.get("co", {}).items())
    return RasterTarget(os.fspath(out), options.get("format"), creation_options)


def optional_raster_target(out: Path | None, options: Options) -> RasterTarget | None:
    """Say where and how an image is to be written, or return None if it is to stay in memory."""
    if out is not None:
        return raster_target(out, options)
    for option in FormatOptions.__annotations__:
        if option in options:
            raise UsageError(f"`{option}` describes the file `out`; drop it, or name one")
    return None


def _refuse_site_options(name: str, options: Options) -> None:
    """Refuse any option that describes the sites `name`, which were not given."""
    for option in SiteOptions.__annotations__:
        if option in options:
            raise UsageError(f"`{option}` goes with `{name}`; drop it, or add that")


def _several_in_memory(items: list[Any], are_scenes: bool) -> list[Any]:
    """Return a list of scenes in memory, or of bare arrays to stack. Refuse any other list."""
    if are_scenes and not any(map(is_path, items)):
        return items
    if all(hasattr(item, "__array_interface__") for item in items):  # Bare arrays have it, and DataArrays do not.
        return items
    raise UsageError("only files or bare arrays can be stacked; join xarray objects first, with xarray.concat")


def _optional_input(path: Path | None) -> str | None:
    """Return the name of an input in the form that shows no password or token, or None if there is none."""
    if path is None:
        return None
    return public_name(os.fspath(path))


def _further_layer(given: Any) -> Input:
    if not is_path(given):
        raise UsageError("`with_` takes files; save the layer as one")
    file, window = split_image_name(os.fspath(given))
    if window:
        raise UsageError(f"{file.path}: a further layer covers the image; put the window on the image")
    return file


def _composite_rule(text: str | None) -> str | None:
    """Return the name of a composite's rule in its usual spelling, or refuse it."""
    if text is None:
        return None
    from isoclass.bands.summary import RULE

    rule = text.strip().lower()
    if not RULE.fullmatch(rule):
        raise UsageError(
            f"`composite` cannot be {text[:60]!r}; give median, percentiles, month, quarter, or days such as 16d"
        )
    return rule


def _dates(given: object) -> Any:
    if given is None:
        return None
    from isoclass.io.dates import date_range

    return date_range(given)


def _only_window(windows: set[Any], bbox: tuple[float, ...] | None) -> tuple[int, ...] | None:
    """Return the window that was given, or None.

    Refuse two windows, a window with a `bbox`, and a window or `bbox` that has no area.
    """
    if len(windows) > 1 or (windows and bbox):
        raise UsageError("the part of the image is given in two ways; keep one of `window`, `bbox` and (SL,SS,NL,NS)")
    if bbox:
        west, south, east, north = bbox
        if west >= east or south >= north:
            raise UsageError("give `bbox` as west, south, east, north, with west under east and south under north")
    if not windows:
        return None
    window: tuple[int, ...] = windows.pop()
    _, _, width, height = window
    if not width or not height:
        raise UsageError("the width and height of `window` must be at least 1")
    return window


def _crs_text(crs: object) -> str | None:
    """Return as text a CRS that may be an EPSG number, or an object of rasterio's or pyproj's."""
    if crs is None:
        return None
    if isinstance(crs, Integral):
        return f"EPSG:{crs}"
    return str(crs)


def _values(given: Values) -> Any:
    """Return the pixel values that an option lists. The word "none" is an empty list, and None means not given."""
    if given == "none":
        return ()
    return given


def _mask_requests(options: Options) -> tuple[MaskRequest, ...]:
    """Make a request for each mask. A Mask has its own values and bits, and plain paths share those of the options."""
    masks = as_list(options.get("mask", []))
    shared_values = _mask_values(options.get("mask_values", ()))
    shared_bits = options.get("mask_bits", ())
    if (shared_values or shared_bits) and not masks:
        raise UsageError("`mask_values` and `mask_bits` need a `mask`; add one")
    requests = []
    for mask in masks:
        if isinstance(mask, Mask) and is_path(mask.path):
            path, band = split_band_name(os.fspath(mask.path))
            bits = checked("bits", Extent.__annotations__["mask_bits"], mask.bits)
            requests.append(MaskRequest(path, _mask_values(mask.values), bits, band))
        elif is_path(mask):
            path, band = split_band_name(os.fspath(mask))
            requests.append(MaskRequest(path, shared_values, shared_bits, band, is_shared=True))
        else:
            raise UsageError("`mask` takes files; save the mask as one, or set the image's hidden pixels to NaN")
    return tuple(requests)


def _mask_values(given: Any) -> tuple[float | ValueRange | str, ...]:
    """Turn the values that a mask keeps into numbers, ValueRanges and names of classes.

    A pair (low, high) includes both its ends. A Python `range` leaves out its stop, as usual.
    """
    if isinstance(given, range | Real | str):
        given = [given]
    chosen: list[Any] = []
    for item in given:
        if isinstance(item, range) and item.step == 1 and len(item) > 1:
            chosen.append(ValueRange(item[0], item[-1]))
        elif isinstance(item, range) and item:
            chosen.extend(item)
        elif isinstance(item, Real | str):
            chosen.append(item)
        elif isinstance(item, tuple | list) and len(item) == 2 and item[0] <= item[1]:
            chosen.append(ValueRange(*item))
        else:
            raise UsageError(f"`mask_values` holds {item!r}; give numbers, names, ranges, or pairs such as [(0, 40)]")
    return tuple(chosen)
