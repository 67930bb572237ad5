"""Turn the subject of `plot` into panels, and those into a picture or a page."""

import math
from collections.abc import Sequence

import numpy as np

from isoclass.bands.info import BandInfo
from isoclass.io.raster.stored_legend import colour_table
from isoclass.legend.classes import MapClass
from isoclass.legend.labels import Label
from isoclass.limits import NODATA, UNCLASSIFIED
from isoclass.maps.class_map import ClassMap
from isoclass.maps.pixel_area import Areas
from isoclass.reports.pages.naming import naming_workbench
from isoclass.reports.pages.plot_page import PagePicture, plot_page
from isoclass.reports.pictures.maps import map_panel
from isoclass.reports.pictures.panels import LegendEntry, Panel
from isoclass.reports.pictures.sheet import render
from isoclass.reports.pictures.spectra import Outlines, PointCloud, profiles_panel, scatter_panel
from isoclass.reports.pictures.subject import Choices, Subject
from isoclass.reports.plot import Plot
from isoclass.stats.signatures import Signatures

HEADINGS = {"map": "Map", "profiles": "Spectral profiles", "scatter": "Scatter diagram"}
FORMATS_IN_A_PAGE = {"map": "png", "profiles": "svg", "scatter": "svg"}
WHOLE_HECTARES_FROM = 1000  # A legend with a class this large shows no decimals.
BLACK = (0, 0, 0)
WHITE = (255, 255, 255)
OPAQUE_GREY = (128, 128, 128, 255)


def draw_picture(subject: Subject, choices: Choices, format: str) -> bytes:
    """Return a PNG, an SVG or a PDF of the chosen panels, one under another."""
    panels = [_panel(kind, subject, choices) for kind in choices.show]
    return render(panels, format, choices.title)


def draw_page(subject: Subject, choices: Choices, report: Plot) -> str:
    """Return an HTML page of the chosen panels and the table of classes, on which clusters can be named."""
    pictures = []
    for kind in choices.show:
        format = FORMATS_IN_A_PAGE[kind]
        content = render([_panel(kind, subject, choices)], format)
        pictures.append(PagePicture(HEADINGS[kind], format, content))
    workbench_html = ""
    if subject.detailed_view:
        workbench_html = naming_workbench(subject, subject.detailed_view)
    title = choices.title or subject.map_name
    colours = [map_class.colour for map_class in subject.class_map.classes]
    return plot_page(title, workbench_html, pictures, report.table, colours, report.page_details())


def _panel(kind: str, subject: Subject, choices: Choices) -> Panel:
    """Return the panel of the "map", the "profiles" or the "scatter" diagram."""
    if kind == "map":
        return _map_panel(subject, choices)

    signatures = subject.signatures
    assert signatures is not None
    codes = _codes(signatures.classes, subject.class_map, are_saved=bool(choices.signatures))
    legend = []
    for map_class, code in zip(signatures.classes, codes):
        legend.append(LegendEntry(_caption(map_class, code), map_class.colour))
    if kind == "profiles":
        return profiles_panel(signatures, choices.size, legend)

    assert choices.scatter is not None
    two_bands = _in_two_bands(signatures, subject.band_titles, choices.scatter)
    cloud = _point_cloud(subject, signatures.classes)
    outlines = Outlines(choices.stdev, choices.probability)
    return scatter_panel(two_bands, codes, cloud, outlines, choices.size, legend)


def _codes(classes: Sequence[MapClass], class_map: ClassMap, are_saved: bool) -> list[Label]:
    """Return the number that each class goes by: its id in a file of signatures, or else its code in the map."""
    if are_saved:
        return [map_class.id for map_class in classes]
    return [class_map.codes[map_class.id] for map_class in classes]


def _map_panel(subject: Subject, choices: Choices) -> Panel:
    class_map = subject.class_map
    pictures = list(subject.view.composites.items())
    pictures.append((subject.map_name, _coloured(subject.view.ids, class_map.classes)))
    return map_panel(pictures, class_map.grid, choices.size, _map_legend(class_map))


def _map_legend(class_map: ClassMap) -> list[LegendEntry]:
    """Return an entry for each class, and for unclassified pixels and nodata if the map has any."""
    areas = class_map.areas
    legend = []
    for map_class in class_map.classes:
        caption = _caption(map_class, class_map.codes[map_class.id])
        legend.append(LegendEntry(caption, map_class.colour, _area_note(areas, map_class.id)))
    if areas.pixels[UNCLASSIFIED]:
        legend.append(LegendEntry("unclassified", BLACK, _area_note(areas, UNCLASSIFIED)))
    if areas.pixels[NODATA]:
        legend.append(LegendEntry("nodata", WHITE, _area_note(areas, NODATA)))
    return legend


def _area_note(areas: Areas, class_id: int) -> str:
    """Return a class's share of the valid pixels, and its hectares if those are known."""
    parts = []
    if class_id != NODATA:
        percent = 100 * areas.pixels[class_id] / areas.pixels[:NODATA].sum()
        parts.append(f"{_rounded(percent, 1)}%")
    hectares = areas.hectares[class_id]
    if not math.isnan(hectares):
        if np.nanmax(areas.hectares) >= WHOLE_HECTARES_FROM:
            parts.append(f"{_rounded(hectares, 0)} ha")
        else:
            parts.append(f"{_rounded(hectares, 2)} ha")
    return "  ".join(parts)


def _rounded(amount: float, decimals: int) -> str:
    """Write an amount with so many decimals. One that would round to 0 is written as <1 or <0.1."""
    if amount > 0 and round(amount, decimals) == 0:
        return f"<{10**-decimals:.{decimals}f}"
    return f"{amount:,.{decimals}f}"


def _caption(map_class: MapClass, code: Label) -> str:
    if map_class.name in ("", str(code)):
        return str(code)
    return f"{code}  {map_class.name}"


def _in_two_bands(signatures: Signatures, band_titles: Sequence[str], band_numbers: Sequence[int]) -> Signatures:
    """Return the signatures in the numbered bands, which keep the titles that they have among all the bands."""
    titled_bands = tuple(BandInfo(title) for title in band_titles)
    positions = [number - 1 for number in band_numbers]
    return Signatures(titled_bands, signatures.members).with_bands(positions)


def _point_cloud(subject: Subject, legend_classes: Sequence[MapClass]) -> PointCloud | None:
    """Return the pixels of the scatter diagram, if there are any, in the colours of their classes on the map.

    They are grey if the legend has a class that is not the map's, since it would then not explain their colours.
    """
    pixels = subject.scatter_pixels
    if pixels is None:
        return None
    map_classes = subject.class_map.classes
    colours = _coloured(pixels.ids, map_classes)
    if not set(legend_classes) <= set(map_classes):
        colours[:] = OPAQUE_GREY
    return PointCloud(pixels.values, colours)


def _coloured(ids: np.ndarray, classes: Sequence[MapClass]) -> np.ndarray:
    """Return the RGBA bytes of each id, along a further axis."""
    palette = np.array(list(colour_table(classes).values()), np.uint8)
    return palette[ids]
