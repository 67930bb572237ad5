"""Which attribute names the zones of a vector file."""

import re
from collections.abc import Sequence

from isoclass.errors import FileError
from isoclass.io.request import SitesRequest
from isoclass.io.vector.layers import Layer
from isoclass.legend.labels import Label, as_label, tidied
from isoclass.limits import LARGEST_EXACT
from isoclass.sites.field_values import find_clash
from isoclass.sites.fields import asking_for_field, find_field

_NAME_TITLE = re.compile(r"name|zone|district", re.IGNORECASE)
_NO_CODE_TITLE = re.compile(  # the titles of a format's own counters, and of measurements
    r"(ogc_)?fid(_.*)?|objectid.*|system:index|shape_.*|.*(area|length|perim|hectare|acre).*|ha|km2|pop(ulation)?",
    re.IGNORECASE,
)


def zone_names(request: SitesRequest, layer: Layer) -> tuple[str | None, list[Label]]:
    """Return the field that names the zones, if there is one, and the name of each feature as it was written."""
    field = _naming_field(request, layer)
    if field is None:
        values = layer.ids.tolist()
    else:
        values = layer.written[field]
    written = [identifier(value) for value in values]
    if field and not request.field:
        _refuse_namesakes(request.path, layer, field, written)
    names: list[Label] = []
    for id, name in zip(layer.ids, written):
        if name is None:
            name = f"feature {id}"
        names.append(name)
    return field, names


def identifier(value: Label | None) -> Label | None:
    """Return the name of a zone, or None if it is empty. Text stays text, whatever number it resembles."""
    if isinstance(value, str):
        return tidied(value)
    number = as_label(value)
    if isinstance(number, int) and abs(number) > LARGEST_EXACT:
        return str(number)  # Many readers of JSON would round it.
    return number


def _naming_field(request: SitesRequest, layer: Layer) -> str | None:
    """Return the field that was chosen, or else the only likely one. Return None if all the fields are empty."""
    if request.field:
        return find_field(request.path, layer.written, request.field)

    titles = _likely_fields(layer)
    if len(titles) > 1:
        raise asking_for_field(f"{request.path} has several fields that could name the zones", layer.written)
    if not titles:
        return None
    return titles[0]


def _likely_fields(layer: Layer) -> list[str]:
    """Return the fields with a title such as name. Failing those, return those with text, and then any not empty."""
    filled = []
    of_words = []
    for title, values in layer.written.items():
        if any(map(_is_filled, values)):
            filled.append(title)
        if any(map(_is_words, values)):
            of_words.append(title)
    called_name = [title for title in filled if _NAME_TITLE.fullmatch(title)]
    return called_name or of_words or filled


def _is_filled(value: Label | None) -> bool:
    return identifier(value) is not None


def _is_words(value: Label | None) -> bool:
    return isinstance(as_label(value), str)


def _refuse_namesakes(path: str, layer: Layer, field: str, names: Sequence[Label | None]) -> None:
    """Refuse features that share a name but not a code, since they may be one zone or two."""
    if len(set(names)) == len(names):
        return
    for title, values in layer.written.items():
        if title == field or not _could_be_codes(title, values):
            continue
        clash = find_clash(names, [identifier(value) for value in values])
        if clash:
            raise FileError(
                f"{path}: features with the {field} {clash.key!r} differ in {title} "
                f"({clash.first} and {clash.second}); "
                f"give `field={title}` to keep them apart, or `field={field}` to add them up"
            )


def _could_be_codes(title: str, values: Sequence[Label | None]) -> bool:
    """Return whether a field is neither a measurement nor a mere count of the features."""
    if _NO_CODE_TITLE.fullmatch(title):
        return False
    if any(isinstance(identifier(value), float) for value in values):
        return False
    labels = [as_label(value) for value in values]
    counted_from_0 = list(range(len(labels)))
    counted_from_1 = list(range(1, len(labels) + 1))
    return labels not in (counted_from_0, counted_from_1)
