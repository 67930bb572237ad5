"""Read tables as spreadsheets and people save them: with any usual separator, and with rows around the data.

The separator, or the sheet of a workbook, is the one under which a row near the top has the titles that are needed.
"""

import csv
import re
import threading
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice

from isoclass.errors import FileError
from isoclass.io.tables.sheet import Sheet, line_fault
from isoclass.io.tables.splitting import Rows, Splitting, splittings_of
from isoclass.io.unreadable import refuse_if_unreadable
from isoclass.limits import MAX_TABLE_BYTES

HEADER_WITHIN_ROWS = 30
LONGEST_TITLE = 80  # characters that are compared
LONGEST_SHOWN_TITLE = 40  # characters, in a message
_DECORATION = r"\(.*\)|[\W_]"  # in a title: a unit in brackets, spaces and punctuation
_UNIT = r"[-–%°]*|[(\[].*[)\]]|m|ft|ha|met(re|er)s?|deg(rees?)?"
_TOTAL = r"(totals?|sum):?"
_LETTER = r"[^\W\d]"

Titles = Mapping[str, Sequence[str]]  # each column's name, with its other titles in lower case and undecorated
NO_TITLES: Titles = {}

_limit_lock = threading.Lock()


def read_table(
    path: str, choices: Sequence[Titles], optional: Titles = NO_TITLES, in_order: bool = False, sheet: str | None = None
) -> Sheet:
    """Return the table whose header has all the columns of one of `choices`.

    Those columns and the `optional` ones go by their names, and any others by their own titles. With `in_order`, a
    table may have no header, if it has the columns of the first choice and then the optional ones, in that order.
    """
    refuse_if_unreadable(path)
    with _reading_csv(path):
        splittings = splittings_of(path, sheet)
        table = _table_with_header(path, splittings, choices, optional)
        if table is None and in_order:
            table = _table_without_header(path, splittings, [*choices[0], *optional])
        if table is None:
            raise _no_header(path, splittings, choices[0])
        return table


@contextmanager
def _reading_csv(path: str) -> Iterator[None]:
    """Allow cells as long as a whole polygon, and turn the csv module's errors into FileError.

    The limit on cells belongs to the whole process, so threads take turns.
    """
    with _limit_lock:
        usual_limit = csv.field_size_limit(MAX_TABLE_BYTES)
        try:
            yield
        except csv.Error as error:
            raise FileError(f"{path} is not a readable table ({error}); save it as CSV") from error
        finally:
            csv.field_size_limit(usual_limit)


def _table_with_header(
    path: str, splittings: Sequence[Splitting], choices: Sequence[Titles], optional: Titles
) -> Sheet | None:
    """Return the table under the first separator that shows a header, or on the only sheet that has one."""
    by_sheet = {}
    for splitting in splittings:
        table = _under_header(path, splitting, choices, optional)
        if table is None:
            continue
        if splitting.separator:
            return table
        by_sheet[splitting.sheet_name] = table
    if len(by_sheet) > 1:
        raise FileError(f"{path} has several such sheets; keep one, or choose `layer` among: {', '.join(by_sheet)}")
    return next(iter(by_sheet.values()), None)


def _under_header(path: str, splitting: Splitting, choices: Sequence[Titles], optional: Titles) -> Sheet | None:
    """Return the table under the first row that has all the columns of a choice, if one near the top has."""
    rows = splitting.rows()
    for line, cells in islice(rows, HEADER_WITHIN_ROWS):
        for required in choices:
            known = {**required, **optional}
            names = _column_names(cells, known)
            if not set(names).issuperset(required):
                continue
            for name in known:
                if names.count(name) > 1:
                    raise line_fault(path, line, f"two columns are titled {name}; delete one")
            return _gather(path, names, cells, rows, splitting.separator)
    return None


def _column_names(titles: list[str], known: Titles) -> list[str]:
    """Return the name of each column: the known one that its title stands for, or else the title itself.

    Where several titles could stand for one name, the spelling that `known` lists first gets it.
    """
    spellings = [re.sub(_DECORATION, "", title[:LONGEST_TITLE].casefold()) for title in titles]
    names = list(titles)
    for name, others in known.items():
        present = [spelling for spelling in (name, *others) if spelling in spellings]
        if not present:
            continue
        for place, spelling in enumerate(spellings):
            if spelling == present[0]:
                names[place] = name
    return names


def _table_without_header(path: str, splittings: Sequence[Splitting], names: list[str]) -> Sheet | None:
    """Return a table whose columns are taken to be `names`, in order, or None if the file is no such table.

    The first separator that splits all the top rows is used. The first row must have a digit, or it would be a header
    with unknown titles.
    """
    for splitting in sorted(splittings, key=_may_split_cells):
        top_rows = _top_rows(splitting)
        if not top_rows or any(len(cells) < 2 for cells in top_rows):
            continue
        if any(character.isdigit() for character in "".join(top_rows[0])):
            return _gather(path, names, names, splitting.rows(), splitting.separator)
    return None


def _may_split_cells(splitting: Splitting) -> bool:
    """Return whether the separator also occurs within cells, as a decimal mark or between words."""
    return splitting.separator in (",", " ")


def _no_header(path: str, splittings: Sequence[Splitting], required: Titles) -> FileError:
    """Return the error for a table that lacks the required titles, listing its own if it seems to have any."""
    missing = f"{path} has no header row that names {' and '.join(required)}"
    own_titles = _likeliest_header(splittings)
    if own_titles:
        return FileError(f"{missing}; its titles are {', '.join(own_titles)}, so rename those that are meant")
    return FileError(f"{missing}; add one")


def _likeliest_header(splittings: Sequence[Splitting]) -> list[str]:
    """Return the titles in the row near the top that most looks like a header, or nothing if none does.

    That is the first row with the most filled cells, at least two, of which every one has a letter.
    """
    header: list[str] = []
    for splitting in splittings:
        if splitting.separator == " " and header:  # It would only split titles into words.
            continue
        for cells in _top_rows(splitting):
            titles = [cell[:LONGEST_SHOWN_TITLE] for cell in cells if cell]
            is_fullest = len(titles) > max(len(header), 1)
            if is_fullest and all(re.search(_LETTER, title) for title in titles):
                header = titles
    return header


def _top_rows(splitting: Splitting) -> list[list[str]]:
    return [cells for _line, cells in islice(splitting.rows(), HEADER_WITHIN_ROWS)]


def _gather(path: str, names: list[str], titles: list[str], rows: Rows, separator: str) -> Sheet:
    """Collect the rows into a Sheet, leaving out a row of units, a repeated header and a total at the end.

    `names` are what the columns will be called, and `titles` are the header's cells as they were typed.
    """
    width = max(place for place, name in enumerate(names, 1) if name)  # up to the last column that has a name
    lines = array("q")
    all_cells: list[str] = []  # row after row, which takes far less memory than a list for each
    for line, cells in rows:
        problem = _problem_with(cells, width, separator)
        if problem:
            raise line_fault(path, line, problem)
        is_first_row = not lines
        if cells == titles or (is_first_row and _are_units(cells)):
            continue
        if len(cells) != width:
            cells = cells[:width] + [""] * (width - len(cells))
        lines.append(line)
        all_cells += cells
    last_row = all_cells[-width:]
    if _is_total(last_row):
        del lines[-1]
        del all_cells[-width:]
    if not lines:
        raise FileError(f"{path} has a header and no rows; add some")
    columns = {name: all_cells[place::width] for place, name in enumerate(names) if name}
    return Sheet(path, lines, columns, separator, header=dict(zip(names, titles)))


def _problem_with(cells: list[str], width: int, separator: str) -> str | None:
    """Return what shows that a row has been split in the wrong places, if anything does."""
    if len(cells) > width and any(cells[width:]):
        if not separator:
            return "there are more cells than columns; give every column a title"
        return f"there are more cells than columns; put quotes around a value that holds {separator!r}"
    if separator and "\n" in "".join(cells):
        for cell in cells:
            if "\n" in cell and separator in cell:
                return "a quoted value runs over several rows; close the quotation mark"
    return None


def _are_units(cells: list[str]) -> bool:
    return all(re.fullmatch(_UNIT, cell, re.IGNORECASE) for cell in cells)


def _is_total(cells: list[str]) -> bool:
    first_filled = next(filter(None, cells), "")
    return bool(re.fullmatch(_TOTAL, first_filled, re.IGNORECASE))
