from dataclasses import replace
from functools import partial

from isoclass.cli import options, values
from isoclass.cli.command import command
from isoclass.cli.options import Bands, Extent, Map, Running, argument, file
from isoclass.errors import UsageError
from isoclass.parameters import parameter

KINDS = ("map", "profiles", "scatter")


def _kinds(text: str) -> tuple[str, ...]:
    chosen = KINDS if text.strip().lower() == "all" else tuple(values.items(text.lower()))
    if not set(chosen) <= set(KINDS):
        raise ValueError(f"choose among {', '.join(KINDS)}, or give all")
    return chosen


@command("plot covers.tif covers.html --image B[2-7].TIF")
def plot(
    *,
    source: Map,
    out: str = argument("OUT"),
    more: tuple[str, ...] = argument("[IMAGE...]", ()),
    image: tuple[str, ...] = file(
        "The image under the map. Files after it are stacked as further bands.", (), is_repeatable=True
    ),
    show: tuple[str, ...] | None = parameter(
        None,
        "The pictures to draw. Default: the map; in a page or with --signatures, all that the inputs allow.",
        "map,profiles,scatter|all",
        parse=_kinds,
    ),
    title: str | None = parameter(None, "A heading above the pictures.", "TEXT", parse=str),
    size: int = parameter(640, "The longer side of a picture, in dots.", "N", 200, 2000),
    rgb: tuple[int, int, int] | None = parameter(
        None, "The bands of the composite. Default: near infrared, red and green.", "R,G,B", 1
    ),
    scatter: tuple[int, int] | None = parameter(
        None, "Draw the scatter diagram of these bands. Default: red and near infrared.", "X,Y", 1
    ),
    stdev: float | None = parameter(
        None,
        "Boxes reach N deviations from the mean. Default: 2; with --signatures, as in parallelepiped.",
        "N",
        0,
        ends="(]",
    ),
    probability: float = parameter(0.95, "The share of a Gaussian class that its ellipse holds.", "P", 0, 1, "()"),
    signatures: str | None = file("Draw these class statistics, in place of those of the mapped pixels."),
    bands: Bands = options.bands("image"),
    product: options.ProductChoice,
    running: Running,
) -> None:
    """Draw a map and its classes, or make a page on which to name clusters."""
    from isoclass.cli.execute import execute
    from isoclass.tools import plot as tool

    if len(image) > 1 and more:
        raise UsageError("the order of the bands is unclear; give --image once, with all the files after it")
    if not (image or more) and (bands or rgb):
        raise UsageError("--bands and --rgb choose bands of an --image; add one")
    under = Extent(nodata=source.extent.nodata).request(image + more, bands) if image or more else None
    under = under and replace(under, **vars(product))
    if under and under.window:
        raise UsageError("the picture covers the map; put the window on MAP, not on the image")
    request = replace(source.request, nodata=None) if under else source.request
    parameters = tool.Parameters(show, size, rgb, scatter, stdev, probability, signatures, title)
    execute(partial(tool.plot, request, out, under, parameters), running)
