"""What every method takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from isoclass.reports.report import Table
from isoclass.scene.scene import Scene
from isoclass.stats.rules import Rule
from isoclass.stats.signatures import Signatures


@dataclass(frozen=True)
class Model:
    signatures: Signatures
    rule: Rule
    outcome: str  # what the method did, and why it stopped
    derived: dict[str, Any] = field(default_factory=dict)  # parameters as used, where that differs from as given
    history: Table | None = None
    densities: Sequence[float] | None = None  # histogram methods: each class's density over the average
    layer_names: Sequence[str] = ()  # the bands of the side output that the rule can give


# The last argument holds trained or stored signatures, if the user gave any.
Method = Callable[[Scene, Any, Any], Model]
