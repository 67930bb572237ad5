"""A table of prior probabilities."""

from collections.abc import Sequence

import numpy as np

from isoclass.errors import FileError
from isoclass.io.tables.sheet import read_table
from isoclass.runtime import journal
from isoclass.stats.legend import MapClass, choose_class

COLUMNS = {
    "class": ("id", "classid", "number", "code", "name", "classname", "label"),
    "prior": ("priors", "probability", "priorprobability", "prob", "p", "weight", "share", "percent"),
}


class Priors:
    def __init__(self, path: str) -> None:
        self.path = path
        self._rows = [(row, row.number("prior")) for row in read_table(path, [COLUMNS], in_order=True).rows()]
        for row, prior in self._rows:
            if not 0 <= prior < 1e30:
                raise row.fault(f"the prior {prior:g} is out of range; use shares, percentages or counts")

    def weights(self, classes: Sequence[MapClass]) -> np.ndarray:
        priors: dict[MapClass, float] = {}
        for row, prior in self._rows:
            each = choose_class(classes, str(row.label("class") or row.text("class")), f"{self.path}, line {row.line}")
            if priors.setdefault(each, prior) != prior:
                raise row.fault(f"{each} has a second prior; keep one")
        if missing := [str(each) for each in classes if each not in priors]:
            raise FileError(f"{self.path} has no prior for {', '.join(missing)}; add a row for each class")
        if not any(priors.values()):
            raise FileError(f"{self.path}: every prior is 0; give some class a positive one")
        if never := [str(each) for each in classes if not priors[each]]:
            journal.warn(f"{self.path}: a prior of 0 means that no pixel can go to {', '.join(never)}")
        return np.array([priors[each] for each in classes])
