"""A fitted mixture of heavy-tailed subclasses.

With z a pixel's features, a subclass responds by 1 / (1 + |z - centre|^2). Each class's score is a weighted
sum of all the responses, and the softmax of the scores gives the probabilities.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from isoclass.kernels.context import reach
from isoclass.kernels.corrections import correct
from isoclass.kernels.mixture import Layers
from isoclass.kernels.texture import REACH as TEXTURE_REACH
from isoclass.methods.mixture.texture import Recipe
from isoclass.records import record
from isoclass.stats.signatures import Signatures

MOST_CONTEXT = 3
FITTED_POWER = 0.5  # In the fit, a class weighs as its size to this power.


@record
class Subclasses:
    """The numbers that lead from a pixel's values to the probabilities of the classes."""

    middle: np.ndarray
    projection: np.ndarray  # (features, values): z = projection @ (pixel - middle)
    centres: np.ndarray  # (subclasses, features)
    weights: np.ndarray  # (classes, subclasses + 1), with the bias last
    guide_scales: np.ndarray  # They multiply the first features, by which the likeness of neighbours is measured.

    @cached_property
    def layers(self) -> Layers:
        """The subclasses in the form that the kernels take."""
        return Layers.of(self.middle, self.projection, self.centres, self.weights, self.guide_scales)


@record
class Texture:
    """A second opinion, by subclasses whose values are the measures of texture around a pixel."""

    recipe: Recipe
    subclasses: Subclasses


@record
class Corrections:
    """Training points that the subclasses get wrong. Each claims for its class the spectra that are very like it."""

    ids: np.ndarray  # of their classes
    centres: np.ndarray  # (corrections, features)
    radii: np.ndarray


OfBands = TypeVar("OfBands", Subclasses, Recipe)


@record
class FittedMixture:
    """All that a mixture needs to label pixels."""

    ids: np.ndarray
    subclasses: Subclasses  # whose values are the bands
    factors: np.ndarray  # each class's prior, over its share in the fit
    context: int = 0  # rounds of spreading among neighbours, at 1, 2 and 4 pixels
    texture: Texture | None = None
    corrections: Corrections | None = None

    @property
    def halo(self) -> int:
        """How many pixels away a neighbour still counts."""
        if self.texture:
            return reach(self.context) + TEXTURE_REACH
        return reach(self.context)

    def planes(self, pixels: np.ndarray, valid: np.ndarray, stride: int = 1) -> np.ndarray:
        """Return the planes of (bands, rows, columns) before the context. They lack the rim that texture takes."""
        layers = self.subclasses.layers
        if self.texture:
            measures = self.texture.recipe.measure(pixels, valid, stride)
            rows = slice(TEXTURE_REACH, -TEXTURE_REACH)
            columns = slice(TEXTURE_REACH * stride, -TEXTURE_REACH * stride)
            pixels = pixels[:, rows, columns]
            valid = valid[rows, columns]
            own = layers.planes(pixels, valid)
            self.texture.subclasses.layers.add_opinion(own, measures, valid)
        else:
            own = layers.planes(pixels, valid)
        if self.corrections:
            members = np.searchsorted(self.ids, self.corrections.ids)
            correct(layers, own, pixels, valid, self.corrections.centres, self.corrections.radii, members)
        return own

    def converted(self, gains: np.ndarray, biases: np.ndarray) -> "FittedMixture":
        """Return the mixture for pixels that are multiplied by `gains` and have `biases` added."""
        return self._for_other_bands(lambda middle: middle * gains + biases, lambda projection: projection / gains)

    def reordered(self, bands: list[int]) -> "FittedMixture":
        """Return the mixture for the same bands in another order."""
        return self._for_other_bands(lambda middle: middle[bands], lambda projection: projection[:, bands])

    def among(self, ids: np.ndarray) -> "FittedMixture":
        """Return the mixture that chooses only among these classes."""
        is_kept = np.isin(self.ids, ids)
        subclasses = replace(self.subclasses, weights=self.subclasses.weights[is_kept])
        texture = self.texture
        if texture:
            of_texture = replace(texture.subclasses, weights=texture.subclasses.weights[is_kept])
            texture = Texture(texture.recipe, of_texture)
        corrections = None
        if self.corrections:
            applies = np.isin(self.corrections.ids, ids)
            if applies.any():
                corrections = Corrections(*(values[applies] for values in vars(self.corrections).values()))
        return FittedMixture(self.ids[is_kept], subclasses, self.factors[is_kept], self.context, texture, corrections)

    def _for_other_bands(
        self, new_middle: Callable[[np.ndarray], np.ndarray], new_projection: Callable[[np.ndarray], np.ndarray]
    ) -> "FittedMixture":
        """Return the mixture with a change made to each of its parts that reads the bands."""

        def changed(part: OfBands) -> OfBands:
            return replace(part, middle=new_middle(part.middle), projection=new_projection(part.projection))

        texture = self.texture
        if texture:
            texture = replace(texture, recipe=changed(texture.recipe))
        return replace(self, subclasses=changed(self.subclasses), texture=texture)


def fitted_shares(signatures: Signatures) -> np.ndarray:
    """Return each class's share of the total weight in the fit, which lies between equal and its share of pixels."""
    weights = np.maximum(signatures.counts, 1) ** FITTED_POWER
    return weights / weights.sum()
