"""The page that `plot` writes: the workbench, then the pictures, the table of classes and some details."""

from collections.abc import Mapping, Sequence

from isoclass.legend.colours import Colour, colour_text
from isoclass.records import record
from isoclass.reports.pages.document import data_address, document, escaped
from isoclass.reports.table import Column, Table
from isoclass.runtime.text import phrase

MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml"}


@record
class PagePicture:
    """A picture that a page embeds, under a heading."""

    heading: str
    format: str  # "png" or "svg"
    content: bytes


def plot_page(
    title: str,
    workbench: str,
    pictures: Sequence[PagePicture],
    table: Table,
    colours: Sequence[Colour],
    facts: Mapping[str, object],
) -> str:
    """Return the HTML of a page. The table of classes follows the first picture, with a colour for each row."""
    sections = [_picture_section(picture) for picture in pictures]
    sections.insert(1, _classes_section(table, colours))
    details = [f"<dt>{escaped(name)}</dt><dd>{escaped(phrase(value))}</dd>" for name, value in facts.items()]
    parts = [workbench, *sections, "<h2>Details</h2>", "<dl>", *details, "</dl>"]
    return document(title, "\n".join(parts))


def _picture_section(picture: PagePicture) -> str:
    address = data_address(MEDIA_TYPES[picture.format], picture.content)
    return f'<h2>{picture.heading}</h2>\n<img alt="{picture.heading}" src="{address}">'


def _classes_section(table: Table, colours: Sequence[Colour]) -> str:
    titles = "".join(_cell("th", column.title, column) for column in table.columns)
    lines = ["<h2>Classes</h2>", "<table>", f"<tr><th>colour</th>{titles}</tr>"]
    for row, colour in zip(table.rows, colours):
        cells = [f'<td><span class="swatch" style="background: {colour_text(colour)}"></span></td>']
        for value, column in zip(row, table.columns):
            cells.append(_cell("td", column.text_of(value), column))
        lines.append(f"<tr>{''.join(cells)}</tr>")
    lines.append("</table>")
    return "\n".join(lines)


def _cell(tag: str, text: str, column: Column) -> str:
    """Return one cell of a table. In a column of numbers it is set at the right."""
    if column.spec:
        return f'<{tag} class="number">{escaped(text)}</{tag}>'
    return f"<{tag}>{escaped(text)}</{tag}>"
