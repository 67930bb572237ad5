"""From what `plot` has gathered to its panels, and to the picture or page that holds them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from isoclass.io.raster.stored_legend import colour_table
from isoclass.kernels.linear import stretch
from isoclass.limits import NODATA, UNCLASSIFIED
from isoclass.reports.classes import describe_map, map_report
from isoclass.reports.pictures.page import page
from isoclass.scene.class_map import ClassMap
from isoclass.scene.thumbnail import ImageThumbnail
from isoclass.stats.bands import BandInfo
from isoclass.stats.legend import MapClass
from isoclass.stats.signatures import Signatures
from isoclass.tools.scale import stretch_limits

if TYPE_CHECKING:
    from isoclass.reports.pictures.sheet import Panel

HEADINGS = {"map": "Map", "profiles": "Spectral profiles", "scatter": "Scatter diagram"}
COMPOSITE_PERCENTILES = (2.0, 98.0)
GREY = (128, 128, 128, 255)


@dataclass(frozen=True)
class Parameters:
    show: tuple[str, ...] | None
    size: int
    rgb: tuple[int, ...] | None
    scatter: tuple[int, ...] | None
    stdev: float | None
    probability: float
    signatures: str | None


@dataclass(frozen=True)
class Subject:
    """What there is to draw."""

    class_map: ClassMap
    ids: np.ndarray
    image: ImageThumbnail | None
    signatures: Signatures | None
    titles: Sequence[str]  # of the bands


def draw(subject: Subject, chosen: Parameters, format: str, facts: dict[str, object]) -> bytes | str:
    from isoclass.reports.pictures.sheet import render

    panels = {kind: _panel(kind, subject, chosen) for kind in chosen.show or ()}
    if format != "html":
        return render(list(panels.values()), format)
    formats = {kind: "png" if kind == "map" else "svg" for kind in panels}
    pictures = [(HEADINGS[kind], formats[kind], render([panel], formats[kind])) for kind, panel in panels.items()]
    class_map = subject.class_map
    areas = map_report("plot", class_map, describe_map(class_map))
    details = facts | {name: f"{count} pixels" for name, count in areas.data["pixels"].items()}
    details["hectares"] = class_map.pixel_area.method
    return page(_name(class_map), pictures, areas.table, [each.colour for each in class_map.classes], details)


def _panel(kind: str, subject: Subject, chosen: Parameters) -> "Panel":
    from isoclass.reports.pictures import maps, spectra
    from isoclass.reports.pictures.sheet import Entry

    class_map, image, signatures = subject.class_map, subject.image, subject.signatures
    colours = np.array(list(colour_table(class_map.classes).values()), np.uint8)[subject.ids]
    if kind == "map" or signatures is None:
        percents = 100 * class_map.by_class[0] / class_map.by_class[0, :NODATA].sum()
        legend = [
            Entry(_caption(each, class_map.codes[each.id]), each.colour, f"{percents[each.id]:.1f}%")
            for each in class_map.classes
        ]
        legend += [Entry("unclassified", (0, 0, 0), f"{percents[0]:.1f}%")] if percents[UNCLASSIFIED] else []
        pictures = [(_name(class_map), colours)]
        if image and chosen.rgb:
            names = ", ".join(subject.titles[number - 1] for number in chosen.rgb)
            title = subject.titles[chosen.rgb[0] - 1] if len(set(chosen.rgb)) == 1 else f"RGB: {names}"
            pictures.insert(0, (title, _composite(image, chosen.rgb)))
        return maps.map_panel(pictures, class_map.scene.grid, chosen.size, legend)

    codes = [each.id if chosen.signatures else class_map.codes[each.id] for each in signatures.classes]
    legend = [Entry(_caption(each, code), each.colour) for each, code in zip(signatures.classes, codes)]
    if kind == "profiles":
        return spectra.profiles_panel(signatures, chosen.size, legend)
    pair, cloud = [number - 1 for number in chosen.scatter or ()], None
    if image:
        shown = image.valid & (subject.ids != NODATA)
        if not set(signatures.classes) <= set(class_map.classes):
            colours[:] = GREY  # the legend is the signatures', and would misname the map's colours
        cloud = spectra.Cloud(np.array([image.bands[band][shown] for band in pair]), colours[shown])
    two = Signatures(tuple(map(BandInfo, subject.titles)), signatures.members).with_bands(pair)
    return spectra.scatter_panel(
        two, codes, cloud, spectra.Outlines(chosen.stdev, chosen.probability), chosen.size, legend
    )


def _composite(image: ImageThumbnail, rgb: Sequence[int]) -> np.ndarray:
    pixels, valid = np.array([image.bands[number - 1].ravel() for number in rgb]), image.valid.ravel()
    stretched = stretch(pixels, valid, *stretch_limits(pixels[:, valid], COMPOSITE_PERCENTILES))
    return np.r_[stretched, [valid * np.uint8(255)]].T.reshape(*image.valid.shape, 4)


def _caption(each: MapClass, code: object) -> str:
    return str(code) if each.name in ("", str(code)) else f"{code}  {each.name}"


def _name(class_map: ClassMap) -> str:
    return os.path.basename(class_map.path.partition("?")[0] if "://" in class_map.path else class_map.path)
