"""Set a page of the manual as plain text. This knows just the requests and escapes of troff that our pages use."""

import re
import textwrap
from collections.abc import Iterator
from itertools import takewhile

MARGIN = 4
SUBHEADING_MARGIN = 2
USUAL_INDENT = 4  # of a tagged paragraph, an example or an inset
COLUMN_GAP = "   "
# The text stays ASCII, which any console and any pager can show.
ESCAPES = {r"\-": "-", r"\e": "\\", r"\&": "", r"\(aq": "'", r"\(bu": "*", r"\(S2": "^2"}
FONT_CHANGES = (r"\fB", r"\fI", r"\fR")
STYLE_REQUESTS = ("'\\\"", '.\\"', ".TH", ".nr", ".nh", ".ad", ".if")
_ESCAPE = re.compile(r"\\(\(..|f.|.)")
_ARGUMENT = re.compile(r'"([^"]*)"|(\S+)')


def plain_text(source: str, width: int) -> str:
    """Return a page with its paragraphs filled to this width. Raise ValueError if it uses unknown troff."""
    page = _Page(iter(source.splitlines()), width)
    page.read()
    return "\n".join(page.lines).strip("\n") + "\n"


class _Page:
    """The lines that have been set so far, and the paragraph that is being gathered."""

    def __init__(self, source: Iterator[str], width: int) -> None:
        self.lines: list[str] = []
        self._source = source
        self._width = width
        self._margin = MARGIN
        self._indent = 0  # of the paragraph, beyond the margin
        self._tag_indent = USUAL_INDENT  # It holds from one tagged paragraph to the next.
        self._tag = ""
        self._paragraph: list[str] = []
        self._is_under_heading = False

    def read(self) -> None:
        """Set the whole source."""
        for line in self._source:
            request, _, rest = line.partition(" ")
            if request in STYLE_REQUESTS:
                continue
            if line.startswith(".") and request not in (".B", ".I", ".BR"):
                self._end_paragraph()
                self._obey(request, _arguments(rest))
            else:
                self._paragraph.append(_text_of(line))
        self._end_paragraph()

    def _obey(self, request: str, arguments: list[str]) -> None:
        """Carry out a request that ends a paragraph."""
        match request:
            case ".SH":
                self._heading(" ".join(arguments), 0)
            case ".SS":
                self._heading(" ".join(arguments), SUBHEADING_MARGIN)
            case ".PP":
                self._plain_paragraph()
            case ".TP":
                self._tagged_paragraph(_text_of(next(self._source)), arguments)
            case ".IP":
                self._tagged_paragraph("".join(arguments[:1]), arguments[1:])
            case ".RS":
                self._margin += USUAL_INDENT
            case ".RE":
                self._margin -= USUAL_INDENT
            case ".EX":
                self._add([_unescaped(line) for line in self._lines_before(".EE")], self._indent + USUAL_INDENT)
            case ".TS":
                self._add(_table(self._lines_before(".TE")), self._indent)
            case ".br":
                pass
            case _:
                raise ValueError(f"the request {request} is unknown")

    def _lines_before(self, closing_request: str) -> list[str]:
        return list(takewhile(lambda line: line != closing_request, self._source))

    def _heading(self, title: str, margin: int) -> None:
        self._plain_paragraph()
        self.lines.append(" " * margin + title)
        self._is_under_heading = True

    def _plain_paragraph(self) -> None:
        self._leave_space()
        self._indent = 0
        self._tag_indent = USUAL_INDENT

    def _tagged_paragraph(self, tag: str, indent: list[str]) -> None:
        self._leave_space()
        if indent:
            self._tag_indent = int(indent[0])
        self._indent = self._tag_indent
        self._tag = tag

    def _leave_space(self) -> None:
        if self.lines and self.lines[-1] and not self._is_under_heading:
            self.lines.append("")

    def _end_paragraph(self) -> None:
        """Fill the gathered text. Its tag stands beside the first line if there is room, and otherwise above it."""
        tag = self._tag
        if tag and (len(tag) >= self._indent or not self._paragraph):
            self._fill(tag, "", "")
            tag = ""
        self._fill(" ".join(self._paragraph), tag.ljust(self._indent), " " * self._indent)
        self._tag = ""
        self._paragraph = []

    def _fill(self, text: str, first_prefix: str, later_prefix: str) -> None:
        filled = textwrap.wrap(
            text,
            self._width - self._margin,
            initial_indent=first_prefix,
            subsequent_indent=later_prefix,
            break_long_words=False,
            break_on_hyphens=False,
        )
        self._add(filled, 0)

    def _add(self, lines: list[str], indent: int) -> None:
        for line in lines:
            self.lines.append((" " * (self._margin + indent) + line).rstrip())
            self._is_under_heading = False


def _table(source: list[str]) -> list[str]:
    """Set a table from its format, such as 'l r.', and its rows. A row that is _ stands for a rule."""
    alignments = source[0].rstrip(".").split()
    rows = [_unescaped(line).split("\t") for line in source[1:]]
    widths = [0] * len(alignments)
    for row in rows:
        for column, cell in enumerate(row):
            widths[column] = max(widths[column], len(cell))
    lines = []
    for row in rows:
        if row == ["_"]:
            row = ["-" * width for width in widths]
        lines.append(COLUMN_GAP.join(map(_aligned, row, alignments, widths)))
    return lines


def _aligned(cell: str, alignment: str, width: int) -> str:
    if alignment == "r":
        return cell.rjust(width)
    return cell.ljust(width)


def _text_of(line: str) -> str:
    """Return the words of a line of text, or of a request that only sets them in another font."""
    request, _, rest = line.partition(" ")
    if request in (".B", ".I"):
        return " ".join(_arguments(rest))
    if request == ".BR":
        return "".join(_arguments(rest))
    return _unescaped(line)


def _arguments(text: str) -> list[str]:
    return [_unescaped(quoted or word) for quoted, word in _ARGUMENT.findall(text)]


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(_meaning, text)


def _meaning(escape: re.Match[str]) -> str:
    if escape[0] in FONT_CHANGES:
        return ""
    if escape[0] not in ESCAPES:
        raise ValueError(f"the escape {escape[0]} is unknown")
    return ESCAPES[escape[0]]
