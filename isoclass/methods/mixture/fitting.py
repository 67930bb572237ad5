"""Make the mixture's model: from training sites, or from a saved mixture."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from isoclass.bands.info import conversion
from isoclass.imagery.source import Source
from isoclass.kernels.context import reach
from isoclass.kernels.texture import REACH as TEXTURE_REACH
from isoclass.methods.mixture.corrections import corrected
from isoclass.methods.mixture.cross_validation import Assessment, Fitter
from isoclass.methods.mixture.fitted import FittedMixture, fitted_shares
from isoclass.methods.mixture.folds import Folds
from isoclass.methods.mixture.rule import MixtureRule
from isoclass.methods.mixture.saved import as_part
from isoclass.models.model import Model
from isoclass.runtime import journal
from isoclass.runtime.text import counted, phrase
from isoclass.sites.patches import Sites
from isoclass.sites.site_sample import SiteSample, sample_sites
from isoclass.sites.training import train
from isoclass.stats.estimates import accuracy_of, f1_scores
from isoclass.stats.priors import prior_shares
from isoclass.stats.signatures import Signatures

SAMPLE = 4000  # training pixels
FOLDS = 3
ADVISED_PIXELS = 10  # of a class, in any number of bands


def train_mixture(
    source: Source,
    sites: Sites,
    exclude: Sequence[str],
    priors: Literal["auto", "equal", "sample"] | Mapping[str | int, float],
    subclasses: int | Literal["auto"],
    context: int | Literal["auto"],
    texture: Literal["auto", "on", "off"],
    reject: float,
) -> Model:
    """Return the model of a mixture fitted to the sites. Whatever is "auto" is chosen from the data."""
    whole = source.uncropped()
    training = train(whole, sites, exclude, keep=True, advised=ADVISED_PIXELS)
    signatures = training.signatures
    sample = sample_sites(whole, sites, training.members, signatures.counts, SAMPLE)
    shares = None
    if priors != "auto":
        shares = prior_shares(priors, signatures)
    fitter = Fitter(whole, sample, signatures, subclasses, context, texture, shares)
    folds = Folds(sample, whole.extent.width, FOLDS)
    assessment = fitter.assess(folds)
    mixture = corrected(whole, sample, fitter.final_mixture(assessment.setting))

    model = replace(mixture_model(source, signatures, mixture, reject), account=training.account)
    if not folds.numbers:  # No class had pixels to leave out.
        return model
    return _with_validation(model, sample, assessment)


def mixture_model(source: Source, signatures: Signatures, mixture: FittedMixture, reject: float) -> Model:
    """Return the model that labels by a mixture. The mixture must be for the source's stored numbers."""
    priors = mixture.factors * fitted_shares(signatures)
    parameters = {
        "priors": priors / priors.sum(),
        "subclasses": len(mixture.subclasses.centres),
        "context": mixture.context,
        "texture": "on" if mixture.texture else "off",
    }
    if mixture.corrections:
        parameters["corrections"] = len(mixture.corrections.ids)

    gains, biases = conversion(signatures.bands, source.physical_bands)
    part = as_part(mixture.converted(gains, biases))
    rule = MixtureRule(mixture, reject)
    return Model(signatures, rule, _outcome(mixture), parameters, layer_names=["confidence"], kind="mixture", part=part)


def _outcome(mixture: FittedMixture) -> str:
    """Say in words how a mixture labels pixels."""
    grounds = [f"{len(mixture.subclasses.centres)} subclasses in all"]
    if mixture.texture:
        grounds.append(f"the texture within {TEXTURE_REACH} pixels")
    if mixture.corrections:
        grounds.append(f"corrections at {len(mixture.corrections.ids)} of the training points")
    neighbours = "no neighbours"
    if mixture.context:
        neighbours = f"like neighbours within {counted(reach(mixture.context), 'pixel')}"
    return f"Each pixel goes to its most probable class, by {', '.join(grounds)} and {neighbours}."


def _with_validation(model: Model, sample: SiteSample, assessment: Assessment) -> Model:
    """Add to the model how it did on the sites that were left out, and warn of any class that it never found."""
    classes = model.signatures.classes
    matrix = assessment.tally.matrix()
    accuracy = accuracy_of(matrix)
    low, high = assessment.tally.interval()
    lost = [str(map_class) for map_class, found in zip(classes, accuracy.producers) if found == 0]
    if lost:
        journal.warn(f"on sites left out, no pixel of {phrase(lost)} was found; draw more sites")

    outcome = (
        f"{model.outcome} On training sites left out in turn, {accuracy.overall:.1%} of the pixels were right "
        f"(95% interval: {low:.0%} to {high:.0%})."
    )
    if any(sample.has_one_site(member) for member in range(len(classes))):
        outcome += " That flatters the classes that have one site, which was left out in parts."
    validation = {
        "overall": accuracy.overall,
        "overall_low": low,
        "overall_high": high,
        "mean_f1": f1_scores(matrix).mean(),
        "producers": accuracy.producers,
    }
    parameters = model.parameters | {"penalty": assessment.setting.penalty}
    return replace(model, outcome=outcome, parameters=parameters, findings={"validation": validation})
