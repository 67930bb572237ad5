"""The public function that merges many scenes into one image."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Unpack

from isoclass.declarations import checks_parameters
from isoclass.interface.performing import perform
from isoclass.io.arguments import image_request, optional_path, raster_target
from isoclass.options import Cluster, FormatOptions, Image, ImageOptions, Out, RunOptions, output_file
from isoclass.parameters import Path

if TYPE_CHECKING:
    from isoclass.reports.composite import MergedScenes


class _CompositeOptions(ImageOptions, FormatOptions, Cluster, RunOptions, total=False):
    """The shared options that `composite` takes."""


@checks_parameters
def composite(
    image: Image,
    out: Out,
    *,
    count: Annotated[Path | None, output_file("Write the number of each pixel's clear observations.")] = None,
    **options: Unpack[_CompositeOptions],
) -> "MergedScenes":
    """Merge many cloudy scenes into one image, by default their median."""
    from isoclass.tools.composite import composite

    request = image_request(image, {"composite": "median", **options})
    return perform("composite", options, partial(composite, request, raster_target(out, options), optional_path(count)))
