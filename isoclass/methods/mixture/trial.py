"""Label the sample under every setting on trial, each pixel by subclasses that were fitted without its fold."""

from collections.abc import Iterator, Sequence

import numpy as np

from isoclass.imagery.source import Source
from isoclass.kernels.context import reach, spread
from isoclass.kernels.texture import REACH as TEXTURE_REACH
from isoclass.methods.mixture.fitted import Subclasses
from isoclass.methods.mixture.subclasses import PENALTIES
from isoclass.methods.mixture.texture import WORKING_VALUES, Recipe
from isoclass.records import record
from isoclass.sites.surroundings import Canvas, around

PLANE_COPIES = 2  # of the classes' planes, counted as 64-bit numbers


@record
class Setting:
    """One combination of what validation chooses among."""

    penalty: float
    has_texture: bool
    context: int
    factors: np.ndarray  # each class's prior, over its share in the fit


@record
class FoldFit:
    """What was fitted without some of the folds."""

    left_out: tuple[int, ...]
    of_bands: list[Subclasses]  # for each of PENALTIES
    of_texture: Subclasses | None  # for the least penalty, which its averaging with those of the bands makes safe


@record
class Outcome:
    """How the fits labelled the sample pixels that they had left out."""

    labels: dict[tuple[int, ...], np.ndarray]  # by the folds left out: the index of each class, as (settings, n)
    probabilities: dict[tuple[float, bool], np.ndarray]  # by penalty and use of texture: (n, classes), without context


@record
class Trial:
    """The fits without some folds, and the settings with which to try them."""

    fits: list[FoldFit]
    folds: np.ndarray
    recipe: Recipe | None  # None if texture is not on trial
    contexts: Sequence[int]
    factors: list[np.ndarray]

    def settings(self) -> list[Setting]:
        """Return the settings, in the order in which `run` gives their labels."""
        kinds = [(penalty, False) for penalty in PENALTIES]
        if self.recipe:
            kinds.append((PENALTIES[-1], True))
        return [
            Setting(penalty, has_texture, context, factors)
            for penalty, has_texture in kinds
            for context in self.contexts
            for factors in self.factors
        ]

    def run(self, source: Source, positions: np.ndarray) -> Outcome:
        """Label the sample pixels at these positions. The probabilities come from the fits without a single fold."""
        class_count = len(self.factors[0])
        settings = self.settings()
        kinds = list(dict.fromkeys((setting.penalty, setting.has_texture) for setting in settings))
        labels = {fit.left_out: np.zeros((len(settings), len(positions)), np.uint8) for fit in self.fits}
        probabilities = np.zeros((len(kinds), len(positions), class_count), np.float32)
        halo = reach(max(self.contexts))
        if self.recipe:
            halo += TEXTURE_REACH
        for _, by_fit in around(source, positions, halo, self._label, "Validating", working_values(class_count)):
            for left_out, (indexes, fit_labels, fit_probabilities) in by_fit.items():
                labels[left_out][:, indexes] = fit_labels
                if len(left_out) == 1:
                    probabilities[:, indexes] = fit_probabilities
        return Outcome(labels, dict(zip(kinds, probabilities)))

    def _label(self, indexes: np.ndarray, canvas: Canvas) -> dict[tuple[int, ...], tuple[np.ndarray, ...]]:
        """Return, by the folds left out, the indexes of their pixels among these, the labels and the probabilities."""
        bands = canvas.with_reach(reach(max(self.contexts)))
        measures = None
        if self.recipe:
            measures = self.recipe.measure_canvas(canvas)
        by_fit: dict[tuple[int, ...], tuple[np.ndarray, ...]] = {}
        for fit in self.fits:
            unseen = np.flatnonzero(np.isin(self.folds[indexes], fit.left_out))
            if len(unseen):
                results = self._label_by(fit, bands.only(unseen), measures and measures.only(unseen))
                by_fit[fit.left_out] = (indexes[unseen], *results)
        return by_fit

    def _label_by(self, fit: FoldFit, bands: Canvas, measures: Canvas | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the chosen pixels' labels for each setting, and their probabilities for each kind of planes."""
        class_count = len(self.factors[0])
        factors = np.array(self.factors, np.float32)[:, None]
        labels = []
        probabilities = []
        for own in _planes_of_each_kind(fit, bands, measures):
            by_round = self._chosen_by_round(own, bands, class_count)
            alone = by_round[0]
            for context in self.contexts:
                # These are the scores by which `choose` labels a pixel, as (factors, n, classes).
                scores = np.sqrt(np.sqrt(alone * by_round[context]) * by_round[context]) * factors
                labels.append(scores.argmax(axis=-1))
            probabilities.append(alone)
        return np.concatenate(labels), np.array(probabilities)

    def _chosen_by_round(self, own: np.ndarray, canvas: Canvas, class_count: int) -> list[np.ndarray]:
        """Return the (n, classes) probabilities of a canvas's chosen pixels, before and after each round."""
        rounds = spread(own, class_count, max(self.contexts), canvas.stride)
        return [canvas.chosen(planes.swapaxes(0, 1)[:class_count]) for planes in rounds]


def working_values(class_count: int) -> int:
    """Return how many numbers it takes to label a pixel of a canvas."""
    return PLANE_COPIES * class_count + WORKING_VALUES


def _planes_of_each_kind(fit: FoldFit, bands: Canvas, measures: Canvas | None) -> Iterator[np.ndarray]:
    """Yield the planes for each penalty, and then the last of those again, joined by texture."""
    for subclasses in fit.of_bands:
        own = subclasses.layers.planes(bands.pixels, bands.valid)
        yield own
    if fit.of_texture and measures:
        fit.of_texture.layers.add_opinion(own, measures.pixels, measures.valid)
        yield own
