"""Draw a map and its classes, as a picture or as a page on which to name clusters."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, replace
from importlib.util import find_spec

from isoclass.errors import UsageError
from isoclass.imagery.opening import open_source
from isoclass.io.request import ImageRequest, MapRequest
from isoclass.io.signatures.files import read_model
from isoclass.maps.class_map import ClassMap
from isoclass.reports.areas import Coverage
from isoclass.reports.inputs import Inputs
from isoclass.reports.pictures.library import load_matplotlib
from isoclass.reports.pictures.subject import Choices
from isoclass.reports.plot import Plot
from isoclass.tools.plotting.choices import complete_choices, numbers_of, page_composites
from isoclass.tools.plotting.inputs import PlotInputs, matched_to_image
from isoclass.tools.plotting.subject import PageDetail, read_subject
from isoclass.tools.run import Run

FORMATS = {".png": "png", ".svg": "svg", ".pdf": "pdf", ".html": "html", ".htm": "html"}
LARGEST_PAGE_SIZE = 2000  # dots, to zoom into
BYTES_PER_DOT = 128  # Matplotlib makes many copies.
SIZE_THAT_ALWAYS_FITS = 800  # A picture this small fits beside any `memory`.


def plot(
    request: MapRequest,
    out: str,
    image_request: ImageRequest | None,
    given: Choices,
    run: Run,
    *,
    rgb: Sequence[int | str] | None,
    scatter: Sequence[int | str] | None,
) -> Plot:
    """Write a picture or a page of a map. The image under it, or saved signatures, give the classes' spectra.

    `rgb` and `scatter` are bands by name or by number, which join the `given` choices once the inputs are open.
    """
    format = _format_of(out)
    is_page = format == "html"
    _check_memory(given.size, run.resources.memory)
    with ExitStack() as stack:
        loading = _start_loading_matplotlib(stack)
        inputs = _open_inputs(request, image_request, given.signatures, run, stack)
        staged = run.claim(out)

        roles = inputs.find_band_roles()
        bands_owner = str(given.signatures)
        if inputs.image:
            bands_owner = inputs.image.name
        rgb_numbers = numbers_of(rgb, inputs.bands, roles, bands_owner)
        scatter_numbers = numbers_of(scatter, inputs.bands, roles, bands_owner)
        given = replace(given, rgb=rgb_numbers, scatter=scatter_numbers)
        choices = complete_choices(given, inputs, roles, is_page)
        page_detail = None
        if is_page and not inputs.class_map.is_confidence:  # Steps of confidence are no clusters to name.
            composites = []
            if choices.rgb:
                composites = page_composites(given.rgb, roles, len(inputs.band_titles))
            page_detail = PageDetail(_page_size(choices.size, run.resources.memory), composites)
        subject = read_subject(inputs, choices, roles, page_detail)
        report = _report(inputs, choices, out)

        loading.result()
        from isoclass.reports.pictures.drawing import draw_page, draw_picture

        if is_page:
            staged.write(draw_page(subject, choices, report))
        else:
            staged.write(draw_picture(subject, choices, format))
        run.publish(staged)
        return report


def _format_of(out: str) -> str:
    _, suffix = os.path.splitext(out)
    format = FORMATS.get(suffix.lower())
    if format is None:
        raise UsageError(
            f"{out} is no name for a picture; give MAP, then an OUT that ends in .png, .svg, .pdf or .html"
        )
    return format


def _check_memory(size: int, memory: int) -> None:
    """Refuse a picture of `size` dots a side if drawing it would take more than `memory` bytes."""
    bytes_needed = BYTES_PER_DOT * (size**2 - SIZE_THAT_ALWAYS_FITS**2)
    if bytes_needed > memory:
        mebibytes = bytes_needed // 2**20 + 1
        raise UsageError(f"`size={size}` needs {mebibytes} MiB; raise `memory`, or draw it smaller")


def _start_loading_matplotlib(stack: ExitStack) -> Future[None]:
    """Import matplotlib in another thread, since that takes as long as reading a whole scene."""
    executor = stack.enter_context(ThreadPoolExecutor(1))
    loading = executor.submit(load_matplotlib)
    if find_spec("matplotlib") is None:
        loading.result()  # This says how to install it, before any work is done.
    return loading


def _open_inputs(
    request: MapRequest, image_request: ImageRequest | None, signatures_path: str | None, run: Run, stack: ExitStack
) -> PlotInputs:
    """Open all that was given, and begin the run with its files."""
    class_map = stack.enter_context(ClassMap(request, run.resources, may_be_confidence=True))
    files = [*class_map.files(), signatures_path]
    image = None
    if image_request:
        image = stack.enter_context(open_source(image_request, run.resources))
        files += image.files()
    stored = None
    if signatures_path:
        stored = read_model(signatures_path).signatures
        if image:
            stored = matched_to_image(stored, signatures_path, image)
    run.begin(files)
    return PlotInputs(class_map, image, stored)


def _page_size(size: int, memory: int) -> int:
    """Return the size of a page's zoomable map. It grows as far as memory allows, up to a limit."""
    size_that_fits = math.isqrt(memory // BYTES_PER_DOT)
    return max(size, min(LARGEST_PAGE_SIZE, size_that_fits))


def _report(inputs: PlotInputs, choices: Choices, out: str) -> Plot:
    image_paths: tuple[str, ...] = ()
    if inputs.image:
        image_paths = inputs.image.provenance.inputs
    used = {name: value for name, value in asdict(choices).items() if value is not None}
    return Plot(
        inputs=Inputs.of_map(inputs.class_map, out),
        coverage=Coverage.of_map(inputs.class_map),
        parameters=used,
        image_paths=image_paths,
        band_titles=inputs.band_titles,
    )
