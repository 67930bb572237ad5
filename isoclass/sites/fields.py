"""Which field of vector features gives their class. Without `field`, one is chosen only if no other could be meant."""

import re

from isoclass.errors import FileError
from isoclass.legend.labels import Label
from isoclass.records import record
from isoclass.sites.field_values import (
    Fields,
    Values,
    distinct,
    find_clash,
    forms_groups,
    group_alike,
    has_fractions,
    in_one_spelling,
    is_numeric,
    mostly_agree,
)

_CLASS_WORD = r"(cla?sse?|klasse|clase|cls|label|cover|land[ _]?(cover|use)|lulc|lc)"
_USUAL_WORD = r"(id|name|value|code|type|dn|gridcode|category)"
# A class title, such as class_id, says that its field is the class. A usual title, such as code, only suggests it.
_CLASS_TITLE = re.compile(rf"{_CLASS_WORD}[ _]?({_USUAL_WORD}|{_CLASS_WORD}|n[or]|num|number)?", re.IGNORECASE)
_USUAL_TITLE = re.compile(_USUAL_WORD, re.IGNORECASE)
_NAME_TITLE = re.compile(rf"name|^{_CLASS_WORD}$", re.IGNORECASE)
_BOOKKEEPING_TITLE = re.compile(
    r"fid|ogc_fid|objectid|system:index|shape_\w+|description|timestamp|begin|end|altitudemode|tessellate|extrude"
    r"|visibility|draworder|icon|snippet",
    re.IGNORECASE,
)


@record
class FeatureLabels:
    """The class of each feature, and where it was found."""

    field: str | None  # None if the names of the layers are the classes
    labels: Values
    names: dict[Label, str]  # of the labels that are numbers


def has_class_field(fields: Fields) -> bool:
    """Return whether a field that has values says by its title that it is the class."""
    return any(_CLASS_TITLE.fullmatch(title) for title in _usable_fields(fields))


def read_classes(path: str, fields: Fields, chosen: str | None, is_reference: bool = False) -> FeatureLabels | None:
    """Return the classes in the chosen field, or else in the only likely one. Return None if no field is usable."""
    usable = {title: in_one_spelling(values) for title, values in _usable_fields(fields).items()}
    if chosen is not None:
        field = find_field(path, fields, chosen)
        labels = in_one_spelling(fields[field])
        return FeatureLabels(field, labels, _class_names(field, labels, usable))
    if not usable:
        return None

    def preference(title: str) -> tuple[bool, bool]:
        """Rank numbers first, since they give the classes their ids, and then names."""
        return is_numeric(usable[title]), bool(_NAME_TITLE.search(title))

    candidates = _candidates(usable)
    field = max(candidates, key=preference)
    doubt = _find_doubt(field, candidates, usable, is_reference)
    if doubt:
        raise asking_for_field(f"{path}: {doubt}", fields)
    return FeatureLabels(field, usable[field], _class_names(field, usable[field], usable))


def find_field(path: str, fields: Fields, chosen: str) -> str:
    """Return the title that the user means, in whatever case it was typed."""
    if chosen in fields:
        return chosen
    matches = [title for title in fields if title.casefold() == chosen.casefold()]
    if len(matches) != 1:
        raise asking_for_field(f"{path} has no field {chosen!r}", fields)
    return matches[0]


def asking_for_field(problem: str, fields: Fields) -> FileError:
    """Return an error that states the problem, and lists the fields to choose among."""
    return FileError(f"{problem}; choose `field` among: {', '.join(fields) or 'none'}")


def _usable_fields(fields: Fields) -> dict[str, Values]:
    """Return the fields that are not empty, nor a format's own bookkeeping, nor measurements."""
    usable = {}
    for title, values in fields.items():
        if _BOOKKEEPING_TITLE.fullmatch(title) or not distinct(values):
            continue
        if _CLASS_TITLE.fullmatch(title) or not has_fractions(values):
            usable[title] = values
    return usable


def _candidates(usable: Fields) -> list[str]:
    """Return the titles of the fields that could be the class.

    Fields with a class title go before all others. Failing those, any will do that has a usual title or that puts the
    features into groups. Failing those too, all the fields are candidates.
    """
    class_titles = [title for title in usable if _CLASS_TITLE.fullmatch(title)]
    usual_titles = [title for title in usable if _USUAL_TITLE.fullmatch(title)]
    if class_titles:
        # A field such as id, if it numbers those very classes, gives their numbers.
        labels = usable[class_titles[0]]
        return class_titles + [title for title in usual_titles if group_alike(usable[title], labels)]

    grouping_titles = [title for title in usable if forms_groups(usable[title])]
    if any(title in grouping_titles for title in usual_titles):
        # Beside such a field, an id that forms no groups only counts the features off.
        usual_titles = [title for title in usual_titles if title.lower() != "id"]
    candidates = [title for title in usable if title in usual_titles or title in grouping_titles]
    if not candidates:
        return list(usable)
    # A field such as C_name may have a class to each feature, and is as likely as those beside it.
    name_titles = [title for title in usable if title.lower().endswith("_name") and title not in candidates]
    return candidates + name_titles


def _find_doubt(field: str, candidates: list[str], usable: Fields, is_reference: bool) -> str | None:
    """Return why the field cannot be taken for the class without asking, or None if it can."""
    labels = usable[field]
    for title in candidates:
        conflict = _find_conflict(field, title, usable)
        if conflict:
            return conflict

    if len(distinct(labels)) == 1:
        another_has_groups = any(forms_groups(values) for values in usable.values())
        if another_has_groups or not _CLASS_TITLE.fullmatch(field):
            return f"by the field {field!r}, all its sites are one class"

    if is_reference:
        for title, values in usable.items():
            if mostly_agree(values, labels):
                return f"{field} and {title} both class the sites, and one may be the map's own"
    return None


def _find_conflict(field: str, rival: str, usable: Fields) -> str | None:
    """Return, as words for an error, how another field groups the features differently, or None if it does not."""
    labels = usable[field]
    splits_a_class = find_clash(labels, usable[rival])
    if splits_a_class and is_numeric(labels) and isinstance(splits_a_class.first, str):
        number, first_name, second_name = splits_a_class
        return f"{field} {number} is named both {first_name!r} and {second_name!r}"

    joins_classes = find_clash(usable[rival], labels)
    names_the_numbers = is_numeric(labels) and _NAME_TITLE.search(rival)  # Several numbers may share a name.
    if splits_a_class or (joins_classes and not names_the_numbers):
        return "more than one field could be the class"
    return None


def _class_names(field: str, labels: Values, usable: Fields) -> dict[Label, str]:
    """Return the name of each class that is a number, from the field of text that fits the numbers best."""
    if not is_numeric(labels):
        return {}
    titles = [title for title, values in usable.items() if _could_name(labels, title, values)]
    if not titles:
        return {}

    def preference(title: str) -> tuple[bool, bool, bool]:
        """Rank first a field with a name of its own for each number, and then go by the titles."""
        has_same_prefix = title[:2] == field[:2]  # as C_name has with C_ID, and MC_name has not
        return group_alike(labels, usable[title]), bool(_NAME_TITLE.search(title)), has_same_prefix

    best = max(titles, key=preference)
    names = {}
    for label, name in zip(labels, usable[best]):
        if label is not None and name is not None:
            names[label] = str(name)
    return names


def _could_name(labels: Values, title: str, values: Values) -> bool:
    """Return whether a field could hold the names of the classes.

    It must be text, with one value for each label. It must also have a title such as name, or group the features as the
    labels do.
    """
    if is_numeric(values) or find_clash(labels, values):
        return False
    if _NAME_TITLE.search(title) and len(distinct(values)) > 1:
        return True
    if not group_alike(labels, values):
        return False
    # Where every feature is a class of its own, any text at all groups them alike.
    return forms_groups(labels) or bool(_USUAL_TITLE.fullmatch(title))
