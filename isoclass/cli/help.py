"""The command `help`, which shows a page of the manual wherever there is no `man`."""

import shutil
from pathlib import Path

import click

from isoclass.cli.troff import plain_text
from isoclass.errors import UsageError

FIRST_PAGE = "isoclass"
PREFIX = "isoclass-"
LEAST_WIDTH = 60
MOST_WIDTH = 100


@click.command("help", epilog="\b\nExample:\n  isoclass help tutorial")
@click.argument("page", default=FIRST_PAGE)
def show_page(page: str) -> None:
    """Show a page of the manual: a command's, or a topic's such as tutorial."""
    files = pages()
    name = page.lower().removeprefix(PREFIX).removesuffix("(1)")  # as the pages refer to one another
    if name not in files:
        raise UsageError(f"the manual has no page {page}; name one of: {', '.join(files)}")
    columns = shutil.get_terminal_size().columns - 1  # A console may break a line that fills its last column.
    width = min(max(columns, LEAST_WIDTH), MOST_WIDTH)
    text = plain_text(files[name].read_text("utf-8"), width)
    print(f"{text}\nTo read a page such as isoclass-tutorial(1), run: isoclass help tutorial", flush=True)


def pages() -> dict[str, Path]:
    """Return the file of each page by its short name. They lie in the package, or beside it in a clone."""
    package = Path(__file__).parents[1]
    folder = package / "man"
    if not folder.is_dir():
        folder = package.parent / "man"
    return {path.stem.removeprefix(PREFIX): path for path in sorted(folder.glob("isoclass*.1"))}
