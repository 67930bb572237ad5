"""Decide which attributes of vector features give their class."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from isoclass.errors import FileError
from isoclass.runtime import journal
from isoclass.stats.legend import Label, folded

Fields = Mapping[str, Sequence[Label | None]]

_CLASS = re.compile(r"cla?ss|klasse|clase|cls|label", re.I)
_CLASS_LIKE = re.compile(rf"{_CLASS.pattern}|^cover|land_?(cover|use)|lulc|categor|^(lc|code|type)$", re.I)
_MAYBE_CLASS = re.compile(r"^(id|name|value|dn|gridcode)$", re.I)
_NAME = re.compile(r"^(name|value|dn|gridcode)$", re.I)  # likelier than id
_MISSING = re.compile(r"^(#?n/?a|nan|null|none|-|\?)$", re.I)  # among numbers
_BOOKKEEPING = re.compile(
    r"^(fid|ogc_fid|objectid|shape_\w+|description|timestamp|begin|end|altitudemode|tessellate|extrude|visibility"
    r"|draworder|icon|snippet)$",
    re.I,
)


@dataclass(frozen=True)
class Reading:
    labels: list[Label | None]  # per feature
    names: dict[Label, str]


def has_class_field(fields: Fields, chosen: str | None) -> bool:
    return chosen is not None or any(_CLASS_LIKE.search(name) for name in _usable(fields))


def read_classes(path: str, fields: Fields, chosen: str | None) -> Reading | None:
    """None if there is no field at all that could be a class."""
    usable = {name: _one_spelling(values) for name, values in _usable(fields).items()}
    if chosen is not None:
        matches = [name for name in fields if name == chosen] or [n for n in fields if n.lower() == chosen.lower()]
        if len(matches) != 1:
            raise FileError(f"{path} has no field {chosen!r}; choose --field among: {', '.join(fields) or 'none'}")
        labels = _one_spelling(fields[matches[0]])
        partners = [values for name, values in usable.items() if _is_likely(name) and not _is_numeric(values)]
        if _is_numeric(labels):
            for names in partners:
                if not _second_name(labels, names):
                    return _reading(labels, names)
        return Reading(labels, {})
    if not usable:
        return None

    numbers = _best({name: values for name, values in usable.items() if _is_numeric(values)})
    texts = _best({name: values for name, values in usable.items() if not _is_numeric(values)})
    if any(map(_is_likely, [*numbers, *texts])):
        numbers, texts = ({n: v for n, v in group.items() if _is_likely(n)} for group in (numbers, texts))
    if texts and not any(map(_CLASS_LIKE.search, numbers)):
        # An `id` that counts the features off is no class number.
        numbers = {n: v for n, v in numbers.items() if _repeats(v) or not any(map(_repeats, texts.values()))}
    candidates = [*numbers, *texts]
    is_paired = bool(numbers and texts)
    is_open = not (_agree(numbers) and _agree(texts)) or (is_paired and not any(map(_is_likely, candidates)))
    if is_open or _has_rival(candidates, usable):
        raise FileError(f"{path}: more than one field could be the class; choose --field among: {', '.join(fields)}")
    labels = usable[candidates[0]]
    if not is_paired:
        if len(usable) > 1 and len(labels) > 1 and not _CLASS_LIKE.search(candidates[0]):
            journal.note(f"{path}: the classes are taken from the field {candidates[0]!r}")
        return Reading(labels, {})
    names = usable[next(iter(texts))]
    if clash := _second_name(labels, names):
        raise FileError(
            f"{path}: {candidates[0]} {clash[0]} is named both {clash[1]!r} and {clash[2]!r}; "
            f"correct that, or choose --field among: {', '.join(fields)}"
        )
    return _reading(labels, names)


def _usable(fields: Fields) -> dict[str, Sequence[Label | None]]:
    return {
        name: values
        for name, values in fields.items()
        if not _BOOKKEEPING.match(name)
        and any(value is not None for value in values)
        and (_CLASS_LIKE.search(name) or not any(isinstance(value, float) for value in values))
    }


def _best(fields: dict[str, list[Label | None]]) -> dict[str, list[Label | None]]:
    for pattern in (_CLASS_LIKE, _NAME, _MAYBE_CLASS):
        if found := {name: values for name, values in fields.items() if pattern.search(name)}:
            return found
    return fields


def _is_likely(name: str) -> bool:
    return bool(_CLASS_LIKE.search(name) or _MAYBE_CLASS.search(name))


def _is_numeric(values: Sequence[Label | None]) -> bool:
    return not any(isinstance(value, str) for value in values)


def _repeats(values: Sequence[Label | None]) -> bool:
    given = [value for value in values if value is not None]
    return len(set(given)) < len(given)


def _has_rival(candidates: Sequence[str], usable: Fields) -> bool:
    """A field that is the same throughout, or never twice, is doubtful beside one that sorts features into groups."""
    chosen = usable[candidates[0]]
    is_constant = len(set(chosen)) == 1
    if any(map(_CLASS.search, candidates)) or (_repeats(chosen) and not is_constant):
        return False
    if not is_constant and any(map(_CLASS_LIKE.search, candidates)):
        return False
    others = [values for name, values in usable.items() if name not in candidates and len(set(values)) > 1]
    return any(_repeats(values) or (is_constant and not _is_numeric(values)) for values in others)


def _agree(fields: Fields) -> bool:
    """Whether these fields all group the features alike."""
    groups = len(set(zip(*fields.values())))
    return all(len(set(values)) == groups for values in fields.values())


def _one_spelling(values: Sequence[Label | None]) -> list[Label | None]:
    """'Water' and 'water' are one class, spelled the commoner way; 'n/a' among numbers is empty."""
    if all(_MISSING.match(value) for value in values if isinstance(value, str)):
        values = [None if isinstance(value, str) else value for value in values]
    spellings: dict[Label, Label] = {}
    for value, _ in Counter(value for value in values if value is not None).most_common():
        spellings.setdefault(folded(value), value)
    return [None if value is None else spellings[folded(value)] for value in values]


def _second_name(labels: Sequence[Label | None], names: Sequence[Label | None]) -> tuple[Label, Label, Label] | None:
    seen: dict[Label, Label] = {}
    for label, name in zip(labels, names):
        if label is not None and name is not None and seen.setdefault(label, name) != name:
            return label, seen[label], name
    return None


def _reading(labels: list[Label | None], names: Sequence[Label | None]) -> Reading:
    pairs = zip(labels, names)
    return Reading(labels, {label: str(name) for label, name in pairs if label is not None and name is not None})
