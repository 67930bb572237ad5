"""Draw panels one under another, as a PNG, an SVG or a PDF. Lengths are in dots, from the top left corner."""

import io
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from isoclass.legend.colours import colour_text
from isoclass.reports.pictures.fonts import DEFAULT_FONT, fonts_for
from isoclass.reports.pictures.panels import (
    ENTRY_HEIGHT,
    INK,
    LEFT_MARGIN,
    LETTER_WIDTH,
    SWATCH_SIDE,
    TOP_MARGIN,
    LegendEntry,
    Panel,
    shortened,
)
from isoclass.runtime.text import printable

DOTS_PER_INCH = 100
HAIR = 1e-6  # Matplotlib rounds a figure's size down, so a size that was divided into inches could lose a dot.
HEADING_HEIGHT = 36
HEADING_LETTER_WIDTH = 12
TITLE_THAT_ALWAYS_FITS = 20  # characters
NOTE_INK = "#666666"
# Where the text of a legend begins, in sides of its swatch, from the bottom left corner of that.
LEGEND_TEXT_INDENT = 1.4
LEGEND_TEXT_RISE = 0.15
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # This spares the search for a free place.
    "axes.edgecolor": INK,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-5, 9),
    "axes.unicode_minus": False,
    "text.parse_math": False,  # A class may be named $x$.
    "pdf.fonttype": 42,  # Text stays text, in a PDF and in an SVG.
    "svg.fonttype": "none",
    "svg.hashsalt": "isoclass",  # The same input gives the same file.
}
# A PNG is compressed lightly, for speed. The others hold no date, so that the same input gives the same file.
SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}


def render(panels: Sequence[Panel], format: str, heading: str | None = None) -> bytes:
    """Return the content of a file that shows the panels under a heading. The format is png, svg or pdf."""
    file = io.BytesIO()
    with matplotlib.rc_context():  # A Python caller gets its own settings back.
        _set_style(panels, format, heading)
        _draw(panels, heading).savefig(file, format=format, **SAVE_OPTIONS[format])
    return file.getvalue()


def _draw(panels: Sequence[Panel], heading: str | None) -> Figure:
    """Return a figure that is just large enough for the heading and the panels."""
    width = max(panel.width for panel in panels)
    height = sum(panel.height for panel in panels)
    top = TOP_MARGIN
    if heading:
        width = max(width, LEFT_MARGIN + HEADING_LETTER_WIDTH * len(heading))
        height += HEADING_HEIGHT
        top += HEADING_HEIGHT

    sheet = _Sheet(width, height)
    if heading:
        sheet.draw_heading(heading)
    for panel in panels:
        sheet.draw_frames(panel, top)
        sheet.draw_legend(panel, top)
        top += panel.height
    return sheet.figure


def _set_style(panels: Sequence[Panel], format: str, heading: str | None) -> None:
    """Replace the account's settings of matplotlib by ours, with fonts that can show all the text."""
    matplotlib.rcdefaults()
    if format == "svg":
        fonts = [DEFAULT_FONT, "sans-serif"]  # The viewer finds its own fonts for other scripts.
    else:
        text = heading or ""
        for panel in panels:
            text += "".join(panel.texts)
        fonts = fonts_for(printable(text))
    matplotlib.rcParams.update(STYLE)
    matplotlib.rcParams["font.family"] = fonts


class _Sheet:
    """A figure on which things are placed by dots. Matplotlib places them by fractions, from the bottom left."""

    def __init__(self, width: int, height: int) -> None:
        self.width = width
        self.height = height
        inches = ((width + HAIR) / DOTS_PER_INCH, (height + HAIR) / DOTS_PER_INCH)
        self.figure = Figure(inches, DOTS_PER_INCH)

    def draw_heading(self, heading: str) -> None:
        """Write the heading above the first panel."""
        self.figure.text(self._x(LEFT_MARGIN), self._y(HEADING_HEIGHT), printable(heading), fontsize=14)

    def draw_frames(self, panel: Panel, top: int) -> None:
        """Draw the frames of a panel. Only the first has labels up its side."""
        y = self._y(top + panel.frame_height)
        width = panel.frame_width / self.width
        height = panel.frame_height / self.height
        longest_title = max(panel.frame_width // LETTER_WIDTH, TITLE_THAT_ALWAYS_FITS)
        for index, frame in enumerate(panel.frames):
            x = self._x(panel.frame_left(index))
            axes = self.figure.add_axes((x, y, width, height))
            axes.set_title(shortened(frame.title, longest_title))
            frame.draw(axes)
            if index > 0:
                axes.set_yticks([])

    def draw_legend(self, panel: Panel, top: int) -> None:
        """Draw the legend of a panel, column by column."""
        column_width = panel.legend_column_width
        for index, entry in enumerate(panel.legend):
            column, row = divmod(index, panel.legend_rows)
            left = panel.legend_left + column * column_width
            self._draw_entry(entry, left, top + row * ENTRY_HEIGHT, column_width)

    def _draw_entry(self, entry: LegendEntry, left: int, top: int, column_width: int) -> None:
        """Draw one line of a legend."""
        x = self._x(left)
        y = self._y(top + SWATCH_SIDE)
        width = SWATCH_SIDE / self.width
        height = SWATCH_SIDE / self.height
        swatch = Rectangle((x, y), width, height, facecolor=colour_text(entry.colour), edgecolor=INK, linewidth=0.5)
        self.figure.add_artist(swatch)

        baseline = y + LEGEND_TEXT_RISE * height
        text_left = x + LEGEND_TEXT_INDENT * width
        self.figure.text(text_left, baseline, shortened(entry.text))
        if entry.note:
            right = self._x(left + column_width - SWATCH_SIDE)
            self.figure.text(right, baseline, entry.note, horizontalalignment="right", color=NOTE_INK)

    def _x(self, dots_from_left: int) -> float:
        return dots_from_left / self.width

    def _y(self, dots_from_top: int) -> float:
        return 1 - dots_from_top / self.height
