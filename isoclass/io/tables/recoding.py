"""The table that says which class each cluster becomes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from numbers import Real
from typing import Any

from isoclass.errors import FileError, UsageError
from isoclass.io.tables.reading import read_table
from isoclass.io.tables.sheet import Row
from isoclass.legend.classes import MapClass, number_classes
from isoclass.legend.colours import Colour, colour_text, parse_colour
from isoclass.legend.labels import Label, as_label, folded, name_key
from isoclass.limits import UNCLASSIFIED
from isoclass.runtime import journal
from isoclass.runtime.spreadsheet import csv_text
from isoclass.stats.fingerprints import by_class_number

CLUSTER_TITLES = {"cluster": ("clusterid", "clusters", "from", "old", "oldvalue", "oldclass", "id", "value")}
CLASS_TITLES = {
    "class": ("classid", "newclass", "to", "new", "newvalue", "cover", "code"),
    "name": ("classname", "covername"),
    "colour": ("color", "rgb"),
    "label": (),
    "red": ("r",),
    "green": ("g",),
    "blue": ("b",),
    "fingerprint": (),
}
MAPPING_NAME = "the mapping"  # what messages call a table that is given as one
CHANNELS = ("red", "green", "blue")


@dataclass(frozen=True)
class Recoding:
    """Some classes, and which of them each cluster becomes."""

    classes: Sequence[MapClass]
    targets: Mapping[Label, MapClass | None]  # by cluster; None is unclassified on purpose
    fingerprints: Mapping[Label, str]  # by cluster, as far as the table says which clusters it is for
    coloured_ids: Collection[int] = ()  # of the classes whose colours somebody chose


def dump_recoding(recoding: Recoding, clusters: Sequence[Label]) -> str:
    """Return the table as CSV. A cluster with no class gets a row to fill in, and so does a class with no cluster."""
    titles = ["cluster", "class", "name", "colour"]
    if any(map_class.label is not None for map_class in recoding.classes):
        titles.append("label")

    rows = []
    for cluster in clusters:
        target = recoding.targets.get(cluster)
        cells = _class_cells(target)
        cells["cluster"] = cluster
        row = [cells.get(title) for title in titles]
        # A row to fill in ends with its empty cells, which is how scripts find it.
        if target is not None and recoding.fingerprints:
            row.append(recoding.fingerprints.get(cluster))
        rows.append(row)
    for map_class in recoding.classes:
        if map_class not in recoding.targets.values():
            cells = _class_cells(map_class)
            rows.append([cells.get(title) for title in titles])

    if recoding.fingerprints:
        titles.append("fingerprint")
    return csv_text([titles, *rows])


def _class_cells(map_class: MapClass | None) -> dict[str, Label | None]:
    if map_class is None:
        return {}
    return {
        "class": map_class.id,
        "name": map_class.name,
        "colour": colour_text(map_class.colour),
        "label": map_class.label,
    }


def read_recoding(path: str) -> Recoding:
    """Read a table that gives clusters a class by number, by name, or by both."""
    rows = read_table(path, [CLUSTER_TITLES], CLASS_TITLES, in_order=True).rows()
    return _recoding_of_rows(path, rows)


def recoding_of_mapping(mapping: Mapping[Any, Any]) -> Recoding:
    """Take a mapping from cluster to class number or name as a table with those two columns."""
    rows: list[Row] = []
    for cluster, target in mapping.items():
        is_whole_number = isinstance(target, Real) and float(target).is_integer()
        if not (is_whole_number or isinstance(target, str)):
            raise UsageError(
                f"`table` gives cluster {cluster} the class {target!r}; give a whole number or a name, "
                "or 0 to leave it unclassified"
            )
        rows.append(Row(MAPPING_NAME, len(rows) + 1, {"cluster": str(cluster), "class": str(target)}, ","))
    if not rows:
        raise UsageError("`table` is empty; give each cluster a class, as in {1: 'water', 2: 'forest'}")
    return _recoding_of_rows(MAPPING_NAME, rows)


def _recoding_of_rows(path: str, rows: Sequence[Row]) -> Recoding:
    """Return the classes that the rows describe, and the class of each cluster. Some row must give a class."""
    class_by_row = _class_by_row(rows)
    if not class_by_row:
        raise FileError(f"{path} gives no cluster a class; fill in a column titled class or name")
    classes = _classes(path, class_by_row)
    targets = {cluster: classes.get(key) for cluster, key in _class_by_cluster(class_by_row).items()}
    fingerprints = by_class_number(row.text("fingerprint") for row in rows)
    coloured_ids = {classes[key].id for row, key in class_by_row.items() if key in classes and _colour_of(row)}
    return Recoding(list(classes.values()), targets, fingerprints, coloured_ids)


def _class_by_row(rows: Sequence[Row]) -> dict[Row, Label]:
    """Return the key of each row's class, which is a number or a name. Rows that give no class are left out.

    A name alone means the class that has it on another row, or else a new class. That takes the next free number if
    the table numbers any of its classes.
    """
    numbers, key_by_name = _numbered_classes(rows)
    is_numbered = bool(numbers - {UNCLASSIFIED})
    free_numbers = (number for number in count(1) if number not in numbers)

    class_by_row: dict[Row, Label] = {}
    for row in rows:
        given = row.label("class")
        if isinstance(given, int):
            class_by_row[row] = given
            continue
        name = given or row.label("name")
        if name is None:
            continue
        spelling = _spelling(name)
        if spelling not in key_by_name:
            key_by_name[spelling] = next(free_numbers) if is_numbered else name
        class_by_row[row] = key_by_name[spelling]
    return class_by_row


def _numbered_classes(rows: Sequence[Row]) -> tuple[set[int], dict[Label, Label]]:
    """Return the class numbers that the rows give, and the number that goes with each name. Refuse a fraction."""
    numbers = set()
    number_by_name: dict[Label, Label] = {"unclassified": UNCLASSIFIED}
    for row in rows:
        given = row.label("class")
        name = row.label("name")
        if isinstance(given, float):
            raise row.fault(f"class {given} is a fraction; give a whole number or a name")
        if isinstance(given, int):
            numbers.add(given)
            if name is not None:
                number_by_name[_spelling(name)] = given
    return numbers, number_by_name


def _spelling(name: Label) -> Label:
    """Return what a name is compared by. One that is only a number is compared as it is."""
    return name_key(str(name)) or name


def _class_by_cluster(class_by_row: Mapping[Row, Label]) -> dict[Label, Label]:
    """Return the key of each cluster's class, or refuse a cluster that has two."""
    first_rows: dict[Label, Row] = {}
    for row, key in class_by_row.items():
        cluster = row.label("cluster")
        if cluster is None:
            continue
        first_row = first_rows.setdefault(cluster, row)
        if class_by_row[first_row] != key:
            raise row.fault(f"cluster {cluster} has another class on line {first_row.line}; delete one row")
    return {cluster: class_by_row[row] for cluster, row in first_rows.items()}


def _classes(path: str, class_by_row: Mapping[Row, Label]) -> dict[Label, MapClass]:
    """Return the classes that the rows describe, by key."""
    rows_by_class: dict[Label, list[Row]] = {}
    for row, key in class_by_row.items():
        if key != UNCLASSIFIED:
            rows_by_class.setdefault(key, []).append(row)
    names = {}
    for key, rows in rows_by_class.items():
        name = _agreed_text(rows, "name", key, compared_by=_spelling)
        if name is not None:
            names[key] = name
    classes = {}
    for key, map_class in number_classes(rows_by_class, names, path).items():
        classes[key] = _described(map_class, rows_by_class[key], key)

    _warn_of_namesakes(path, names.values())
    return classes


def _warn_of_namesakes(path: str, names: Iterable[str]) -> None:
    for name, times in Counter(map(_spelling, names)).items():
        if times > 1:
            journal.warn(f"{path}: {times} classes are named {name!r}, and stay apart; to join them, give one number")


def _agreed_text(rows: Sequence[Row], column: str, key: Label, compared_by: Callable[[str], Label]) -> str | None:
    """Return what the rows of one class say in a column, if any says something. Refuse rows that disagree."""
    agreed = None
    agreed_line = 0
    for row in rows:
        text = " ".join(row.text(column).split())
        if not text:
            continue
        if agreed is None:
            agreed = text
            agreed_line = row.line
        elif compared_by(text) != compared_by(agreed):
            raise row.fault(
                f"class {key} has the {column} {text!r}, but {agreed!r} on line {agreed_line}; "
                f"correct the {column} or the class"
            )
    return agreed


def _described(map_class: MapClass, rows: Sequence[Row], key: Label) -> MapClass:
    """Return a class with the name, colour and label that its rows give it."""
    colour = _commonest_colour(rows, key) or map_class.colour
    label = as_label(_agreed_text(rows, "label", key, compared_by=folded))
    if label is None:
        label = map_class.label
    name = map_class.name or _name_in_class_column(rows)
    return replace(map_class, name=name, colour=colour, label=label)


def _name_in_class_column(rows: Sequence[Row]) -> str:
    """Return the first name that these rows give in place of a class number, or an empty string."""
    for row in rows:
        given = row.label("class")
        if isinstance(given, str):
            return given
    return ""


def _commonest_colour(rows: Sequence[Row], key: Label) -> Colour | None:
    """Return the colour that most rows of a class give it, with a warning if they differ."""
    given = [_colour_of(row) for row in rows]
    counts = Counter(colour for colour in given if colour)
    if not counts:
        return None
    colour = max(counts, key=counts.__getitem__)
    if len(counts) > 1:
        journal.warn(f"{rows[0].path}: class {key} has {len(counts)} colours, and takes {colour_text(colour)}")
    return colour


def _colour_of(row: Row) -> Colour | None:
    """Return the colour in a row's column of colours, or else in its columns of red, green and blue."""
    text = row.text("colour")
    if not text and all(channel in row.cells for channel in CHANNELS):
        levels = [row.label(channel) for channel in CHANNELS]
        text = " ".join(str(level) for level in levels if level is not None)
    if not text:
        return None
    try:
        return parse_colour(text)
    except ValueError as error:
        raise row.fault(str(error)) from None
