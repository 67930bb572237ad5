"""The page on which a sample is labelled by eye. Nothing on it depends on the map's class at a point."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from isoclass.io.crs import is_on_a_globe, reproject
from isoclass.io.raster.grid import Grid
from isoclass.legend.classes import group_by_name
from isoclass.legend.colours import colour_text
from isoclass.legend.labels import name_key
from isoclass.maps.class_map import ClassMap
from isoclass.records import record
from isoclass.reports.pages.document import document, workbench
from isoclass.reports.pages.handover import handover, map_words, storage_key
from isoclass.sites.strata import NOT_MARKED, POINT, REFERENCE, STRATUM, UNSURE

SCRIPTS = ("labels", "table", "views", "choices", "page")
DEGREE_DECIMALS = 8  # about a millimetre
COORDINATE_DECIMALS = 9
MATRIX_DECIMALS = 5


@record
class Sight:
    """What is seen of one image around one point."""

    spectrum: list[float] | None  # None if the image has no data at the point
    transforms: list[list[float]]  # of the close and the wide view, from a unit square to the ground
    addresses: list[list[str]]  # of those two pictures, in each rendering


@record
class ShownImage:
    """What is seen of one image around all the points."""

    title: str
    band_titles: Sequence[str]
    rendering_titles: Sequence[str]
    spans: Sequence[float]  # of the close and the wide view, on the ground
    sights: Mapping[int, Sight]  # by the index of the point, for those that lie on the image


def labelling_page(
    path: str, class_map: ClassMap, points: Mapping[str, np.ndarray], shapes: np.ndarray, images: Sequence[ShownImage]
) -> str:
    """Return the HTML that is to be saved at `path`.

    `points` are the columns of the sample, and `shapes` the matrices that give the shape of each point's pixel.
    """
    sample = [points[title].tolist() for title in (STRATUM, "x", "y")]
    shapes_by_column = shapes.transpose(0, 2, 1).reshape(-1, 4)  # A canvas takes a matrix in this order.
    data = {
        "storageKey": storage_key("labels", sample),
        "handover": handover(path, "labels", ["accuracy", *map_words(class_map.request)]),
        "titles": {"point": POINT, "reference": REFERENCE, "unsure": UNSURE, "design": STRATUM},
        "notMarked": NOT_MARKED,
        "classes": _classes(class_map),
        "numbers": points[POINT],
        "designs": points[STRATUM],
        "coordinates": _coordinates(points, class_map.grid),
        "shapes": shapes_by_column.round(MATRIX_DECIMALS),
        "images": [_image_data(image, len(shapes)) for image in images],
    }
    return document(os.path.basename(path), workbench("labelling", SCRIPTS, data))


def _coordinates(points: Mapping[str, np.ndarray], grid: Grid) -> dict[str, np.ndarray]:
    """Return the columns that place the points. Degrees are preferred, since they suit an image in any CRS."""
    if grid.transform is None or not is_on_a_globe(grid.crs):
        return {"x": points["x"].round(COORDINATE_DECIMALS), "y": points["y"].round(COORDINATE_DECIMALS)}
    longitudes, latitudes = reproject(points["x"], points["y"], grid.crs, "EPSG:4326")
    return {"latitude": latitudes.round(DEGREE_DECIMALS), "longitude": longitudes.round(DEGREE_DECIMALS)}


def _classes(class_map: ClassMap) -> list[dict[str, str]]:
    """Return the classes that the labeller is offered, under the names by which `accuracy` will know them.

    Unnamed clusters are not offered, since nobody can tell one by eye.
    """
    classes = []
    for map_class, *_ in group_by_name(class_map.classes):
        if name_key(map_class.name):
            name = map_class.name
        elif class_map.lineage.is_clusters:
            continue
        else:
            name = str(map_class.original_label)
        classes.append({"name": name, "colour": colour_text(map_class.colour)})
    return classes


def _image_data(image: ShownImage, point_count: int) -> dict[str, Any]:
    sights: list[dict[str, Any] | None] = [None] * point_count
    for index, sight in image.sights.items():
        transforms = np.round(sight.transforms, MATRIX_DECIMALS)
        sights[index] = {"spectrum": sight.spectrum, "transforms": transforms, "addresses": sight.addresses}
    return {
        "title": image.title,
        "bands": image.band_titles,
        "renderings": image.rendering_titles,
        "spans": image.spans,
        "sights": sights,
    }
