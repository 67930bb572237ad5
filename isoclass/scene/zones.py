"""Count a map's classes in zones, which may overlap."""

import re
from functools import partial

import numpy as np
import shapely

from isoclass.errors import FileError
from isoclass.io.raster.window import Window
from isoclass.io.request import SitesRequest
from isoclass.io.vector.geometries import POLYGON, bounds, simple_parts
from isoclass.io.vector.layers import Layer, several_layers
from isoclass.io.vector.shapes import in_pixels
from isoclass.kernels.counts import count_in_spans, count_pairs
from isoclass.runtime import journal
from isoclass.scene.class_map import ClassMap
from isoclass.scene.overlay import Overlay, open_overlay
from isoclass.scene.sites import LabelRaster
from isoclass.stats.legend import Label, sorted_labels
from isoclass.stats.moments import merge_into

_A_NAME = re.compile(r"name|zone|district", re.IGNORECASE)


class Zones:
    """Features that share a name are one zone."""

    def __init__(self, request: SitesRequest, first: ClassMap) -> None:
        self.request, self.field = request, None
        opened = open_overlay(request, first.scene.grid)
        self._layer = None if isinstance(opened, Overlay) else _only_layer(request.path, opened)
        if self._layer:
            self.field, labels = _zone_labels(request, self._layer)
            places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
            self._names, self._zones = list(places), np.array([places[label] for label in labels])

    def count(self, class_map: ClassMap) -> tuple[list[Label], np.ndarray]:
        """The zones' names, and pixels and hectares by id as (2, zones, 256)."""
        if not self._layer:
            return self._count_in_raster(class_map)
        path, whole = self.request.path, class_map.extent
        parts, kinds, features = simple_parts(in_pixels(self._layer, class_map.scene.grid))
        if not (is_polygon := kinds == POLYGON).any():
            raise FileError(f"{path} has no polygons; zones are polygons or a raster")
        parts, zones = parts[is_polygon], self._zones[features[is_polygon]]
        sums = np.zeros((len(self._names), 256, 2))
        for found, part in class_map.map(partial(_count_strip, _edges(parts), zones), "Counting", class_map.strips()):
            sums[found] += part
        if not sums.any():
            journal.warn(f"no zone of {path} lies on {class_map.path}; check the files, or give `sites_crs`")
        else:
            left, top, right, bottom = bounds(parts).T
            if beyond := len(
                set(zones[(np.minimum(left, top) < -1) | (right > whole.width + 1) | (bottom > whole.height + 1)])
            ):
                journal.note(f"{beyond} zones reach beyond {class_map.path}, and only what lies on it is counted")
        return self._names, sums.transpose(2, 0, 1)

    def _count_in_raster(self, class_map: ClassMap) -> tuple[list[Label], np.ndarray]:
        overlay = open_overlay(self.request, class_map.scene.grid)
        assert isinstance(overlay, Overlay)
        zones = LabelRaster(overlay)
        sums: dict[Label, np.ndarray] = {}
        for part in class_map.map(partial(_count_block, zones), "Counting"):
            merge_into(sums, part)
        labels = sorted_labels(sums)
        found = np.array([sums[label] for label in labels]).reshape(-1, 256, 2)
        return [zones.name_of(label) or label for label in labels], found.transpose(2, 0, 1)


def _only_layer(path: str, layers: list[Layer]) -> Layer:
    if len(layers) > 1:
        raise several_layers(path, layers)
    return layers[0]


def _zone_labels(request: SitesRequest, layer: Layer) -> tuple[str | None, list[Label]]:
    """By the field called name, the only one that holds text, or the only one at all."""
    filled = [name for name, values in layer.fields.items() if any(value is not None for value in values)]
    texts = [name for name in filled if any(isinstance(value, str) for value in layer.fields[name])]
    if request.field:
        fitting = [name for name in layer.fields if name.casefold() == request.field.casefold()]
    else:
        fitting = list(filter(_A_NAME.fullmatch, filled)) or texts or filled
    if len(fitting) > 1 or (request.field and not fitting):
        cause = f"has no field {request.field!r}" if request.field else "has several fields that could name the zones"
        raise FileError(f"{request.path} {cause}; choose `field` among: {', '.join(layer.fields) or 'none'}")
    values = layer.fields[fitting[0]] if fitting else layer.ids.tolist()
    return next(iter(fitting), None), [
        f"feature {id}" if value is None else value for id, value in zip(layer.ids, values)
    ]


def _edges(polygons: np.ndarray) -> np.ndarray:
    """Rows of polygon, first row crossed, row after the last, the upper end's x and y, and the way to the lower."""
    rings, owners = shapely.get_rings(polygons, return_index=True)
    points, of_ring = shapely.get_coordinates(rings, return_index=True)
    ends = np.array([points[:-1], points[1:]])
    (x, y), (x_end, y_end) = np.where(ends[0, :, 1:] < ends[1, :, 1:], ends, ends[::-1]).transpose(0, 2, 1)
    first, stop = np.ceil(y - 0.5), np.ceil(y_end - 0.5)
    kept = (of_ring[:-1] == of_ring[1:]) & (first < stop)
    return np.array([owners[of_ring[:-1]], first, stop, x, y, x_end - x, y_end - y])[:, kept]


def _spans(edges: np.ndarray, zones: np.ndarray, strip: Window) -> np.ndarray:
    """Rows of zone, start and stop in the strip's scan order, over the pixels whose centres lie inside."""
    near = edges[:, (edges[1] < strip.rows.stop) & (edges[2] > strip.top)]
    first, stop = np.clip(near[1:3], strip.top, strip.rows.stop).astype(np.int64)
    edge = np.repeat(np.arange(len(first)), stop - first)
    rows = np.arange(len(edge)) - (np.cumsum(stop - first) - stop)[edge]
    polygon, _, _, x, y, across, down = near[:, edge]
    columns = np.clip(np.floor(x + (rows + 0.5 - y) * across / down + 0.5), 0, strip.width).astype(np.int64)
    size = strip.size + 1
    crossings = np.sort(polygon.astype(np.int64) * size + (rows - strip.top) * strip.width + columns)
    starts, stops = (zones[each // size] * size + each % size for each in (crossings[::2], crossings[1::2]))
    order = np.argsort(starts, kind="stable")
    starts, stops = starts[order], np.maximum.accumulate(stops[order])
    starts[1:] = np.maximum(starts[1:], stops[:-1])  # where polygons of one zone overlap, a pixel counts once
    return np.c_[stops // size, starts % size, stops % size][starts < stops]


def _count_strip(
    edges: np.ndarray, zones: np.ndarray, class_map: ClassMap, strip: Window
) -> tuple[np.ndarray, np.ndarray]:
    spans = _spans(edges, zones, strip)
    if not len(spans):
        return np.empty(0, int), np.empty((0, 256, 2))
    found, spans[:, 0] = np.unique(spans[:, 0], return_inverse=True)
    return found, count_in_spans(class_map.ids(strip).ravel(), spans, class_map.pixel_area.of_pixels(strip))


def _count_block(zones: LabelRaster, class_map: ClassMap, window: Window) -> dict[Label, np.ndarray]:
    if not (patch := zones.read(window)):
        return {}
    weights = class_map.pixel_area.of_pixels(window)
    sums = count_pairs(
        patch.codes, class_map.ids(window).take(patch.at), None if weights is None else weights[patch.at]
    )
    return {label: sums[code] for code, label in patch.labels.items()}
