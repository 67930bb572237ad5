"""Our own signature file: versioned JSON at full precision."""

from typing import Any, get_args

from isoclass.io.signatures.saved_json import (
    LATEST_VERSION,
    document_head,
    dump_document,
    field,
    numbers,
    optional_numbers,
    parse_bands,
    parse_document,
)
from isoclass.io.signatures.saved_model import Kind, SavedModel
from isoclass.legend.classes import MapClass
from isoclass.legend.colours import default_colour, parse_colour
from isoclass.limits import MAX_CLASSES, MAX_MAGNITUDE
from isoclass.stats.signatures import Signature, Signatures

FORMAT = "isoclass-signatures"
COLOUR_CHOSEN = "colour_chosen"  # Without this key, a colour that is the default of its number counts as none.
LATEST_PART_KEYS = {"texture", "corrections"}  # Only the latest version has these.


def dump(saved: SavedModel) -> str:
    """Return the text of the file."""
    signatures = saved.signatures
    head = document_head(FORMAT, signatures.bands)
    head["kind"] = saved.kind
    head["weights"] = signatures.weights
    head["training"] = signatures.training
    if saved.part is not None:
        head[saved.kind] = saved.part
        if saved.part.keys() & LATEST_PART_KEYS:
            head["version"] = LATEST_VERSION
    return dump_document(head, "classes", [_entry(member) for member in signatures.members])


def parse(text: str) -> SavedModel:
    """Return the model in the text of a file. Its numbers are yet to be checked."""
    document = parse_document(text, FORMAT)
    signatures = _parse_signatures(document)
    kind = field(document, "kind", str | None) or _infer_kind(document, signatures)
    if kind not in get_args(Kind):
        raise ValueError('"kind" must be "clusters", "classes" or "mixture"')
    if kind == "mixture":
        return SavedModel(kind, signatures, part=field(document, kind, dict))
    return SavedModel(kind, signatures)


def _entry(member: Signature) -> dict[str, Any]:
    particulars = member.particulars
    if member.map_class.is_colour_chosen:
        particulars[COLOUR_CHOSEN] = True
    return {
        **particulars,
        "mean": member.mean,
        "minimum": member.minimum,
        "maximum": member.maximum,
        "covariance": member.covariance,
    }


def _infer_kind(document: dict[str, Any], signatures: Signatures) -> Kind:
    """Return the kind of an older file, which does not state it."""
    if field(document, "mixture", dict | None):
        return "mixture"
    for member in signatures.members:
        if member.population is None or member.map_class.name:
            return "classes"
    return "clusters"


def _parse_signatures(document: dict[str, Any]) -> Signatures:
    members = []
    for position, entry in enumerate(field(document, "classes", list), 1):
        try:
            members.append(_parse_member(entry))
        except ValueError as error:
            raise ValueError(f'in entry {position} of "classes", {error}') from None
    digests = field(document, "training", list | None) or ()
    return Signatures(
        bands=parse_bands(document),
        members=tuple(members),
        weights=optional_numbers(document, "weights"),
        training=tuple(map(str, digests)),
    )


def _parse_member(entry: Any) -> Signature:
    return Signature(
        map_class=_parse_class(entry),
        count=field(entry, "count", int),
        mean=numbers(entry, "mean"),
        covariance=numbers(entry, "covariance"),
        minimum=optional_numbers(entry, "minimum"),
        maximum=optional_numbers(entry, "maximum"),
        population=field(entry, "population", int | None),
    )


def _parse_class(entry: Any) -> MapClass:
    number = field(entry, "id", int)
    if not 1 <= number <= MAX_CLASSES:
        raise ValueError(f"class numbers run from 1 to {MAX_CLASSES}, not {number}")
    typed_colour = field(entry, "colour", str | None)
    label = field(entry, "label", int | float | str | None)
    if isinstance(label, int | float) and not abs(label) < MAX_MAGNITUDE:
        raise ValueError('"label" must be text, a finite number or null')
    name = field(entry, "name", str | None) or ""

    colour = default_colour(number)
    if typed_colour:
        colour = parse_colour(typed_colour)
    return MapClass(number, name, colour, label, is_colour_chosen=entry.get(COLOUR_CHOSEN) is True)
