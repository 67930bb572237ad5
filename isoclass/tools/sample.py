"""Draw a stratified random sample of a map's pixels, for blind labelling. Each class of the map is a stratum."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace

import numpy as np

from isoclass.errors import UsageError
from isoclass.imagery.opening import open_source
from isoclass.io.raster.grid import apply
from isoclass.io.raster.window import Window
from isoclass.io.request import ImageRequest, MapRequest
from isoclass.io.vector.point_file import claim_points, write_points
from isoclass.limits import ID_COUNT, NODATA, UNCLASSIFIED
from isoclass.maps.class_map import ClassMap
from isoclass.records import record
from isoclass.reports.inputs import Inputs
from isoclass.reports.sample import SampledClass, SampleReport
from isoclass.runtime import journal
from isoclass.sites.strata import POINT, REFERENCE, STRATUM, seal_design
from isoclass.stats.allocation import allocate, expected_margin, sample_size
from isoclass.tools.run import Run

PAGE_SUFFIXES = (".html", ".htm")


@record
class Design:
    """What is asked of a sample. It has either a `size` or a `margin`."""

    size: int | None
    margin: float | None  # of the 95% interval of the overall accuracy
    expected: tuple[float, ...]  # the user's accuracy of all the classes, or of each
    floor: int  # the fewest points of a class
    seed: int


class _Strata:
    """The ids that a map holds, other than nodata, and their sizes."""

    def __init__(self, class_map: ClassMap) -> None:
        self.ids = np.flatnonzero(class_map.areas.pixels[:NODATA])
        self.pixels = class_map.areas.pixels[self.ids]
        self.hectares = class_map.areas.hectares[self.ids]
        self.areas = class_map.areas.sizes[self.ids]  # in hectares, or in pixels if the map has no scale


@record
class _StripSearch:
    """The pixels to look for in one strip of the map."""

    strip: Window
    ranks: dict[int, np.ndarray]  # by id, which of its pixels in the strip, counted from 0 in scan order


def sample(
    request: MapRequest,
    out: str | None,
    design: Design,
    image_requests: Sequence[ImageRequest],
    rgb: Sequence[int | str] | None,
    run: Run,
) -> SampleReport:
    """Draw points from each class of a map, and write them in random order to `out`, if that is given.

    With images, `out` is a page on which to label the points, and `rgb` may choose the bands that it shows.
    """
    _check_output(out, has_images=bool(image_requests))
    with ExitStack() as stack:
        resources = replace(run.resources, memory=run.resources.memory // (1 + len(image_requests)))
        class_map = stack.enter_context(ClassMap(request, resources, in_strips=True))
        images = [stack.enter_context(open_source(image, resources)) for image in image_requests]
        run.begin([path for source in (class_map, *images) for path in source.files()])
        staged = None
        if out and images:
            staged = run.claim(out)
        elif out is not None:
            staged = claim_points(run.outputs, out)
        strata = _Strata(class_map)
        point_counts = _share_out_points(design, class_map, strata)
        positions, stratum_of_point = _draw(class_map, strata, point_counts, design.seed)

        grid = class_map.grid
        rows, columns = np.divmod(positions, grid.width)
        places = np.column_stack([columns, rows]) + 0.5
        xs, ys = apply(grid.affine, *places.T)
        fields = {
            POINT: np.arange(1, len(positions) + 1, dtype=np.int32),
            REFERENCE: np.full(len(positions), "", object),
            STRATUM: seal_design(positions, stratum_of_point, strata.areas, class_map.areas.has_hectares),
        }
        points = fields | {"x": xs, "y": ys}
        if staged and images:
            from isoclass.tools.labelling.page import make_page

            staged.write(make_page(staged.target, class_map, points, places, images, rgb))
        elif staged:
            write_points(staged, xs, ys, grid.crs, fields)
        run.publish(staged)
        return SampleReport(
            inputs=Inputs.of_map(class_map, out),
            parameters=asdict(design) | {"size": len(positions)},
            classes=_describe_strata(class_map, strata, point_counts),
            points=points,
            crs=grid.crs,
            image_names=[image.name for image in images],
        )


def _check_output(out: str | None, has_images: bool) -> None:
    """Refuse a page without images, and images without a page."""
    is_page = out is not None and out.lower().endswith(PAGE_SUFFIXES)
    if is_page and not has_images:
        raise UsageError(f"{out} would be a page with nothing to label the points by; add an `image`")
    if has_images and not is_page:
        raise UsageError("an `image` is shown on a page; give MAP, then an OUT that ends in .html")


def _share_out_points(design: Design, class_map: ClassMap, strata: _Strata) -> np.ndarray:
    """Return how many points each stratum gets, of the design's `size` or of as many as its `margin` needs."""
    stratum_count = len(strata.ids)
    pixel_count = strata.pixels.sum()
    if design.size and design.size < 2 * stratum_count:
        raise UsageError(
            f"{class_map.name} has {stratum_count} classes, and each needs two points; "
            f"raise `size` to {2 * stratum_count}"
        )
    expected = _expected_accuracies(design, class_map)[strata.ids]

    if design.size:
        size = design.size
        floor = min(design.floor, size // stratum_count)
        has_too_few_pixels = size > pixel_count
    else:
        margin = design.margin or 1
        floor = design.floor
        size = sample_size(strata.areas, expected, margin, strata.pixels, floor)
        has_too_few_pixels = expected_margin(strata.areas, expected, strata.pixels) > margin
    if has_too_few_pixels:
        journal.warn(f"{class_map.name} has only {pixel_count} pixels, so the sample is all of them")
    return allocate(min(size, pixel_count), strata.areas, strata.pixels, floor)


def _expected_accuracies(design: Design, class_map: ClassMap) -> np.ndarray:
    """Return the expected user's accuracy of each id. Unclassified pixels are never right."""
    class_ids = [map_class.id for map_class in class_map.classes]
    if len(design.expected) not in (1, len(class_ids)):
        raise UsageError(f"give `expected` one value, or one for each of the {len(class_ids)} classes")
    expected = np.zeros(ID_COUNT)
    expected[class_ids] = design.expected
    return expected


def _draw(class_map: ClassMap, strata: _Strata, point_counts: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the positions of random pixels in the map's scan order, and the index of each one's stratum, shuffled."""
    random = np.random.default_rng(seed)
    ranks = {}
    for id, pixel_count, point_count in zip(strata.ids.tolist(), strata.pixels, point_counts):
        ranks[id] = np.sort(random.choice(pixel_count, point_count, replace=False))
    positions = _find_ranked_pixels(class_map, ranks)
    stratum_of_point = np.repeat(np.arange(len(strata.ids)), point_counts)
    shuffled = random.permutation(len(positions))
    return positions[shuffled], stratum_of_point[shuffled]


def _find_ranked_pixels(class_map: ClassMap, ranks: Mapping[int, np.ndarray]) -> np.ndarray:
    """Return the positions in the map of the chosen pixels, with those of each id together.

    `ranks` says which pixels of each id are chosen: rank 0 is the first that has the id, in scan order.
    """
    searches = []
    pixels_above = np.zeros(ID_COUNT, np.int64)  # by id, in the strips so far
    for strip, pixels_in_strip in zip(class_map.strips(), class_map.pixels_by_block):
        ranks_in_strip = {}
        for id, ranks_in_map in ranks.items():
            from_strip_start = ranks_in_map - pixels_above[id]
            is_in_strip = (from_strip_start >= 0) & (from_strip_start < pixels_in_strip[id])
            if is_in_strip.any():
                ranks_in_strip[id] = from_strip_start[is_in_strip]
        searches.append(_StripSearch(strip, ranks_in_strip))
        pixels_above += pixels_in_strip

    found_by_strip = list(class_map.map(_search_strip, "Drawing", searches))
    positions = []
    for id in ranks:
        positions += [found[id] for found in found_by_strip if id in found]
    return np.concatenate(positions)


def _search_strip(class_map: ClassMap, search: _StripSearch) -> dict[int, np.ndarray]:
    """Return the positions in the map of the pixels that are sought in a strip, by id."""
    if not search.ranks:
        return {}
    ids = class_map.ids(search.strip).ravel()
    strip_start = search.strip.top * search.strip.width
    return {id: strip_start + np.flatnonzero(ids == id)[ranks] for id, ranks in search.ranks.items()}


def _describe_strata(class_map: ClassMap, strata: _Strata, point_counts: np.ndarray) -> list[SampledClass]:
    """Return the report's row for each stratum."""
    names = {map_class.id: map_class.name for map_class in class_map.classes}
    names[UNCLASSIFIED] = "unclassified"
    rows = []
    for index, id in enumerate(strata.ids.tolist()):
        row = SampledClass(
            id=class_map.codes.get(id, id),
            name=names[id],
            population=int(strata.pixels[index]),
            hectares=float(strata.hectares[index]),
            points=int(point_counts[index]),
        )
        rows.append(row)
    return rows
