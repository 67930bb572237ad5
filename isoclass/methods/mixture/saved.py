"""Write, read and edit the mixture's own part of a saved model."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np

from isoclass.errors import FileError
from isoclass.io.signatures.saved_json import field, is_sane, numbers
from isoclass.io.signatures.saved_model import MethodPart, SavedModel
from isoclass.kernels.texture import measure_count
from isoclass.methods.mixture.fitted import MOST_CONTEXT, Corrections, FittedMixture, Subclasses, Texture
from isoclass.methods.mixture.texture import Recipe

Arrays = TypeVar("Arrays", Subclasses, Recipe, Corrections)  # These hold nothing but arrays, saved under their names.
Shapes = list[tuple[np.ndarray, tuple[int, ...]]]  # arrays, each with the shape that it must have


def as_part(mixture: FittedMixture) -> MethodPart:
    """Return the mixture as the entries of a file."""
    part = {"ids": mixture.ids, **_entries(mixture.subclasses), "factors": mixture.factors, "context": mixture.context}
    if mixture.texture:
        part["texture"] = {"recipe": _entries(mixture.texture.recipe), **_entries(mixture.texture.subclasses)}
    if mixture.corrections:
        part["corrections"] = _entries(mixture.corrections)
    return part


def read_mixture(saved: SavedModel, path: str) -> FittedMixture:
    """Return the mixture of a saved model, having checked that it fits the model's bands and classes."""
    try:
        mixture = _parse(saved.part)
        _check(mixture, saved)
    except ValueError as error:
        raise FileError(f"{path} is not a usable signature file: {error}; make one with isoclass mixture") from error
    return mixture


def reordered_part(saved: SavedModel, band_order: Sequence[int], path: str) -> MethodPart:
    """Return the part of a saved mixture for the same bands in another order."""
    return as_part(read_mixture(saved, path).reordered(list(band_order)))


def _entries(arrays: Arrays) -> dict[str, Any]:
    return {entry.name: getattr(arrays, entry.name) for entry in fields(arrays)}


def _parse_arrays(kind: type[Arrays], entries: Any) -> Arrays:
    return kind(**{entry.name: numbers(entries, entry.name) for entry in fields(kind)})


def _parse(part: MethodPart | None) -> FittedMixture:
    texture = None
    entries = field(part, "texture", dict | None)
    if entries is not None:
        texture = Texture(_parse_arrays(Recipe, field(entries, "recipe", dict)), _parse_arrays(Subclasses, entries))
    corrections = None
    entries = field(part, "corrections", dict | None)
    if entries is not None:
        corrections = _parse_arrays(Corrections, entries)
    return FittedMixture(
        ids=numbers(part, "ids"),
        subclasses=_parse_arrays(Subclasses, part),
        factors=numbers(part, "factors"),
        context=field(part, "context", int),
        texture=texture,
        corrections=corrections,
    )


def _check(mixture: FittedMixture, saved: SavedModel) -> None:
    """Raise ValueError unless a mixture that was read from a file fits that file's bands and classes."""
    misfit = ValueError('its "mixture" does not fit its bands and classes')
    for values, shape in _expected_shapes(mixture, len(saved.signatures.bands)):
        if not is_sane(values, shape):
            raise misfit

    has_every_class = set(saved.signatures.ids) <= set(mixture.ids)
    is_in_order = (np.diff(mixture.ids) > 0).all()
    if not (has_every_class and is_in_order and 0 <= mixture.context <= MOST_CONTEXT):
        raise misfit
    corrections = mixture.corrections
    if corrections and not (set(corrections.ids) <= set(mixture.ids) and (corrections.radii > 0).all()):
        raise misfit


def _expected_shapes(mixture: FittedMixture, band_count: int) -> Shapes:
    class_count = mixture.ids.size
    shapes: Shapes = [(mixture.ids, (class_count,)), (mixture.factors, (class_count,))]
    shapes += _shapes_of_subclasses(mixture.subclasses, band_count, class_count)
    if mixture.texture:
        recipe = mixture.texture.recipe
        component_count = len(np.atleast_2d(recipe.projection))
        shapes += [(recipe.middle, (band_count,)), (recipe.projection, (component_count, band_count))]
        shapes += _shapes_of_subclasses(mixture.texture.subclasses, measure_count(component_count), class_count)
    if mixture.corrections:
        corrections = mixture.corrections
        count = corrections.ids.size
        feature_count = len(np.atleast_2d(mixture.subclasses.projection))
        shapes += [(corrections.ids, (count,)), (corrections.radii, (count,))]
        shapes.append((corrections.centres, (count, feature_count)))
    return shapes


def _shapes_of_subclasses(subclasses: Subclasses, value_count: int, class_count: int) -> Shapes:
    subclass_count, feature_count = np.atleast_2d(subclasses.centres).shape[:2]
    guide_count = min(subclasses.guide_scales.size, feature_count)
    return [
        (subclasses.middle, (value_count,)),
        (subclasses.projection, (feature_count, value_count)),
        (subclasses.centres, (subclass_count, feature_count)),
        (subclasses.weights, (class_count, subclass_count + 1)),
        (subclasses.guide_scales, (guide_count,)),
    ]
