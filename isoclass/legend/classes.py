"""The classes of a map: how labels become classes, and how a class is found by its label or name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from isoclass.errors import FileError
from isoclass.legend.colours import Colour, default_colour
from isoclass.legend.labels import Label, class_label, folded, name_key, sorted_labels
from isoclass.limits import MAX_CLASSES


@dataclass(frozen=True)
class MapClass:
    """One class of a map, whose `id` is its pixel value in the class image."""

    id: int
    name: str
    colour: Colour
    label: Label | None = None  # the original label, where that could not be the number
    is_colour_chosen: bool = field(default=False, compare=False)  # by the user, even if it is the default

    @classmethod
    def plain(cls, id: int, name: str = "", label: Label | None = None) -> "MapClass":
        """Return a class that has the default colour of its number."""
        return cls(id, name, default_colour(id), label)

    @property
    def title(self) -> str:
        """The name, or for a class without one 'Class' and its number."""
        return self.name or f"Class {self.id}"

    @property
    def original_label(self) -> Label:
        """The label that the class had in the data from which it was made."""
        if self.label is None:
            return self.id
        return self.label

    def __str__(self) -> str:
        if self.name:
            return f"class {self.id} ({self.name})"
        return f"class {self.id}"


def group_by_name(classes: Iterable[MapClass]) -> list[list[MapClass]]:
    """Return the classes in groups that have the same `name_key`, in order of first appearance.

    A class whose name says nothing forms a group of its own.
    """
    groups: dict[str | int, list[MapClass]] = {}
    for position, map_class in enumerate(classes):
        key = name_key(map_class.name) or position  # No other class has this position.
        groups.setdefault(key, []).append(map_class)
    return list(groups.values())


def uncoloured_ids(classes: Iterable[MapClass]) -> set[int]:
    """Return the ids of the classes that have only the default colours of their numbers."""
    unchosen = [map_class for map_class in classes if not map_class.is_colour_chosen]
    return {map_class.id for map_class in unchosen if map_class.colour == default_colour(map_class.id)}


def number_classes(labels: Iterable[Label], names: Mapping[Label, str], source: str) -> dict[Label, MapClass]:
    """Return a class for each label. Labels keep their own numbers if all can, and else count from 1 in order."""
    ordered = sorted_labels(labels)
    check_class_count(len(ordered), source)
    usable_ids = [label for label in ordered if isinstance(label, int) and 1 <= label <= MAX_CLASSES]
    if len(usable_ids) == len(ordered):
        return {id: MapClass.plain(id, names.get(id, "")) for id in usable_ids}

    classes = {}
    for id, label in enumerate(ordered, start=1):
        name = names.get(label, str(label))
        classes[label] = MapClass.plain(id, name, label)
    return classes


def check_class_count(count: int, source: str) -> None:
    """Refuse a source that has more classes than a class image can hold."""
    if count > MAX_CLASSES:
        raise FileError(
            f"{source} holds more than {MAX_CLASSES} different classes, the most that a class image can; "
            "check that these are class labels, or merge some"
        )


def find_class(classes: Sequence[MapClass], label: Label) -> MapClass | None:
    """Return the class that has this original label, or else the one that has it as its name, or None."""
    wanted = folded(label)
    for map_class in classes:
        if folded(map_class.original_label) == wanted:
            return map_class
    for map_class in classes:
        name_as_label = class_label(map_class.name) or ""
        if map_class.name and folded(name_as_label) == wanted:
            return map_class
    return None


def choose_class(classes: Sequence[MapClass], typed: str, source: str) -> MapClass:
    """Return the class that a user means: by its label or name, or else by the number that reports show."""
    label = class_label(typed)
    if label is not None:
        found = find_class(classes, label)
        if found is not None:
            return found
    for map_class in classes:
        if map_class.id == label:
            return map_class
    listing = ", ".join(f"{map_class.id} {map_class.name}".strip() for map_class in classes)
    raise FileError(f"{source}: there is no class {typed!r}; choose among {listing}")
