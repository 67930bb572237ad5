"""Fit a mixture with the settings that label left-out sites best, and judge it by sites that this choice never saw."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import Literal

import numpy as np

from isoclass.imagery.source import Source
from isoclass.methods.mixture.choosing import blend, shares_of_settings, vote
from isoclass.methods.mixture.fitted import MOST_CONTEXT, FittedMixture, Subclasses, Texture, fitted_shares
from isoclass.methods.mixture.folds import Folds
from isoclass.methods.mixture.subclasses import PENALTIES, fit_subclasses
from isoclass.methods.mixture.texture import Recipe, find_recipe
from isoclass.methods.mixture.trial import FoldFit, Outcome, Setting, Trial
from isoclass.records import record
from isoclass.sites.site_sample import SiteSample
from isoclass.stats.signatures import Signatures
from isoclass.stats.site_accuracy import SiteTally

PRIOR_POWERS = (0.25, 0.4, 0.55)  # The priors on trial go as the sizes of the classes to these powers.


@record
class Assessment:
    """The chosen setting, and how mixtures did on the sites that they were not fitted to."""

    setting: Setting
    tally: SiteTally  # Each fold was labelled with a setting that was chosen without it.
    probabilities: np.ndarray  # (sample pixels, classes), before any context


class Fitter:
    """Fits mixtures to a sample of training pixels. Whatever is "auto" or None is left to validation."""

    def __init__(
        self,
        source: Source,
        sample: SiteSample,
        signatures: Signatures,
        subclasses: int | Literal["auto"] = "auto",
        context: int | Literal["auto"] = "auto",
        texture: Literal["auto", "on", "off"] = "auto",
        priors: np.ndarray | None = None,
    ) -> None:
        self._source = source
        self._sample = sample
        self._signatures = signatures
        self._subclasses = subclasses
        self._factors = _factors_to_try(signatures, priors)
        self._contexts = list(range(MOST_CONTEXT + 1))
        if context != "auto":
            self._contexts = [context]
        self._needs_texture = texture == "on"
        self._recipe: Recipe | None = None
        if texture != "off":
            self._recipe = find_recipe(sample)
            self._measures = self._recipe.measure_sample(source, sample)

    def assess(self, folds: Folds) -> Assessment:
        """Choose a setting by trying them all on each fold in turn, and judge that way of choosing.

        The best of many settings owes some of its lead to luck. So each fold is judged under the settings that a
        validation among the other folds prefers, which takes a fit without each pair of folds.
        """
        singles = [(fold,) for fold in folds.numbers]
        pairs = [pair for pair in combinations(folds.numbers, 2) if not np.isin(folds.of_pixels, pair).all()]
        fits = list(self._source.resources.local.map(partial(self._fit_without, folds), singles + pairs))
        trial = Trial(fits, folds.of_pixels, self._recipe, self._contexts, self._factors)
        settings = trial.settings()
        outcome = trial.run(self._source, self._sample.positions)

        fair_labels = np.zeros(len(folds.of_pixels), np.uint8)
        for fold in folds.numbers:
            shares = self._shares_without((fold,), folds, settings, outcome)
            is_in_fold = folds.of_pixels == fold
            fair_labels[is_in_fold] = vote(outcome.labels[(fold,)][:, is_in_fold], shares)

        shares = self._shares_without((), folds, settings, outcome)
        leader = settings[shares.argmax()]
        probabilities = outcome.probabilities[leader.penalty, leader.has_texture]
        return Assessment(blend(settings, shares), folds.tally(fair_labels), probabilities)

    def final_mixture(self, setting: Setting) -> FittedMixture:
        """Return the mixture of the whole sample."""
        penalties = [penalty for penalty in PENALTIES if penalty > setting.penalty]  # Each fit starts from the last.
        penalties.append(setting.penalty)
        samples = [self._sample]
        if setting.has_texture:
            samples.append(self._measures)
        fit = partial(self._fit, penalties=penalties, heeds_spots=True)
        subclasses, *of_texture = (fits[-1] for fits in self._source.resources.local.map(fit, samples))
        texture = None
        if self._recipe and of_texture:
            texture = Texture(self._recipe, of_texture[0])
        return FittedMixture(self._signatures.ids, subclasses, setting.factors, setting.context, texture)

    def _shares_without(
        self, absent: tuple[int, ...], folds: Folds, settings: Sequence[Setting], outcome: Outcome
    ) -> np.ndarray:
        """Weigh the settings as a validation would that had never had the `absent` folds."""
        labels = np.zeros((len(settings), len(folds.of_pixels)), np.uint8)
        for fold in folds.numbers:
            left_out = tuple(sorted({fold, *absent}))
            if left_out in outcome.labels:
                is_in_fold = folds.of_pixels == fold
                labels[:, is_in_fold] = outcome.labels[left_out][:, is_in_fold]
        is_present = ~np.isin(folds.of_sites, absent)
        return shares_of_settings(settings, lambda at: folds.tally(labels[at]).take(is_present), self._needs_texture)

    def _fit_without(self, folds: Folds, left_out: tuple[int, ...]) -> FoldFit:
        """Fit to the other folds. Spots get no extra weight here, so that corrections do not unsettle the choice."""
        is_kept = ~np.isin(folds.of_pixels, left_out)
        of_texture = None
        if self._recipe:
            of_texture = self._fit(self._measures.take(is_kept), PENALTIES)[-1]
        return FoldFit(left_out, self._fit(self._sample.take(is_kept), PENALTIES), of_texture)

    def _fit(self, sample: SiteSample, penalties: Sequence[float], heeds_spots: bool = False) -> list[Subclasses]:
        shares = fitted_shares(self._signatures)
        return fit_subclasses(self._source, sample, shares, self._subclasses, penalties, heeds_spots)


def _factors_to_try(signatures: Signatures, priors: np.ndarray | None) -> list[np.ndarray]:
    """Return the values of `Setting.factors` to try: one for the given priors, or else one for each of PRIOR_POWERS.

    Each is scaled so that its largest factor is 1.
    """
    if priors is None:
        priors_to_try = [signatures.counts**power for power in PRIOR_POWERS]
    else:
        priors_to_try = [priors]
    ratios = [tried / fitted_shares(signatures) for tried in priors_to_try]
    return [ratio / ratio.max() for ratio in ratios]
