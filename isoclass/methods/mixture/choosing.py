"""Choose among the settings on trial, by how well they labelled the sites that were left out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from isoclass.methods.mixture.subclasses import PENALTIES
from isoclass.methods.mixture.trial import Setting
from isoclass.stats.site_accuracy import SiteTally, standard_error

# Few sites show little of how their classes vary, and call for smoother boundaries than many do.
PENALTY_FOR_ONE_SITE = 0.012  # The usual penalty is this over the square of the effective sites.

# These are all in units of merit, which is the overall accuracy plus the mean F1 score.
# Among near equals, prefer the usual penalty, and little context.
COST_OF_PENALTY_STEP = 0.015  # It grows as the square of the steps.
COST_OF_CONTEXT_ROUND = 1e-3
NEAR_EQUAL = 0.01  # A setting that is this far behind the best counts 1 / e as much in their blend.
LEAST_TEXTURE_GAIN = 5e-3  # It has to be worth its time.
# Texture's gain must also be some standard errors: SITES_FOR_ONE_ERROR over the effective sites, within these bounds.
# With few sites, texture can learn where they lie instead of what they are, and the error is itself a poor guess.
SITES_FOR_ONE_ERROR = 12
FEWEST_ERRORS = 0.5
MOST_ERRORS = 2


def shares_of_settings(
    settings: Sequence[Setting], tally_of: Callable[[int], SiteTally], needs_texture: bool
) -> np.ndarray:
    """Return how much each setting deserves to count. Those that count at all agree on whether to use texture.

    `tally_of` tells how the setting at an index labelled the sites. The tallies may be too large to hold all at once.
    """
    merits = np.empty(len(settings))
    for index, setting in enumerate(settings):
        merits[index] = tally_of(index).merit() - COST_OF_CONTEXT_ROUND * setting.context
    effective_sites = tally_of(0).effective_sites()  # All the tallies have the same sites.
    has_texture = np.array([setting.has_texture for setting in settings])
    plain_merits = np.where(has_texture, -np.inf, merits - _costs_of_penalties(settings, effective_sites))
    texture_merits = np.where(has_texture, merits, -np.inf)

    candidates = plain_merits
    if needs_texture:
        candidates = texture_merits
    elif has_texture.any():
        plain = int(plain_merits.argmax())
        textured = int(texture_merits.argmax())
        gain = merits[textured] - merits[plain]  # The cost of the plain setting's penalty is no gain of texture's.
        gains_without_each = tally_of(textured).merits_without_each() - tally_of(plain).merits_without_each()
        if _is_clear(gain, gains_without_each, effective_sites):
            candidates = texture_merits
    shares = np.exp((candidates - candidates.max()) / NEAR_EQUAL)
    return shares / shares.sum()


def blend(settings: Sequence[Setting], shares: np.ndarray) -> Setting:
    """Return the leading setting, with a penalty and priors between those of all that count.

    To take only the best would let one more site tip a near tie, and so change the whole map.
    """
    log_penalty = shares @ np.log([setting.penalty for setting in settings])
    factors = np.array([setting.factors for setting in settings])
    log_factors = shares @ np.log(np.maximum(factors, np.finfo(float).tiny))
    penalty = float(f"{math.exp(log_penalty):.3g}")
    return replace(settings[int(shares.argmax())], penalty=penalty, factors=np.exp(log_factors))


def vote(labels: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the label of each pixel that has the most shares, from the (settings, n) labels. This mimics a blend."""
    pixels = np.arange(labels.shape[1])
    votes = np.zeros((len(pixels), int(labels.max()) + 1))
    for setting_labels, share in zip(labels, shares):
        votes[pixels, setting_labels] += share
    return votes.argmax(axis=1)


def _is_clear(gain: float, gains_without_each: np.ndarray, effective_sites: float) -> bool:
    """Return whether a gain from texture is large enough, and is not lost among the differences between the sites."""
    if gain <= LEAST_TEXTURE_GAIN:
        return False
    errors_needed = np.clip(SITES_FOR_ONE_ERROR / effective_sites, FEWEST_ERRORS, MOST_ERRORS)
    return gain > errors_needed * standard_error(gains_without_each)


def _costs_of_penalties(settings: Sequence[Setting], effective_sites: float) -> np.ndarray:
    """Return what is taken off each setting's merit, as far as its penalty is unusual for so many sites."""
    usual_penalty = np.clip(PENALTY_FOR_ONE_SITE / effective_sites**2, min(PENALTIES), max(PENALTIES))
    ratios = np.array([setting.penalty for setting in settings]) / usual_penalty
    steps = np.log(ratios) / math.log(PENALTIES[0] / PENALTIES[1])
    return COST_OF_PENALTY_STEP * steps**2
