"""The public function that draws a map."""

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

from isoclass.declarations import checks_parameters
from isoclass.errors import UsageError
from isoclass.interface.images_shown import ShownImageOptions, map_and_images
from isoclass.interface.performing import perform
from isoclass.io.arguments import optional_path
from isoclass.options import Map, MapOptions, Out, RunOptions, input_file
from isoclass.parameters import Option, Path

if TYPE_CHECKING:
    from isoclass.reports.plot import Plot

PICTURES = ("map", "profiles", "scatter")


class _PlotOptions(ShownImageOptions, MapOptions, RunOptions, total=False):
    """The shared options that `plot` takes, for its map and for the image under it."""


@checks_parameters
def plot(
    map: Map,
    out: Out,
    *,
    image: Annotated[
        Any, input_file("The image under the map. Files after it are stacked as further bands.", is_repeatable=True)
    ] = None,
    show: Annotated[
        Literal["all"] | Sequence[Literal["map", "profiles", "scatter"]] | None,
        Option(
            "The pictures to draw. Default: the map, or all that are possible for .html or with `signatures`.",
            "map,profiles,scatter|all",
        ),
    ] = None,
    title: Annotated[str | None, Option("Put this heading above the pictures.", "TEXT")] = None,
    size: Annotated[int, Option("The longer side of a picture, in dots.", "N", 200, 2000)] = 640,
    rgb: Annotated[
        tuple[int | str, int | str, int | str] | None,
        Option("Show these bands, by name or number, as red, green and blue. Default: nir,red,green.", "R,G,B", 1),
    ] = None,
    scatter: Annotated[
        tuple[int | str, int | str] | None,
        Option("Draw the scatter diagram of these two bands. Default: red,nir.", "X,Y", 1),
    ] = None,
    stdev: Annotated[
        float | None,
        Option(
            "Boxes reach N deviations from the mean. Default: 2; with `signatures`, as in parallelepiped.",
            "N",
            0,
            ends="(]",
        ),
    ] = None,
    probability: Annotated[
        float, Option("The share of a Gaussian class that its ellipse holds.", "P", 0, 1, "()")
    ] = 0.95,
    signatures: Annotated[
        Path | None, input_file("Draw these class statistics, in place of those of the mapped pixels.")
    ] = None,
    **options: Unpack[_PlotOptions],
) -> "Plot":
    """Draw a map and its classes, or make a page on which to name clusters."""
    from isoclass.reports.pictures.subject import Choices
    from isoclass.tools.plot import plot

    images = []
    if image is not None:
        images.append(image)
    elif rgb:
        raise UsageError("`rgb` chooses bands of an `image`; add one")
    elif scatter and signatures is None:
        raise UsageError("`scatter` needs the classes' pixel values; give them by `image` or `signatures`")
    request, image_requests = map_and_images(map, images, options)
    image_under_map = next(iter(image_requests), None)
    pictures: tuple[str, ...] = PICTURES
    if show != "all":
        pictures = tuple(show or ())
    choices = Choices(
        show=pictures,
        size=size,
        rgb=None,
        scatter=None,
        stdev=stdev,
        probability=probability,
        signatures=optional_path(signatures),
        title=title,
    )
    work = partial(plot, request, os.fspath(out), image_under_map, choices, rgb=rgb, scatter=scatter)
    return perform("plot", options, work)
