"""The class of each feature in the layers of a vector file: from a field, or else the name of its layer."""

from dataclasses import replace

from isoclass.errors import FileError
from isoclass.io.request import SitesRequest
from isoclass.io.vector.layers import Layer, several_layers
from isoclass.legend.labels import Label, as_label
from isoclass.runtime import system
from isoclass.sites.field_values import Fields, Values, distinct
from isoclass.sites.fields import FeatureLabels, has_class_field, read_classes
from isoclass.sites.strata import REFERENCE, UNSURE, design_titles, find_title


def label_features(request: SitesRequest, layers: list[Layer]) -> FeatureLabels:
    """Return the class of each feature, through all the layers in turn.

    It comes from a field if there is a suitable one, and otherwise from the name of the layer. In a file from `sample`,
    the default field is the one that the labeller filled in.
    """
    fields = _joined_fields(layers)
    if len(layers) == 1 and design_titles(fields):
        request = replace(request, field=request.field or _answer_field(request.path, fields))
        fields = _without_design(fields)
    elif request.is_reference and not request.field:
        request = replace(request, field=_field_called_reference(layers[0]))

    if len(layers) == 1 or request.field or has_class_field(fields):
        found = read_classes(request.path, fields, request.field, request.is_reference)
        if found:
            _refuse_rival_layers(request.path, layers, found.labels)
            return found
    elif _name_the_same_classes(layers):
        raise several_layers(request.path, layers)
    return _label_by_layer(request, layers)


def _joined_fields(layers: list[Layer]) -> Fields:
    """Return the fields of all the layers, end to end. A field is empty in a layer that lacks it."""
    joined: dict[str, list[Label | None]] = {}
    for layer in layers:
        for title in layer.fields:
            joined[title] = []
    for layer in layers:
        empty = [None] * len(layer.geometries)
        for title, values in joined.items():
            values.extend(layer.fields.get(title, empty))
    return joined


def _answer_field(path: str, fields: Fields) -> str:
    """Return the title of the field in which a sample was labelled."""
    title = find_title(fields, REFERENCE)
    if title is None:
        raise FileError(f"{path} is a sample without its field {REFERENCE}; choose `field` among: {', '.join(fields)}")
    return title


def _without_design(fields: Fields) -> Fields:
    """Return the fields other than those that record how a sample was drawn, and which points are unsure."""
    design = [*design_titles(fields), find_title(fields, UNSURE)]
    return {title: values for title, values in fields.items() if title not in design}


def _field_called_reference(layer: Layer) -> str | None:
    for title in layer.fields:
        if title.casefold() == REFERENCE:
            return title
    return None


def _name_the_same_classes(layers: list[Layer]) -> bool:
    """Return whether all the layers have several names in common, which must then be their classes."""
    names_by_layer = [distinct(layer.fields.get("name", ())) for layer in layers]
    return len(set.intersection(*names_by_layer)) > 1


def _refuse_rival_layers(path: str, layers: list[Layer], labels: Values) -> None:
    """Refuse several layers unless each holds one class, since one of them may well be kept for checking."""
    if len(layers) == 1:
        return
    start = 0
    for layer in layers:
        stop = start + len(layer.geometries)
        if len(distinct(labels[start:stop])) != 1:
            raise several_layers(path, layers)
        start = stop


def _label_by_layer(request: SitesRequest, layers: list[Layer]) -> FeatureLabels:
    """Make each layer a class. A single layer must have been asked for by name."""
    if request.data is not None:
        raise FileError(f"{request.path} has no class field with values; add a column that gives each site's class")
    if len(layers) == 1 and not request.layer:
        raise FileError(
            f"{request.path} has no class field with values; add one, or to make all its sites one class, "
            f"give `layer={system.quoted(layers[0].name)}`"
        )
    labels: list[Label | None] = []
    for layer in layers:
        labels += [as_label(layer.name)] * len(layer.geometries)
    return FeatureLabels(None, labels, {})
