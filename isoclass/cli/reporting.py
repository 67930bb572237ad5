"""The options that say where a command's report and messages go."""

import logging
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any

from isoclass.cli.command import Arguments
from isoclass.cli.console import CONSOLE
from isoclass.cli.delivery import TERMINAL, check_destination, deliver, report_file
from isoclass.declarations import Declaration, declarations
from isoclass.errors import UsageError
from isoclass.options import Style
from isoclass.parameters import Option

if TYPE_CHECKING:
    from isoclass.reports.report import Report

SPELLED_OTHERWISE = ("report_file", "report_style")  # The command line has --print, --json and --csv for these.
_SILENCE = logging.NullHandler()


@dataclass(eq=False, repr=False)
class Reporting:
    """The options that only the command line has."""

    print: Annotated[
        str, Option("Where the report goes: standard output, the lp spooler, a file, or nowhere.", "TERM|LP|FILE|--")
    ] = TERMINAL
    json: Annotated[bool, Option("Give the report as JSON.")] = False
    csv: Annotated[bool, Option("Give the report's table as CSV.")] = False
    quiet: Annotated[bool, Option("Show no progress and no notes; warnings and errors still show.")] = False
    traceback: Annotated[bool, Option("Show the Python traceback of an error, and what GDAL prints.")] = False

    @classmethod
    def taken_from(cls, arguments: Arguments) -> "Reporting":
        """Remove these options from a command's arguments, and return them."""
        reporting = cls(**{field.name: arguments.pop(field.name) for field in fields(cls) if field.name in arguments})
        if reporting.json and reporting.csv:
            raise UsageError("give --json or --csv, and not both")
        check_destination(reporting.print)
        return reporting

    @property
    def style(self) -> Style:
        """The form of the report."""
        if self.json:
            return "json"
        return "csv" if self.csv else "text"

    @property
    def file_arguments(self) -> Arguments:
        """The arguments that make a function write the report's file, if it goes to one."""
        return {"report_file": report_file(self.print), "report_style": self.style}

    def quieten(self) -> None:
        """Apply --quiet, and unless --traceback is given, silence the warnings and logs of libraries."""
        CONSOLE.is_quiet = self.quiet
        if not self.traceback:
            warnings.simplefilter("ignore")
            logging.getLogger().addHandler(_SILENCE)
            # Dask adds a handler of its own as it is imported.
            logging.getLogger("distributed").setLevel(logging.CRITICAL + 1)

    def call(self, function: "Callable[..., Report]", arguments: Arguments) -> None:
        """Call a public function, and print its report."""
        report = function(**arguments, **self.file_arguments)
        if not report_file(self.print):
            deliver(report.render(self.style), self.print)


def command_line_parameters(function: Callable[..., Any], more: Sequence[Declaration] = ()) -> list[Declaration]:
    """List a function's parameters as its command has them."""
    own = [declared for declared in declarations(function) if declared.name not in SPELLED_OTHERWISE]
    return [*own, *more, *declarations(Reporting)]
