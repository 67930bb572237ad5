from functools import partial

from isoclass.cli.command import command
from isoclass.cli.options import ImageOut, Images, Running
from isoclass.parameters import parameter


@command("scale B[2-7].TIF byte.tif")
def scale(
    images: Images,
    out: ImageOut,
    running: Running,
    percentiles: tuple[float, float] = parameter(
        (0.1, 99.9), "The percentiles of each band that become 1 and 255.", "LOW,HIGH", 0, 100
    ),
) -> None:
    """Stretch an image of any type to BYTE."""
    from isoclass.cli.execute import execute
    from isoclass.tools import scale as tool

    execute(partial(tool.scale, images.request, out.target, percentiles), running)
