"""Join the signatures of two files, and pool the statistics of classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from isoclass.bands.info import BandInfo
from isoclass.bands.matching import StoredBands
from isoclass.errors import FileError
from isoclass.io.signatures.checks import identity
from isoclass.io.signatures.saved_model import SavedModel
from isoclass.legend.classes import MapClass
from isoclass.legend.colours import default_colour
from isoclass.legend.labels import name_key
from isoclass.limits import MAX_CLASSES
from isoclass.runtime import journal
from isoclass.stats.moments import Moments
from isoclass.stats.signatures import Signature, Signatures


def joined_models(first: SavedModel, second: SavedModel, first_path: str, second_path: str) -> SavedModel:
    """Return one model with the classes of both. It is of clusters only if both are."""
    _refuse_mixture(first, first_path)
    _refuse_mixture(second, second_path)
    signatures = _joined_signatures(first.signatures, second.signatures, first_path, second_path)
    if first.kind == second.kind == "clusters":
        return SavedModel("clusters", signatures)
    return SavedModel("classes", signatures)


def pooled(members: Sequence[Signature]) -> Signature:
    """Return the statistics of all the members' pixels together, as the class of the first member."""
    moments = _pooled_moments(members)
    minima = [member.minimum for member in members if member.minimum is not None]
    maxima = [member.maximum for member in members if member.maximum is not None]
    minimum = None
    maximum = None
    if len(minima) == len(members):
        minimum = np.min(minima, axis=0)
        maximum = np.max(maxima, axis=0)
    population = None
    if any(member.population is not None for member in members):
        population = sum(member.weight for member in members)
    count = sum(member.count for member in members)
    return Signature(members[0].map_class, count, moments.mean, moments.covariance, minimum, maximum, population)


def with_class(member: Signature, **changes: Any) -> Signature:
    """Return the signature with some fields of its class changed, such as its name."""
    return replace(member, map_class=replace(member.map_class, **changes))


def _pooled_moments(members: Sequence[Signature]) -> Moments:
    """Add up the moments of the members that have pixels. If none has, they all count alike."""
    counted = [member for member in members if member.count]
    if not counted:
        counted = [replace(member, count=1) for member in members]
    unbounded = np.full(len(members[0].mean), np.inf)
    parts = []
    for member in counted:
        total = member.count * member.mean
        scatter = (member.count - 1) * member.covariance
        parts.append(Moments(member.count, total, scatter, -unbounded, unbounded))
    return sum(parts[1:], start=parts[0])


def _refuse_mixture(saved: SavedModel, path: str) -> None:
    if saved.kind == "mixture":
        raise FileError(
            f"{path} holds a mixture, whose classes are fitted together and cannot be joined to others; "
            "run isoclass mixture once on all the sites, or for the other rules, join files from isoclass train"
        )


def _joined_signatures(first: Signatures, second: Signatures, first_path: str, second_path: str) -> Signatures:
    """Return the classes of both in the bands of the first. The bands' weights are kept only if the two agree."""
    second = _in_bands_of(first, second, first_path, second_path)
    weights = first.weights
    if not np.array_equal(first.scales, second.scales):
        journal.warn(f"{second_path} and {first_path} differ in the weights of `standardize`, so none are kept")
        weights = None
    members = _joined_members(first, second, second_path)
    training = tuple(dict.fromkeys(first.training + second.training))
    return Signatures(second.bands, (), weights, training).with_members(members)


def _in_bands_of(first: Signatures, second: Signatures, first_path: str, second_path: str) -> Signatures:
    """Return the second signatures in the band order and units of the first, with the band names that either has."""
    order, is_certain = StoredBands(first_path, first.bands).match_all(second.bands, second_path)
    both_have_names = first.bands[0].name and second.bands[0].name
    if both_have_names and not is_certain:
        raise FileError(
            f"the bands of {second_path} and {first_path} have unlike names; make them alike with `band_names`"
        )
    second = second.with_bands(order)

    bands: list[BandInfo] = []
    for first_band, second_band in zip(first.bands, second.bands):
        if (first_band.units is None) != (second_band.units is None):
            raise FileError(
                f"only one of {second_path} and {first_path} records its units; train both on images of one kind"
            )
        if first_band.name:
            bands.append(first_band)
        else:
            bands.append(replace(second_band, units=first_band.units))
    # A change of units would bring weights of its own, which must not pass for those of `standardize`.
    return replace(second.in_units_of(bands), weights=second.weights)


def _joined_members(first: Signatures, second: Signatures, second_path: str) -> list[Signature]:
    """Pool each class of the second with the first class of the same name, and add those that have no namesake."""
    members = list(first.members)
    names = [_pooling_name(map_class) for map_class in first.classes]
    added = []
    for member in second.members:
        name = _pooling_name(member.map_class)
        if name and name in names:
            index = names.index(name)
            journal.note(f"{member.map_class} of {second_path} is pooled with {members[index].map_class}")
            members[index] = pooled([members[index], member])
        else:
            added.append(member)
    return members + _with_free_numbers(added, first.classes, second_path)


def _pooling_name(map_class: MapClass) -> str:
    """Return the key by which classes are pooled: the name in its form for comparing, even if it is only a number."""
    return name_key(map_class.name) or map_class.name.strip()


def _with_free_numbers(added: Sequence[Signature], present: Sequence[MapClass], path: str) -> list[Signature]:
    """Return the added classes with a new number, label or colour wherever a present class has theirs."""
    taken_ids = {map_class.id for map_class in present}
    taken_labels = {identity(map_class) for map_class in present}
    taken_colours = {map_class.colour for map_class in present}
    free_ids = _unused_ids([*present, *(member.map_class for member in added)])

    members = []
    moves = []
    for member in added:
        map_class = member.map_class
        is_label_taken = identity(map_class) in taken_labels
        if map_class.id in taken_ids or is_label_taken:
            if not free_ids:
                raise FileError(f"with {path} there are more than {MAX_CLASSES} classes; leave some out first")
            member = with_class(member, id=free_ids.pop(0))
            moves.append(f"{map_class} becomes {member.map_class.id}")
        if is_label_taken:
            member = with_class(member, label=None)
        if map_class.colour in taken_colours:
            member = with_class(member, colour=default_colour(member.map_class.id), is_colour_chosen=False)
        members.append(member)
    if moves:
        journal.note(f"{path} uses numbers that are taken: {', '.join(moves)}")
    return members


def _unused_ids(classes: Sequence[MapClass]) -> list[int]:
    """Return the numbers that are neither the id nor the original label of any class, in rising order."""
    used: set[object] = set()
    for map_class in classes:
        used.add(map_class.id)
        used.add(identity(map_class))
    return [class_id for class_id in range(1, MAX_CLASSES + 1) if class_id not in used]
