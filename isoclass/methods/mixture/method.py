"""The parameters of the mixture: heavy-tailed subclasses and context, as far as validation finds that they help."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from isoclass.errors import UsageError
from isoclass.methods.shared import base
from isoclass.parameters import Option

if TYPE_CHECKING:
    from isoclass.io.signatures.saved_model import SavedModel
    from isoclass.sites.patches import Sites


@dataclass(frozen=True, kw_only=True)
class Mixture(base.WithPriors):
    """The most accurate rule: subclasses and context, tuned on your sites."""

    needs_own_format: ClassVar[bool] = True
    if_class_is_empty: ClassVar[str] = "draw more sites, or try `priors=equal` and `context=0`"

    priors: Annotated[
        Literal["auto", "equal", "sample"] | Mapping[str | int, float],
        Option(
            "How common each class is expected to be: chosen by cross-validation (auto), all equal, "
            "in proportion to its training pixels (sample), or as a table of classes and priors says.",
            "auto|equal|sample|FILE",
        ),
    ] = "auto"
    subclasses: Annotated[
        int | Literal["auto"],
        Option(
            "Model each class by this many subclasses. With auto, larger classes get more.", "auto|N", low=1, high=64
        ),
    ] = "auto"
    context: Annotated[
        int | Literal["auto"],
        Option(
            "Let similar neighbours influence a pixel's class. The levels 1, 2 and 3 reach 1, 3 and 7 pixels away, "
            "and 0 turns this off. With auto, cross-validation chooses.",
            "auto|0-3",
            low=0,
            high=3,
        ),
    ] = "auto"
    texture: Annotated[
        Literal["auto", "on", "off"],
        Option(
            "Also classify by the local means and spreads around each pixel. "
            "With auto, they are used if cross-validation shows a clear gain, unless `context` is given."
        ),
    ] = "auto"
    reject: Annotated[
        float,
        Option("Leave a pixel unclassified if its class has a probability under P.", "P", low=0, high=1, ends="[)"),
    ] = 0.0

    def fit_sites(self, source: "base.Source", sites: "Sites", exclude: Sequence[str]) -> "base.Model":
        """Fit a mixture to the sites, and choose whatever is "auto" by leaving sites out in turn."""
        from isoclass.methods.mixture.fitting import train_mixture

        texture = self.texture
        if texture == "auto" and self.context != "auto":  # The user has said how neighbours are to count.
            texture = "off"
        model = train_mixture(source, sites, exclude, self.priors, self.subclasses, self.context, texture, self.reject)
        return self.completed(model, source)

    def fit_source(self, source: "base.Source", stored: "SavedModel | None" = None, path: str = "") -> "base.Model":
        """Apply the saved mixture from `path`. It keeps its priors, context and texture, where those are "auto"."""
        from isoclass.methods.mixture.fitted import fitted_shares
        from isoclass.methods.mixture.fitting import mixture_model
        from isoclass.methods.mixture.saved import read_mixture
        from isoclass.models.compatibility import adapt
        from isoclass.stats.priors import prior_shares

        if stored is None or stored.kind != "mixture":
            raise _no_mixture()
        if self.subclasses != "auto":
            raise UsageError("`signatures` brings its own subclasses; drop `subclasses`")
        mixture = read_mixture(stored, path)
        adapted = adapt(source, path, stored.signatures)
        signatures = adapted.signatures
        mixture = mixture.converted(adapted.gains, adapted.biases).among(signatures.ids)
        if self.priors != "auto":
            mixture = replace(mixture, factors=prior_shares(self.priors, signatures) / fitted_shares(signatures))
        if self.context != "auto":
            mixture = replace(mixture, context=self.context)
        if self.texture == "on" and not mixture.texture:
            raise UsageError(f"the mixture in {path} has no texture; drop `texture`, or train it again")
        if self.texture == "off" or (self.texture == "auto" and self.context == 0):
            mixture = replace(mixture, texture=None)
        return self.completed(mixture_model(source, signatures, mixture, self.reject), source)

    def apply(self, source: "base.Source", signatures: "base.Signatures") -> "base.Model":
        """Refuse, since the means and covariances of classes do not make a mixture."""
        raise _no_mixture()


def _no_mixture() -> UsageError:
    return UsageError("`signatures` holds no mixture; give `training`, with `save_signatures` to keep the model")
