from functools import partial
from typing import Any

from isoclass.cli import options, requests, values
from isoclass.io.request import Amount


def _components(text: str) -> Amount:
    if text.strip().endswith("%"):
        return Amount(values.number(0, 100, "(]")(text.strip()[:-1]), is_percent=True)
    return Amount(values.whole(1)(text))


@options.command("pca cube.tif few.tif --components 10 --save-transform axes.json")
@options.inputs
@options.out
@options.option(
    "--components",
    parse=_components,
    metavar="N|P%",
    help="How many components to write, or the share of the variance that they must hold. Default: all.",
)
@options.standardize
@options.sample
@options.file("--save-transform", help="Save the components, to apply them to other scenes.")
@options.file("--transform", help="Apply saved components, and fit none.")
@options.by_position
@options.scene
@options.image_format
@options.running
def pca(**given: Any) -> None:
    """Reduce an image to its principal components."""
    from isoclass.cli.execute import execute
    from isoclass.tools import pca as tool

    parameters = requests.parameters_from(given, tool.Parameters)
    execute(partial(tool.pca, requests.scene_request(given), requests.raster_target(given), parameters), given)
