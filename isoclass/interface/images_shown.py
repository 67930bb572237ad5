"""The requests of a function that reads a map, and shows images with it."""

import os
from collections.abc import Mapping
from glob import glob
from typing import Any

from isoclass.errors import UsageError
from isoclass.io.arguments import as_list, image_request, is_path, map_request
from isoclass.io.request import ImageRequest, MapRequest
from isoclass.options import BandChoice, Compositing, ProductChoice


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
    return map_request(class_map, map_options), requests


def _with_patterns_expanded(image: Any) -> list[Any]:
    """Return the parts of an image, with the files that a pattern such as 'june/*.TIF' matches in its place."""
    parts = []
    for part in as_list(image):
        if is_path(part) and not os.path.exists(part):
            parts += sorted(glob(os.path.expanduser(part))) or [part]
        else:
            parts.append(part)
    return parts
