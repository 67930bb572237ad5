"""Where a source's pixels came from, as reports and the tags of outputs tell it."""

from collections.abc import Sequence

from isoclass.io.request import MaskRequest
from isoclass.records import record
from isoclass.runtime.journal import Message


@record
class UsedProduct:
    """A satellite product that a source reads."""

    name: str
    date: str  # as 2023-06-01; empty if it has none
    cloud_mask: str | None  # the name of its cloud mask, if that is applied


@record
class MergedScene:
    """A scene of a composite."""

    title: str
    date: str  # as 2023-06-01; empty if it has none


@record
class Merger:
    """How a composite is made."""

    rule: str
    dates: str  # as 2023-03-01/2023-10-31; empty if no scene has a date
    period_count: int  # 0 for a rule without periods
    scenes: tuple[MergedScene, ...]
    observation_count: int  # The tiles of one pass are one observation.
    nodata: float | None  # a number that all the scenes use for nodata


@record
class Provenance:
    """The inputs of a source, and what the user said about their valid pixels."""

    inputs: tuple[str, ...] = ()  # their paths, or what messages call an object in memory
    products: tuple[UsedProduct, ...] = ()
    units: tuple[str, ...] = ()  # the distinct physical units of the bands, in words, if there are products
    masks: tuple[MaskRequest, ...] = ()
    nodata: tuple[float, ...] | None = None  # given in place of what the inputs declare
    merger: Merger | None = None  # of a composite
    area: str | None = None
    like: str | None = None
    further_layers: tuple[str, ...] = ()
    messages: tuple[Message, ...] = ()  # what was said as a program opened it, for the reports that come later

    @property
    def product_names(self) -> tuple[str, ...]:
        """Return the name of each product."""
        return tuple(product.name for product in self.products)

    @property
    def recipe(self) -> tuple[str, ...]:
        """Return the rule of a composite, and its dates if it has any. For any other image, return nothing."""
        if not self.merger:
            return ()
        return tuple(word for word in (self.merger.rule, self.merger.dates) if word)

    @property
    def dates(self) -> tuple[str, ...]:
        """Return the date of each product that has one, or each date of a composite."""
        if self.merger:
            return tuple(sorted({scene.date for scene in self.merger.scenes if scene.date}))
        return tuple(product.date for product in self.products if product.date)


def joint_name(names: Sequence[str]) -> str:
    """Return what messages call several inputs together."""
    if len(names) == 1:
        return names[0]
    return f"{names[0]} (and {len(names) - 1} more)"
