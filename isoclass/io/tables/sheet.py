"""Tables as spreadsheets and people save them: any usual separator, title rows, decimal commas."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from isoclass.errors import FileError
from isoclass.io.text import read_text
from isoclass.limits import MAX_TABLE_BYTES
from isoclass.runtime.text import FORMULA_STARTS
from isoclass.stats.legend import Label, as_label

SEPARATORS = ",;\t| "
HEADER_WITHIN_ROWS = 30
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:{0}\d{{3}})+"


@dataclass(frozen=True)
class Row:
    path: str
    line: int
    cells: dict[str, str]
    separator: str

    def fault(self, problem: str) -> FileError:
        return FileError(f"{self.path}, line {self.line}: {problem}")

    def text(self, column: str) -> str:
        text = unicodedata.normalize("NFC", self.cells.get(column, ""))
        is_guarded = text.startswith("'") and text.lstrip("' ").startswith(FORMULA_STARTS)  # as our CSV writes it
        return text[1:] if is_guarded else text

    def label(self, column: str) -> Label | None:
        return as_label(re.sub(r"^(\d+),0{1,2}$", r"\1", self.text(column)))

    def number(self, column: str) -> float:
        typed = self.text(column)
        text = re.sub(r"[\s'’]", "", typed).replace("\u2212", "-")
        divisor = 100 if text.endswith("%") else 1
        text = text.removesuffix("%")
        if "," in text and "." in text:
            grouping = "," if text.index(",") < text.index(".") else "."
            if re.fullmatch(_GROUPED.format(re.escape(grouping)) + r"[.,]\d+", text):
                text = text.replace(grouping, "")
        elif re.fullmatch(_GROUPED.format("[.,]"), text):
            if len(re.findall("[.,]", text)) > 1:
                text = re.sub("[.,]", "", text)
            elif "," in text and self.separator != ";":
                raise self.fault(f"{typed!r} could have a decimal or a thousands comma; write it with a point or none")
        try:
            if "_" not in text and math.isfinite(value := float(text.replace(",", "."))):
                return value / divisor
        except ValueError:
            pass
        raise self.fault(f"{column} is {typed!r}, which is not a number; correct or delete the row")


def read_table(
    path: str, required: Mapping[str, Sequence[str]], optional: Mapping[str, Sequence[str]] = {}, in_order: bool = False
) -> list[Row]:
    """Rows keyed by column. The mappings give each column's accepted titles; other titles are kept as they are.

    With `in_order`, a table may have no header, if its columns come in the order of the mappings.
    """
    text = read_text(path, MAX_TABLE_BYTES)
    known = {**required, **optional}
    try:
        for separator in SEPARATORS:
            rows = _rows(text, separator)
            for line, cells in islice(rows, HEADER_WITHIN_ROWS):
                header = _titles(cells, known)
                if set(required) <= set(header):
                    if twice := [title for title in known if header.count(title) > 1]:
                        raise FileError(f"{path}, line {line}: two columns are titled {twice[0]}; delete one")
                    return _records(path, header, rows, separator, repeated=cells)
        # A comma comes last here, since it may be a decimal mark.
        for separator in ";\t|, " if in_order else "":
            first = [cells for _, cells in islice(_rows(text, separator), HEADER_WITHIN_ROWS)]
            if first and all(len(cells) > 1 for cells in first) and any(char.isdigit() for char in "".join(first[0])):
                return _records(path, list(known), _rows(text, separator), separator)
    except csv.Error as error:
        raise FileError(f"{path} is not a readable table ({error}); save it as CSV") from error
    raise FileError(f"{path} has no header row that names {' and '.join(required)}; add one, and save as CSV")


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [cell.strip() for cell in row]
        is_comment = cells and cells[0].startswith("#") and (cells[0].startswith("# ") or not any(cells[1:]))
        if any(cells) and not is_comment:
            yield reader.line_num, cells


def _titles(cells: list[str], known: Mapping[str, Sequence[str]]) -> list[str]:
    """Each column goes by its first accepted title that the row has."""
    plain = [re.sub(r"\(.*\)|[\W_]", "", cell[:80].casefold()) for cell in cells]
    titles = list(cells)
    for column, spellings in known.items():
        spelling = next((each for each in (column, *spellings) if each in plain), None)
        titles = [column if own == spelling else title for own, title in zip(plain, titles)]
    return titles


def _records(
    path: str, header: list[str], rows: Iterator[tuple[int, list[str]]], separator: str, repeated: Sequence[str] = ()
) -> list[Row]:
    width = max(place for place, title in enumerate(header, 1) if title)
    records = []
    for line, cells in rows:
        row = Row(path, line, {title: cell for title, cell in zip(header, cells) if title}, separator)
        if any(cells[width:]):
            raise row.fault(f"there are more cells than columns; put quotes around a value that holds {separator!r}")
        if any("\n" in cell and separator in cell for cell in cells):
            raise row.fault("a quoted value runs over several rows; close the quotation mark")
        if cells != repeated:
            records.append(row)
    if records and re.fullmatch(r"(totals?|sum):?", next(filter(None, records[-1].cells.values()), ""), re.IGNORECASE):
        records.pop()
    if not records:
        raise FileError(f"{path} has a header and no rows; add some")
    return records
