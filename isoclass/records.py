"""Dataclasses that are quick to define."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True)
def record(kind: type[T]) -> type[T]:
    """Frozen to mypy, and with only an __init__. Python compiles each further method at every start."""
    kind.__doc__ = kind.__doc__ or kind.__name__  # or dataclass would work one out
    return dataclass(kind, eq=False, repr=False)


@dataclass_transform(frozen_default=True, kw_only_default=True)
def keyword_record(kind: type[T]) -> type[T]:
    kind.__doc__ = kind.__doc__ or kind.__name__
    return dataclass(kind, eq=False, repr=False, kw_only=True)
