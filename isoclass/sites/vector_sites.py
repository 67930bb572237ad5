"""Sites drawn as polygons or points."""

from collections.abc import Iterable

import numpy as np

from isoclass.errors import FileError, UsageError
from isoclass.io.raster.grid import Grid
from isoclass.io.raster.window import Window
from isoclass.io.request import SitesRequest
from isoclass.io.vector.layers import Layer, vector_files
from isoclass.io.vector.shapes import Shapes
from isoclass.legend.classes import MapClass, number_classes
from isoclass.legend.labels import Label
from isoclass.limits import ID_COUNT
from isoclass.runtime import journal
from isoclass.runtime.parallel import Resources
from isoclass.sites.field_values import Fields, Values, distinct
from isoclass.sites.layer_labels import label_features
from isoclass.sites.patches import NO_FEATURE, NO_SITE, Patch, Sites
from isoclass.sites.strata import design_titles, find_unsure


class VectorSites(Sites):
    """Polygons and points on an image's grid. A feature's code is the id of its class."""

    has_features = True

    def __init__(self, request: SitesRequest, layers: list[Layer], grid: Grid) -> None:
        self.path = request.path
        refuse_bare_array(request.path, grid)
        self._is_in_memory = request.data is not None
        layers = [layer for layer in layers if len(layer.geometries)]
        if not layers:
            raise FileError(f"{self.path} has no features; draw some sites")
        self.fields: Fields = {}  # Only a single layer can be a sample, whose design is read from its fields.
        if len(layers) == 1:
            self.fields = layers[0].fields

        found = label_features(request, layers)
        self.field = found.field
        self._names = found.names
        self._classes = number_classes(distinct(found.labels), found.names, self.path)
        self._check_empty_classes(found.labels)
        self.labels = {map_class.id: label for label, map_class in self._classes.items()}  # by code

        self.shapes = Shapes(self.path, layers, self._codes_of(found.labels), grid)
        self._feature_ids = np.concatenate([layer.ids for layer in layers])
        self.feature_count = len(self._feature_ids)
        self.has_polygons = len(self.shapes.polygons) > 0
        if self.shapes.outside:
            journal.note(f"{self.path}: {self.shapes.outside} features lie outside the image")

    def _check_empty_classes(self, labels: Values) -> None:
        """Refuse sites of which none has a class, and warn of any that lack one without being marked unsure."""
        if not self._classes:
            raise FileError(
                f"{self.path}: every feature's class is empty; fill in the field {self.field}, "
                "or choose another `field`"
            )
        is_empty = np.array([label is None for label in labels])
        if is_empty.any() and design_titles(self.fields):
            is_empty &= ~find_unsure(self.fields, len(labels))
        empty_count = is_empty.sum()
        if empty_count:
            journal.warn(f"{self.path}: {empty_count} features have an empty class, and are left out")

    def _codes_of(self, labels: Values) -> np.ndarray:
        codes: dict[Label | None, int] = {label: code for code, label in self.labels.items()}
        codes[None] = NO_SITE
        return np.array([codes[label] for label in labels], np.uint8)

    def read(self, window: Window, every_point: bool = False) -> Patch | None:
        """Return the pixels of a block that hold a point, or whose centres lie in a polygon.

        A pixel that two classes claim is left out. With `every_point`, each point gives an entry of its own regardless.
        """
        burnt = self.shapes.burn(window)
        point_at, point_features = self.shapes.points_in(window)
        point_codes = self.shapes.codes[point_features]
        if burnt:
            codes, is_contested = burnt
        elif len(point_at):
            codes = np.zeros(window.size, np.uint8)
            is_contested = np.zeros(window.size, bool)
        else:
            return None

        if not every_point:
            _burn_points(point_at, point_codes, codes, is_contested)
        claimed = np.flatnonzero(codes != NO_SITE)
        is_left_out = is_contested[claimed]
        at = claimed[~is_left_out]
        contested = claimed[is_left_out]
        if every_point:
            return Patch(np.append(at, point_at), np.append(codes[at], point_codes), self.labels, contested)
        return Patch(at, codes[at], self.labels, contested)

    def features(self, window: Window, at: np.ndarray) -> np.ndarray:
        """Return the feature over each of these pixels. Where a point lies in a polygon, that is the polygon."""
        features = self.shapes.burn_features(window)
        point_at, point_features = self.shapes.points_in(window)
        is_free = features[point_at] == NO_FEATURE
        features[point_at[is_free]] = point_features[is_free]
        return features[at]

    def points(self, window: Window) -> np.ndarray:
        """Return the positions of a block's points."""
        point_at, _ = self.shapes.points_in(window)
        return point_at

    def count_features(self, features: np.ndarray | None) -> dict[Label, int]:
        """Count the different features of each label: among these, or among all."""
        codes = self.shapes.codes
        if features is not None:
            is_present = np.bincount(features, minlength=len(codes)) > 0
            codes = codes[is_present]
        counts = np.bincount(codes, minlength=ID_COUNT)
        return {label: int(counts[code]) for code, label in self.labels.items()}

    def feature_id(self, feature: int) -> int:
        """Return the number by which the file knows a feature."""
        return int(self._feature_ids[feature])

    def classes(self, seen: Iterable[Label], resources: Resources) -> dict[Label, MapClass]:
        """Return the class of every label, whether or not its features lie on the image."""
        return self._classes

    def known_labels(self) -> list[Label]:
        """Return the labels of all the features."""
        return list(self._classes)

    def name_of(self, label: Label) -> str | None:
        """Return the name that another field gives to a label which is a number."""
        return self._names.get(label)

    def files(self) -> set[str]:
        """Return the file, and the other parts of a shapefile."""
        if self._is_in_memory:
            return set()
        return vector_files(self.path)


def refuse_bare_array(path: str, grid: Grid) -> None:
    """Refuse to lay the polygons or points in `path` over an array that has no coordinates."""
    if grid.is_of_bare_array:
        raise UsageError(
            f"a bare array has no place on the ground, so the polygons or points of {path} cannot be laid over it; "
            "use an array of labels instead, or give the pixels as a DataArray with coordinates, or from isoclass.open"
        )


def _burn_points(at: np.ndarray, point_codes: np.ndarray, codes: np.ndarray, is_contested: np.ndarray) -> None:
    """Put the points' codes among those of the polygons, and mark the pixels that two classes then claim."""
    polygon_codes = codes[at]
    lies_in_other_class = (polygon_codes != NO_SITE) & (polygon_codes != point_codes)
    is_contested[at[lies_in_other_class]] = True
    codes[at] = point_codes
    was_overwritten = codes[at] != point_codes  # by another point in the same pixel
    is_contested[at[was_overwritten]] = True
