"""Typed parameters that check themselves. The command line makes its options from the same declarations.

Neither this file nor a method's imports numpy, so that --help stays quick.
"""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import MISSING, dataclass, field, fields
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from isoclass.errors import UsageError

T = TypeVar("T")

LARGEST_WHOLE = 2**53
REQUIRED: Any = MISSING
Amount = int | str  # a count, or a percentage such as "0.5%"


class Spec(NamedTuple):
    help: str
    metavar: str = "N"
    low: float = -math.inf
    high: float = math.inf
    ends: str = "[]"  # which bounds are allowed, as intervals are written
    # For the command line alone:
    kind: Literal["value", "file", "argument"] = "value"
    is_repeatable: bool = False
    flag: str | None = None  # if it is not named as the parameter is
    short: str | None = None
    parse: Callable[[str], Any] | None = None  # in place of reading the text by the type


def parameter(default: T, help: str, metavar: str = "N", *bounds: Any, **more: Any) -> T:
    """A dataclass field. The bounds, as in `Spec`, hold for every number in its value."""
    return field(default=default, metadata={"spec": Spec(help, metavar, *bounds, **more)})


@dataclass(frozen=True, kw_only=True)
class Parameters:
    def __post_init__(self) -> None:
        for each in fields(self):
            object.__setattr__(
                self, each.name, checked(each.name, each.type, each.metadata["spec"], getattr(self, each.name))
            )
        self._check()

    def _check(self) -> None:
        """What the types and bounds cannot say."""


def checked(name: str, kind: Any, spec: Spec, value: Any) -> Any:
    """The value in its plain type. A list serves for a tuple, and a numpy number for a number."""
    if spec.parse or spec.kind != "value" or spec.is_repeatable:
        return value
    for each in alternatives(kind):
        if (result := _as(each, spec, value)) is not MISSING:
            return result
    shown = ",".join(map(str, value)) if isinstance(value, tuple) else value
    wanted = ", or ".join(_described(each, spec) for each in alternatives(kind) if each is not NoneType)
    raise UsageError(f"`{name}` cannot be {str(shown)[:60]!r}; give {wanted}")


def alternatives(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)


def _as(kind: Any, spec: Spec, value: Any) -> Any:
    if get_origin(kind) is Literal:
        return next((each for each in get_args(kind) if isinstance(value, str | Integral) and each == value), MISSING)
    if get_origin(kind) is tuple:
        if isinstance(value, str) or not isinstance(value, Iterable):
            return MISSING
        items = tuple(_as(get_args(kind)[0], spec, each) for each in value)
        is_whole = MISSING not in items and (... in get_args(kind) or len(items) == len(get_args(kind)))
        return items if is_whole and not (_is_range(spec) and items[0] > items[1]) else MISSING
    if kind in (int, float):
        if isinstance(value, bool) or not isinstance(value, Integral if kind is int else Real):
            return MISSING
        number = kind(value)
        is_end = (number == spec.low and spec.ends[0] == "(") or (number == spec.high and spec.ends[1] == ")")
        is_sane = abs(number) <= (LARGEST_WHOLE if kind is int else 1e100)
        return number if is_sane and spec.low <= number <= spec.high and not is_end else MISSING
    if kind is str and spec.metavar.endswith("%"):
        is_percentage = isinstance(value, str) and re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE]-?\d\d?)? ?%", value, re.ASCII)
        return value if is_percentage and min(spec.low, 1e-99) <= float(value[:-1]) <= 100 else MISSING
    return value if isinstance(value, get_origin(kind) or kind) else MISSING


def _is_range(spec: Spec) -> bool:
    return spec.metavar in ("MIN,MAX", "LOW,HIGH")


def _described(kind: Any, spec: Spec) -> str:
    if get_origin(kind) is Literal:
        return " or ".join(map(str, get_args(kind)))
    if get_origin(kind) is tuple:
        count = "several" if ... in get_args(kind) else len(get_args(kind))
        return (
            f"{count} values, {'the lower value first, ' * _is_range(spec)}each {_described(get_args(kind)[0], spec)}"
        )
    if kind in (int, float):
        span = f" from {spec.low:g}" * math.isfinite(spec.low) + f" to {spec.high:g}" * math.isfinite(spec.high)
        excluded = " and ".join(f"{end:g}" for end, mark in zip((spec.low, spec.high), spec.ends) if mark in "()")
        return f"a {'whole ' * (kind is int)}number{span}{f', other than {excluded}' * bool(excluded)}"
    return "a percentage such as 0.5%" if kind is str else f"a {(get_origin(kind) or kind).__name__.lower()}"


def share_of(amount: Amount, total: int) -> int:
    """At least one."""
    return max(1, round(float(amount[:-1]) * total / 100) if isinstance(amount, str) else amount)
