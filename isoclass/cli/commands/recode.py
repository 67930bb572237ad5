from functools import partial

from isoclass.cli.command import command
from isoclass.cli.options import ImageOut, Map, Running, SiteChoice, file
from isoclass.errors import UsageError


@command("recode clusters.tif covers.tif --reference sites.gpkg")
def recode(
    source: Map,
    out: ImageOut,
    sites: SiteChoice,
    running: Running,
    table: str | None = file("A table with the columns cluster, class, name and colour."),
    reference: str | None = file("Sites that vote on each cluster's class: a label raster, polygons or points."),
    save_table: str | None = file(
        "Where --reference writes its table, for editing. Default: OUT, ending in .recode.csv."
    ),
    over: str | None = file("Lay the result over this map, joining their classes by name."),
) -> None:
    """Turn spectral clusters into named classes."""
    from isoclass.cli.execute import execute
    from isoclass.tools import recode as tool

    if (table is None) == (reference is None):
        raise UsageError("give either --table or --reference, and not both")
    if table and save_table:
        raise UsageError("--save-table goes with --reference; drop it")
    basis = sites.optional(reference, "--reference") or table or ""
    execute(partial(tool.recode, source.request, out.target, basis, save_table, over), running)
