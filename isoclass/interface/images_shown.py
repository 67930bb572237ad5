"""The requests of a function that reads a map, and shows images with it."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from isoclass.errors import UsageError
from isoclass.io.arguments import as_list, image_request, is_path, map_request
from isoclass.io.paths import matching_files
from isoclass.io.request import ImageRequest, MapRequest, MaskRequest
from isoclass.options import BandChoice, Compositing, ProductChoice

Masks = tuple[MaskRequest, ...]


class ShownImageOptions(BandChoice, Compositing, ProductChoice, total=False):
    """The shared options that describe the images, and never the map."""


def map_and_images(
    class_map: Any, images: list[Any], options: Mapping[str, Any]
) -> tuple[MapRequest, list[ImageRequest]]:
    """Make the requests for a map and for some images, each of which is whatever `image_request` takes.

    `nodata` is the map's only if there is no image.
    """
    image_names = set(ShownImageOptions.__annotations__)
    if images:
        image_names.add("nodata")
    image_options = {name: value for name, value in options.items() if name in image_names}
    map_options = {name: value for name, value in options.items() if name not in image_names}
    if image_options and not images:
        raise UsageError(f"`{next(iter(image_options))}` describes an `image`; add one")

    requests = [image_request(_with_patterns_expanded(image), image_options) for image in images]
    if any(request.window for request in requests):
        raise UsageError("the picture covers the map; put the window on MAP, not on the image")
    request = map_request(class_map, map_options)
    if "composite" in options:
        scene_masks, map_masks = _part_masks(request.masks)
        request = replace(request, masks=map_masks)
        requests = [replace(image, masks=scene_masks) for image in requests]
    return request, requests


def _part_masks(masks: Masks) -> tuple[Masks, Masks]:
    """Return the masks that each scene of a composite has for itself, and the others, which are the map's.

    The former are patterns such as {stem}_CLM.tif, and names of bands. Values that were given once are meant for them.
    """
    from isoclass.imagery.scene_names import is_pattern

    of_scenes = []
    of_map = []
    for mask in masks:
        names_a_band = re.fullmatch(r"\w+", mask.path) and not os.path.exists(mask.path)
        if names_a_band or is_pattern(mask.path):
            of_scenes.append(mask)
        else:
            of_map.append(mask)
    for index, mask in enumerate(of_map):
        if of_scenes and mask.is_shared:
            of_map[index] = replace(mask, values=(), bits=())
    return tuple(of_scenes), tuple(of_map)


def _with_patterns_expanded(image: Any) -> list[Any]:
    """Return the parts of an image, with the files that a pattern such as 'june/*.TIF' matches in its place."""
    parts = []
    for part in as_list(image):
        if is_path(part) and not os.path.exists(part):
            parts += matching_files(os.fspath(part)) or [part]
        else:
            parts.append(part)
    return parts
