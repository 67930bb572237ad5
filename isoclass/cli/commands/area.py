from functools import partial

from isoclass.cli import options
from isoclass.cli.command import command
from isoclass.cli.options import Extent, Running, SiteChoice, Zero, argument, file


@command("area maps/*.tif --zones districts.gpkg --field name --csv")
def area(
    *,
    maps: tuple[str, ...] = argument("MAP..."),
    zones: str | None = file("Count in each of these polygons, or in each value of this raster."),
    sites: SiteChoice,
    zero: Zero = options.zero(),
    extent: Extent,
    running: Running,
) -> None:
    """Count the pixels and hectares of each class, in whole maps or by zone."""
    from isoclass.cli.execute import execute
    from isoclass.tools import area as tool

    requests = [options.Map(map=each, zero=zero, extent=extent).request for each in maps]
    execute(partial(tool.area, requests, sites.optional(zones, "--zones")), running)
