"""Open training sites that may come in several files.

The options that describe sites are given once. Among several files, each goes to those that it can be meant for.
"""

from collections.abc import Sequence
from dataclasses import replace

from isoclass.errors import FileError, UsageError
from isoclass.imagery.overlay import TABLE_SUFFIXES
from isoclass.io.raster.grid import Grid
from isoclass.io.request import SitesRequest
from isoclass.io.tables.splitting import WORKBOOKS
from isoclass.runtime import journal
from isoclass.sites.code_raster import CodeRaster
from isoclass.sites.opening import open_raster_or_layers, open_sites
from isoclass.sites.patches import Sites

# For each of a request's fields: the parameter that sets it, and what a file must be for it to apply.
OPTIONS = {
    "field": ("field", "has that field"),
    "layer": ("layer", "has that layer"),
    "crs": ("sites_crs", "holds polygons or points without a CRS of their own"),
    "background": ("background", "is a raster"),
}


def open_training(requests: Sequence[SitesRequest], grid: Grid) -> Sites:
    """Open one or more files or objects of sites on an image's grid, as one."""
    if len(requests) == 1:
        return open_sites(requests[0], grid)
    from isoclass.sites.joined import JoinedSites

    suited = [_with_options_that_apply(request, grid) for request in requests]
    for name, (parameter, condition) in OPTIONS.items():
        is_given = getattr(requests[0], name) is not None
        if is_given and all(getattr(request, name) is None for request in suited):
            paths = ", ".join(request.path for request in requests)
            raise UsageError(f"none of {paths} {condition}; correct `{parameter}`, or drop it")
    return JoinedSites([open_sites(request, grid) for request in suited])


def _with_options_that_apply(request: SitesRequest, grid: Grid) -> SitesRequest:
    """Return the request without the options that can only be meant for other files."""
    if all(getattr(request, name) is None for name in OPTIONS):
        return request
    bare = replace(request, field=None, layer=None, crs=None, background=None)
    with journal.recording(live=False):  # Any remarks come when the file is opened in earnest.
        try:
            content = open_raster_or_layers(replace(bare, layer=request.layer), grid)
        except (FileError, UsageError):  # If the layer was not the cause, the error comes again.
            content = open_raster_or_layers(bare, grid)
            request = replace(request, layer=None)
    if isinstance(content, CodeRaster):
        return replace(bare, background=request.background)

    request = replace(request, background=None)
    if request.path.lower().endswith(TABLE_SUFFIXES) and not request.path.lower().endswith(WORKBOOKS):
        request = replace(request, layer=None)  # A table of text has no layers, and would take any name.
    titles = {title.lower() for layer in content for title in layer.fields}
    if request.field and request.field.lower() not in titles:
        request = replace(request, field=None)
    if all(layer.crs for layer in content):
        request = replace(request, crs=None)
    return request
