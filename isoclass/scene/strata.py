"""The strata that a file from `sample` records."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from isoclass.errors import FileError
from isoclass.stats.legend import Label, as_label

REFERENCE, STRATUM, SHARE = "reference", "stratum", "map_share"  # a shapefile keeps ten letters


class Strata(NamedTuple):
    of_features: np.ndarray
    areas: np.ndarray


def read_strata(path: str, fields: Mapping[str, Sequence[Label | None]]) -> Strata | None:
    columns = {title.casefold(): values for title, values in fields.items()}
    if STRATUM not in columns or SHARE not in columns:
        return None
    if REFERENCE not in columns:
        raise FileError(f"{path} is a sample without its field {REFERENCE}; give the true classes that title")
    areas: dict[Label | None, Label | None] = {}
    for stratum, typed in dict.fromkeys(zip(columns[STRATUM], columns[SHARE])):
        area = as_label(typed.replace(",", ".")) if isinstance(typed, str) else typed
        if stratum is None or not isinstance(area, int | float) or area <= 0 or areas.setdefault(stratum, area) != area:
            raise FileError(
                f"{path}: its {STRATUM} or {SHARE} was changed, or points were added; restore it as it was drawn"
            )
    places = {stratum: place for place, stratum in enumerate(areas)}
    return Strata(np.array([places[each] for each in columns[STRATUM]]), np.array(list(areas.values()), float))
