"""The classes of a map that serves as a mask, which the user may give by name."""

from collections.abc import Sequence

from isoclass.errors import FileError
from isoclass.io.raster.dataset import Raster
from isoclass.io.raster.stored_legend import foreign_legend, own_classes
from isoclass.io.request import ValueRange
from isoclass.legend.labels import name_key
from isoclass.limits import UNCLASSIFIED
from isoclass.runtime.text import phrase


def with_names_as_codes(kept: Sequence[float | ValueRange | str], raster: Raster) -> list[float | ValueRange]:
    """Return the values that a mask keeps, with each name replaced by the pixel values of the classes that have it."""
    values = [item for item in kept if not isinstance(item, str)]
    wanted_names = [item for item in kept if isinstance(item, str)]
    if not wanted_names:
        return values
    names = _names_by_code(raster)
    for wanted in wanted_names:
        codes = [code for code, name in names.items() if name_key(name) == name_key(wanted)]
        if not codes:
            remedy = "give `mask_values` as numbers, since it names none"
            if names:
                remedy = f"choose `mask_values` among {phrase(list(dict.fromkeys(names.values())))}"
            raise FileError(f"{raster.path} has no class {wanted!r}; {remedy}")
        values += codes
    return values


def _names_by_code(raster: Raster) -> dict[int, str]:
    with raster.dataset() as dataset:
        classes = own_classes(raster.path, dataset)
        if classes is None:
            names, _ = foreign_legend(dataset)
            return names
    names = {map_class.id: map_class.name for map_class in classes if name_key(map_class.name)}
    return {UNCLASSIFIED: "unclassified", **names}
