"""The parameters that a message names in backticks, as the options of a command."""

import re
from collections.abc import Collection

_PARAMETER = re.compile(r"`([a-z_]{2,})(?:=([^`]*))?`")
_CLASSIC_PARAMETERS = ("minmaxcl", "nlevbin")  # Users know these by their classic names, in capitals.


def as_options(text: str) -> str:
    """Return the message with each `parameter` or `parameter=value` spelt as on the command line."""
    return _PARAMETER.sub(_as_typed, text)


def with_usable_advice(text: str, options: Collection[str]) -> str:
    """Return the message without the remedies that need an option which the command lacks.

    The advice follows the last semicolon, and its remedies are joined by ", or". If none is usable, all stay.
    """
    cause, semicolon, advice = text.rpartition("; ")
    remedies = [remedy for remedy in advice.split(", or ") if _is_usable(remedy, options)]
    if not semicolon or not remedies:
        return text
    return f"{cause}; {', or '.join(remedies)}"


def _is_usable(remedy: str, options: Collection[str]) -> bool:
    return all(flag_of(name) in options for name, _ in _PARAMETER.findall(remedy))


def _as_typed(parameter: re.Match[str]) -> str:
    name, value = parameter.groups()
    if name in _CLASSIC_PARAMETERS:
        typed = name.upper()
    else:
        typed = flag_of(name)
    if value is None:
        return typed
    return f"{typed} {value}"


def flag_of(name: str) -> str:
    """Return the long option that stands for a parameter."""
    return "--" + name.removesuffix("_").replace("_", "-")
