"""Several files of training sites, as if they were one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from isoclass.io.raster.window import Window
from isoclass.legend.classes import MapClass, check_class_count
from isoclass.legend.colours import default_colour
from isoclass.legend.labels import Label
from isoclass.limits import ID_COUNT
from isoclass.runtime.parallel import Resources
from isoclass.sites.joined_labels import JoinedLabels
from isoclass.sites.patches import NO_FEATURE, NO_SITE, Patch, Sites


class JoinedSites(Sites):
    """Sites from several files. As within one file, a pixel that two classes claim is left out.

    The features are counted through all the files in turn.
    """

    def __init__(self, parts: Sequence[Sites]) -> None:
        self._parts = parts
        self.path = " + ".join(part.path for part in parts)
        fields = dict.fromkeys(part.field for part in parts if part.field)
        self.field = " + ".join(fields) or None
        self.digest = tuple(digest for part in parts for digest in part.digest)
        self.has_features = all(part.has_features for part in parts)
        self._labels = JoinedLabels(self.path, parts)
        self._first_features = np.cumsum([0, *(part.feature_count for part in parts)]).tolist()

    def read(self, window: Window, every_point: bool = False) -> Patch | None:
        """Return the labelled pixels of a block, each once."""
        patches = [patch for part in self._parts if (patch := part.read(window))]
        if not patches:
            return None
        code_of_label: dict[Label, int] = {}
        codes = np.full(window.size, NO_SITE, np.uint8)
        is_contested = np.zeros(window.size, bool)
        for patch in patches:
            new_codes = self._recoded(patch, code_of_label)
            earlier_codes = codes[patch.at]
            is_contested[patch.at] |= (earlier_codes != NO_SITE) & (earlier_codes != new_codes)
            is_contested[patch.contested] = True
            codes[patch.at] = new_codes

        at = np.flatnonzero((codes != NO_SITE) & ~is_contested)
        labels = {code: label for label, code in code_of_label.items()}
        return Patch(at, codes[at], labels, contested=np.flatnonzero(is_contested))

    def classes(self, seen: Iterable[Label], resources: Resources) -> dict[Label, MapClass]:
        """Return the class of every label in any of the files, in the first colour that one of them stores for it."""
        seen = set(seen)
        labels = set()
        colours = {}
        for part in reversed(self._parts):
            for label, map_class in part.classes(seen, resources).items():
                labels.add(self._labels.common(label))
                if map_class.colour != default_colour(map_class.id):
                    colours[self._labels.common(label)] = map_class.colour
        classes = self._labels.numbered(labels)
        for label, colour in colours.items():
            classes[label] = replace(classes[label], colour=colour)
        return classes

    def features(self, window: Window, at: np.ndarray) -> np.ndarray:
        """Return the feature over each of these pixels, from the last file that has one there."""
        features = np.full(len(at), NO_FEATURE)
        for part, first in zip(self._parts, self._first_features):
            own = part.features(window, at)
            features = np.where(own == NO_FEATURE, features, own + first)
        return features

    def points(self, window: Window) -> np.ndarray:
        """Return the positions of a block's points."""
        return np.concatenate([part.points(window) for part in self._parts])

    def count_features(self, features: np.ndarray | None) -> dict[Label, int]:
        """Count the different features of each label: among these, or among all."""
        counts: Counter[Label] = Counter()
        for part, first in zip(self._parts, self._first_features):
            own = None
            if features is not None:
                own = features[(features >= first) & (features < first + part.feature_count)] - first
            for label, count in part.count_features(own).items():
                counts[self._labels.common(label)] += count
        return counts

    def feature_id(self, feature: int) -> int:
        """Return the number by which its own file knows a feature."""
        place = self._place_of(feature)
        return self._parts[place].feature_id(feature - self._first_features[place])

    def path_of(self, feature: int) -> str:
        """Return the file that holds a feature, or for NO_FEATURE the rasters."""
        if feature == NO_FEATURE:
            return " + ".join(part.path for part in self._parts if not part.has_features)
        return self._parts[self._place_of(feature)].path

    def name_of(self, label: Label) -> str | None:
        """Return the name that any of the files gives to a number."""
        return self._labels.names.get(label)

    def files(self) -> set[str]:
        """Return all the files that the sites are read from."""
        return {path for part in self._parts for path in part.files()}

    def _place_of(self, feature: int) -> int:
        """Return the place, among the files, of the one that holds a feature."""
        return int(np.searchsorted(self._first_features, feature, side="right")) - 1

    def _recoded(self, patch: Patch, code_of_label: dict[Label, int]) -> np.ndarray:
        """Return a patch's codes as those of `code_of_label`, to which any further labels are added."""
        new_codes = np.zeros(ID_COUNT, np.uint8)
        for code, label in patch.labels.items():
            new_code = code_of_label.setdefault(self._labels.common(label), len(code_of_label) + 1)
            check_class_count(len(code_of_label), self.path)
            new_codes[code] = new_code
        return new_codes[patch.codes]
