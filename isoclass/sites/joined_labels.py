"""Which labels of several files of sites mean the same class.

Equal numbers do, and so do equal names. A name also means the number that another file gives that name.
"""

from collections.abc import Collection, Sequence

from isoclass.errors import FileError
from isoclass.legend.classes import MapClass, check_class_count, number_classes
from isoclass.legend.labels import Label, folded, name_key, sorted_labels
from isoclass.limits import MAX_CLASSES
from isoclass.runtime.text import phrase
from isoclass.sites.patches import Sites


class JoinedLabels:
    """The labels that several files of sites have in common."""

    def __init__(self, path: str, parts: Sequence[Sites]) -> None:
        self._path = path
        self.names: dict[Label, str] = {}  # of the numbers
        self._numbers: dict[str, set[Label]] = {}  # by the key of their name
        self._namers: dict[Label, str] = {}  # the file that first named each number
        for part in parts:
            self._add_numbers(part)

        self._meanings: dict[Label, Label] = {}  # of the words
        self._spellings: dict[Label, Label] = {}
        self._a_file_mixes_kinds = False
        for part in parts:
            labels = part.known_labels()
            words = [label for label in labels if isinstance(label, str)]
            self._a_file_mixes_kinds |= 0 < len(words) < len(labels)
            for word in words:
                self._meanings[word] = self._meaning(word, part.path)

    def common(self, label: Label) -> Label:
        """Return the label that stands for one file's label in them all."""
        return self._meanings.get(label, label)

    def numbered(self, labels: Collection[Label]) -> dict[Label, MapClass]:
        """Return the class of each common label. Numbers stay as they are, and further names get the next ones."""
        check_class_count(len(labels), self._path)
        words = sorted_labels(label for label in labels if isinstance(label, str))
        numbers = sorted_labels(label for label in labels if not isinstance(label, str))
        unnamed = [number for number in numbers if number not in self.names]
        if words and unnamed and not self._a_file_mixes_kinds:
            raise FileError(
                f"{self._path} give some classes only by name ({phrase(words)}) and some only by number "
                f"({phrase(unnamed)}), so it is unknown which are the same; use names throughout, or numbers"
            )

        classes = number_classes(numbers, self.names, self._path)
        last_id = max((map_class.id for map_class in classes.values()), default=0)
        if last_id + len(words) > MAX_CLASSES:
            return number_classes(labels, self.names, self._path)
        for id, word in enumerate(words, start=last_id + 1):
            classes[word] = MapClass.plain(id, str(word), word)
        return classes

    def _add_numbers(self, part: Sites) -> None:
        """Note the names that a file gives to numbers, and refuse any that an earlier file contradicts."""
        own_numbers: dict[str, set[Label]] = {}
        for label in part.known_labels():
            name = part.name_of(label) or ""
            key = name_key(name)
            if isinstance(label, str) or key is None:
                continue
            if name_key(self.names.setdefault(label, name)) != key:
                raise self._contradiction(label, part.path, label, name)
            self._namers.setdefault(label, part.path)
            own_numbers.setdefault(key, set()).add(label)

        for key, numbers in own_numbers.items():
            earlier = self._numbers.setdefault(key, set())
            if earlier and earlier.isdisjoint(numbers):
                number = min(numbers)
                raise self._contradiction(min(earlier), part.path, number, self.names[number])
            earlier |= numbers

    def _contradiction(self, earlier: Label, path: str, number: Label, name: str) -> FileError:
        return FileError(
            f"{self._namers[earlier]} has class {earlier} as {self.names[earlier]!r}, but {path} has class {number} "
            f"as {name!r}; number the classes alike, or give them by name alone in one of the files"
        )

    def _meaning(self, word: str, path: str) -> Label:
        """Return the number that has this name, or else the name as it was first spelt."""
        key = name_key(word)
        numbers = self._numbers.get(key or "", set())
        if len(numbers) > 1:
            listed = phrase(sorted_labels(numbers))
            raise FileError(f"{path} has the class {word!r}, which could be any of {listed}; give it by number there")
        if numbers:
            return min(numbers)
        return self._spellings.setdefault(key or folded(word), word)
