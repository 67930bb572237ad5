"""Select, merge, rename and recolour the classes of saved signatures, and choose their bands."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from isoclass.bands.info import BandInfo
from isoclass.errors import UsageError
from isoclass.imagery.selection import positions_of
from isoclass.io.signatures.saved_model import SavedModel
from isoclass.legend.classes import MapClass
from isoclass.legend.colours import parse_colour
from isoclass.runtime import journal
from isoclass.stats.signatures import Signature, Signatures
from isoclass.tools.class_lists import parse_assignment, parse_class_list
from isoclass.tools.signature_joins import pooled, with_class


@dataclass(frozen=True)
class Edits:
    """Changes to signatures, as the user typed them, and in the order in which they are made."""

    select: tuple[str, ...] = ()  # each is CLASS,...
    exclude: tuple[str, ...] = ()  # each is CLASS,...
    merge: tuple[str, ...] = ()  # each is CLASS,...[=NAME]
    rename: tuple[str, ...] = ()  # each is CLASS=NAME
    colour: tuple[str, ...] = ()  # each is CLASS=COLOUR
    renumber: bool = False
    bands: tuple[int | str, ...] | None = None  # by name, or by number from 1
    band_names: tuple[str, ...] | None = None


def edited_model(saved: SavedModel, edits: Edits, path: str) -> SavedModel:
    """Return the model after the edits.

    A mixture stays one only if it keeps all its bands, and each class that remains keeps its number and its mean.
    Otherwise it becomes plain classes, with a warning.
    """
    signatures = edited_signatures(saved.signatures, edits, path)
    if saved.kind != "mixture":
        return saved.with_signatures(signatures)

    from isoclass.methods.mixture.saved import reordered_part

    band_order = kept_bands(saved.signatures, edits, path)
    keeps_every_band = sorted(band_order) == list(range(len(saved.signatures.bands)))
    if keeps_every_band and _has_same_means(signatures, saved.signatures.with_bands(band_order)):
        return SavedModel(saved.kind, signatures, reordered_part(saved, band_order, path))
    journal.warn(f"the mixture in {path} does not survive these changes; the result serves the other rules")
    return SavedModel("classes", signatures)


def edited_signatures(signatures: Signatures, edits: Edits, path: str) -> Signatures:
    """Return the signatures after the edits. `path` is for messages."""
    editor = _ClassEditor(signatures, path)
    editor.keep(edits.select, edits.exclude)
    for typed in edits.merge:
        editor.merge(typed)
    for typed in edits.rename:
        editor.rename(typed)
    for typed in edits.colour:
        editor.recolour(typed)
    members = editor.remaining()
    if edits.renumber:
        members = _renumbered(members)

    edited = signatures.with_members(members)
    if edits.bands:
        edited = edited.with_bands(kept_bands(signatures, edits, path))
    if edits.band_names is not None:
        edited = _with_band_names(edited, edits.band_names)
    return edited


def kept_bands(signatures: Signatures, edits: Edits, path: str) -> list[int]:
    """Return the positions, from 0, of the bands that the edits keep, in their new order."""
    if edits.bands:
        return list(positions_of(edits.bands, signatures.bands, path))
    return list(range(len(signatures.bands)))


class _ClassEditor:
    """Classes that are being edited.

    Edits refer to classes by the names and numbers that they had before any edit, so that two may swap names.
    """

    def __init__(self, signatures: Signatures, path: str) -> None:
        self._path = path
        self._input_classes = signatures.classes
        self._members = {member.map_class.id: member for member in signatures.members}

    def keep(self, select: Sequence[str], exclude: Sequence[str]) -> None:
        """Keep the selected classes, or all if none is selected, other than the excluded ones."""
        kept_ids = self._ids_in(select) or set(self._members)
        kept_ids -= self._ids_in(exclude)
        if not kept_ids:
            raise UsageError(f"`exclude` leaves no class of {self._path}; keep at least one")
        self._members = {class_id: self._members[class_id] for class_id in kept_ids}

    def merge(self, typed: str) -> None:
        """Pool the classes of CLASS,...[=NAME] into the first of them."""
        classes, name = parse_assignment(typed, self._input_classes, self._path)
        if len(classes) < 2:
            raise UsageError(f"`merge` {typed} names one class; list two or more, as in `merge=1,2=water`")
        self._check_remain(classes, "merge")
        merged = pooled([self._members.pop(map_class.id) for map_class in classes])
        if name:
            merged = with_class(merged, name=name)
        self._members[merged.map_class.id] = merged

    def rename(self, typed: str) -> None:
        """Give the classes of CLASS=NAME that name."""
        classes, name = self._classes_and_value(typed, "rename")
        self._check_remain(classes, "rename")
        for map_class in classes:
            self._members[map_class.id] = with_class(self._members[map_class.id], name=name)

    def recolour(self, typed: str) -> None:
        """Give the classes of CLASS=COLOUR that colour."""
        classes, written_colour = self._classes_and_value(typed, "colour")
        try:
            colour = parse_colour(written_colour)
        except ValueError as error:
            raise UsageError(f"`colour`: {error}") from None
        self._check_remain(classes, "colour")
        for map_class in classes:
            member = self._members[map_class.id]
            self._members[map_class.id] = with_class(member, colour=colour, is_colour_chosen=True)

    def remaining(self) -> list[Signature]:
        """Return the classes as they now are, in order of their ids."""
        return [self._members[class_id] for class_id in sorted(self._members)]

    def _ids_in(self, typed_lists: Sequence[str]) -> set[int]:
        ids = set()
        for typed in typed_lists:
            for map_class in parse_class_list(typed, self._input_classes, self._path):
                ids.add(map_class.id)
        return ids

    def _classes_and_value(self, typed: str, parameter: str) -> tuple[list[MapClass], str]:
        """Parse CLASS,...=VALUE, and refuse it if the value is missing."""
        classes, value = parse_assignment(typed, self._input_classes, self._path)
        if value is None:
            raise UsageError(f"`{parameter}` {typed} gives no new value; write CLASS=VALUE")
        return classes, value

    def _check_remain(self, classes: Sequence[MapClass], parameter: str) -> None:
        """Refuse an edit of a class that an earlier edit took away."""
        for map_class in classes:
            if map_class.id not in self._members:
                raise UsageError(
                    f"`{parameter}` names {map_class}, which is left out or merged into another; drop one of the two"
                )


def _renumbered(members: Sequence[Signature]) -> list[Signature]:
    """Number the classes from 1, keeping their original labels where those stay unambiguous.

    A class that has no label is known by its new number. Another class whose label is that number loses its label.
    """
    numbered = dict(enumerate(members, start=1))
    ids_that_serve_as_labels = {new_id for new_id, member in numbered.items() if member.map_class.label is None}
    renumbered = []
    for new_id, member in numbered.items():
        label = member.map_class.label
        if label in ids_that_serve_as_labels:
            label = None
        renumbered.append(with_class(member, id=new_id, label=label))
    return renumbered


def _with_band_names(signatures: Signatures, names: Sequence[str]) -> Signatures:
    if len(names) != len(signatures.bands):
        raise UsageError(f"`band_names` gives {len(names)} names for {len(signatures.bands)} bands; name each")
    bands = [replace(BandInfo.named(name), units=band.units) for name, band in zip(names, signatures.bands)]
    return replace(signatures, bands=tuple(bands))


def _has_same_means(after: Signatures, before: Signatures) -> bool:
    """Return whether each class that remains has the mean that its number had before."""
    old_means = {member.map_class.id: member.mean for member in before.members}
    for member in after.members:
        old_mean = old_means.get(member.map_class.id)
        if old_mean is None or not np.array_equal(old_mean, member.mean):
            return False
    return True
