"""Gaussian maximum likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from isoclass.methods.shared import base
from isoclass.parameters import Option


@dataclass(frozen=True, kw_only=True)
class MaxLik(base.WithPriors):
    """Give each pixel its most likely Gaussian class."""

    priors: Annotated[
        Literal["equal", "sample"] | Mapping[str | int, float],
        Option(
            "How common each class is expected to be: all equal, in proportion to its training pixels (sample), "
            "or as a table of classes and priors says.",
            "equal|sample|FILE",
        ),
    ] = "equal"
    reject: Annotated[
        float,
        Option(
            "Leave a pixel unclassified if its chi-square probability is under P. "
            "So 0.01 rejects the outermost 1% of a Gaussian class.",
            "P",
            low=0,
            high=1,
            ends="[)",
        ),
    ] = 0.0
    shrink: Annotated[
        float | None,
        Option(
            "Mix this share of the pooled covariance into that of each class. "
            "Default: none, unless a covariance is singular or comes from too few pixels.",
            "X",
            low=0,
            high=1,
        ),
    ] = None

    def apply(self, source: "base.Source", signatures: "base.Signatures") -> "base.Model":
        """Return the model that labels by the means and covariances of these signatures."""
        from isoclass.models.discriminants import gaussian
        from isoclass.models.model import Model
        from isoclass.stats.priors import prior_shares

        priors = prior_shares(self.priors, signatures)
        rule = gaussian(signatures, priors, self.reject, self.shrink)

        # The report gives a value for each class only where the classes can differ.
        parameters: dict[str, Any] = {"priors": priors, "shrink": rule.shrinkage}
        if self.priors == "equal":
            parameters["priors"] = "equal"
        if rule.shrinkage.min() == rule.shrinkage.max():
            parameters["shrink"] = rule.shrinkage[0]
        outcome = "Each pixel goes to its most likely class."
        return Model(signatures, rule, outcome, parameters, layer_names=["confidence"])
