"""The public functions that work on class maps."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from isoclass.declarations import checks_parameters
from isoclass.errors import UsageError
from isoclass.interface.images_shown import ShownImageOptions, map_and_images
from isoclass.interface.performing import perform
from isoclass.io.arguments import (
    as_list,
    is_path,
    map_request,
    optional_path,
    optional_raster_target,
    optional_sites_request,
    sites_request,
)
from isoclass.methods.shared.base import Seed
from isoclass.options import (
    FormatOptions,
    Map,
    MapOptions,
    OptionalOut,
    RunOptions,
    SiteOptions,
    input_file,
    output_file,
)
from isoclass.parameters import Option, Path

if TYPE_CHECKING:
    from isoclass.reports.accuracy import AccuracyReport
    from isoclass.reports.change import ChangeReport
    from isoclass.reports.majority import MajorityReport
    from isoclass.reports.map_areas import MapAreas
    from isoclass.reports.recode import RecodeReport
    from isoclass.reports.sample import SampleReport
    from isoclass.reports.zone_areas import ZoneAreas

USUAL_MARGIN = 0.03
MOST_POINTS = 1_000_000
LARGEST_WINDOW = 99


class _Reading(MapOptions, RunOptions, total=False):
    """The shared options of a function that reads a map."""


class _WithSites(SiteOptions, _Reading, total=False):
    """The shared options of a function that reads a map and sites."""


class _WithImages(ShownImageOptions, _Reading, total=False):
    """The shared options of a function that reads a map, and shows images around it."""


class _Writing(FormatOptions, _Reading, total=False):
    """The shared options of a function that reads a map and writes one."""


class _WritingWithSites(FormatOptions, _WithSites, total=False):
    """The shared options of a function that reads a map and sites, and writes a map."""


@checks_parameters
def area(
    maps: Annotated[Any, input_file("", "MAP...")],
    *,
    zones: Annotated[Any, input_file("Count in each of these polygons, or in each value of this raster.")] = None,
    **options: Unpack[_WithSites],
) -> "MapAreas | ZoneAreas":
    """Count the pixels and hectares of each class, in whole maps or by zone."""
    from isoclass.tools.area import area

    requests = [map_request(class_map, options) for class_map in as_list(maps)]
    if not requests:
        raise UsageError("give at least one map")
    zones_request = optional_sites_request("zones", zones, options)
    return perform("area", options, partial(area, requests, zones_request))


@checks_parameters
def accuracy(
    map: Map,
    reference: Annotated[Any, input_file("", "REFERENCE")],
    *,
    by_number: Annotated[
        bool, Option("Match the reference's classes to the map's by number, whatever their names.")
    ] = False,
    **options: Unpack[_WithSites],
) -> "AccuracyReport":
    """Assess a map against reference data, and estimate the true areas."""
    from isoclass.tools.accuracy import accuracy

    request = map_request(map, options)
    sites = sites_request("reference", reference, options)
    return perform("accuracy", options, partial(accuracy, request, sites, by_number))


@checks_parameters
def sample(
    map: Map,
    out: OptionalOut = None,
    *,
    size: Annotated[int | None, Option("Draw this many points.", "N", 2, MOST_POINTS)] = None,
    margin: Annotated[
        float | None,
        Option(
            f"Draw as many points as give the overall accuracy this 95% margin. Default: {USUAL_MARGIN}.",
            "SHARE",
            0.001,
            0.5,
        ),
    ] = None,
    expected: Annotated[
        tuple[float, ...],
        Option(
            "For `margin`, the user's accuracy that you expect: of all classes, or of each.", "SHARE,...", 0, 1, "()"
        ),
    ] = (0.8,),
    floor: Annotated[int, Option("The fewest points in each class, if `size` allows.", "N", 2, MOST_POINTS)] = 50,
    seed: Seed = 0,
    image: Annotated[
        Any,
        input_file(
            "Show this image on the labelling page, if OUT ends in .html. For band files, give a quoted pattern.",
            is_repeatable=True,
        ),
    ] = None,
    rgb: Annotated[
        tuple[int | str, int | str, int | str] | None,
        Option("Show these bands of each image, by name or number. Default: true colour and false colour.", "R,G,B", 1),
    ] = None,
    **options: Unpack[_WithImages],
) -> "SampleReport":
    """Draw a stratified random sample of points, to label for accuracy."""
    from isoclass.tools.sample import Design, sample

    if size and margin:
        raise UsageError("give `size` or `margin`, and not both")
    if not size:
        margin = margin or USUAL_MARGIN
    images = []
    if image is not None:
        images = as_list(image)
    if rgb and not images:
        raise UsageError("`rgb` chooses bands of an `image`; add one")
    request, image_requests = map_and_images(map, images, options)
    design = Design(size, margin, expected, floor, seed)
    return perform("sample", options, partial(sample, request, optional_path(out), design, image_requests, rgb))


@checks_parameters
def change(
    before: Annotated[Any, input_file("", "BEFORE")],
    after: Annotated[Any, input_file("", "AFTER")],
    out: OptionalOut = None,
    **options: Unpack[_Writing],
) -> "ChangeReport":
    """Map and tabulate the transitions between two maps."""
    from isoclass.tools.change import change

    earlier = map_request(before, options)
    later = map_request(after, options)
    if later.window and not earlier.window:
        raise UsageError("a window counts in the earlier map; put the window on BEFORE, not on AFTER")
    # The window and the masks apply to the earlier map alone, which is enough to crop and mask the result.
    later = replace(later, window=None, masks=())
    target = optional_raster_target(out, options)
    return perform("change", options, partial(change, earlier, later, target))


@checks_parameters
def majority(
    map: Map,
    out: OptionalOut = None,
    *,
    size: Annotated[
        int, Option(f"The side of the window: an odd number up to {LARGEST_WINDOW}.", "N", 3, LARGEST_WINDOW)
    ] = 3,
    fill: Annotated[bool, Option("Give unclassified pixels the commonest class around them too.")] = False,
    **options: Unpack[_Writing],
) -> "MajorityReport":
    """Remove speckle from a class map."""
    from isoclass.tools.majority import majority

    request = map_request(map, options)
    target = optional_raster_target(out, options)
    return perform("majority", options, partial(majority, request, target, size, fill))


@checks_parameters
def recode(
    map: Map,
    out: OptionalOut = None,
    *,
    table: Annotated[Any, input_file("Name the clusters by this table of cluster, class, name and colour.")] = None,
    reference: Annotated[
        Any, input_file("Let these sites vote on each cluster's class: a label raster, polygons or points.")
    ] = None,
    save_table: Annotated[
        Path | None, output_file("Write the table of the vote here, for editing. Default: OUT, ending in .recode.csv.")
    ] = None,
    over: Annotated[Any, input_file("Lay the result over this map, joining their classes by name.")] = None,
    **options: Unpack[_WritingWithSites],
) -> "RecodeReport":
    """Turn spectral clusters into named classes."""
    from isoclass.tools.recode import recode

    if table is None and reference is None:
        raise UsageError("the clusters need names; give either `table` or `reference`")
    if table is not None and reference is not None:
        raise UsageError("give either `table` or `reference`, and not both")
    if table is not None and save_table:
        raise UsageError("`save_table` goes with `reference`; drop it")
    if is_path(table):
        table = os.fspath(table)
    elif table is not None and not isinstance(table, Mapping):
        raise UsageError("give `table` as a file, or as a dict from cluster to class")
    basis = optional_sites_request("reference", reference, options) or table
    base_request = None
    if over is not None:
        base_request = map_request(over, {})
    request = map_request(map, options)
    target = optional_raster_target(out, options)
    return perform("recode", options, partial(recode, request, target, basis, optional_path(save_table), base_request))
