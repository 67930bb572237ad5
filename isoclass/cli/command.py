"""Make a click command from the declared parameters of a public function."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import click

from isoclass.cli import values
from isoclass.cli.classic import CLASSIC_NAMES, ClassicCommand, Spelling
from isoclass.cli.masks import with_own_rules
from isoclass.cli.wildcards import expanded
from isoclass.declarations import REQUIRED, Declaration
from isoclass.runtime.option_names import as_options, flag_of

SHORT_FLAGS = {"bands": "-b", "format": "-f", "output": "-o", "quiet": "-q", "threads": "-j"}
PATH = click.Path(readable=False)

Arguments = dict[str, Any]  # by the names of the parameters; only those that were given


class TypedCommand(ClassicCommand):
    """A command that parses its words into keyword arguments, and hands those to `action`."""

    def __init__(
        self,
        name: str,
        summary: str | None,
        example: str,
        parameters: Sequence[Declaration],
        action: Callable[[Arguments, Spelling], None],
    ) -> None:
        super().__init__(name, help=summary, epilog=f"\b\nExample:\n  isoclass {example}", no_args_is_help=True)
        self.parameters = parameters
        self._action = action
        del self.params  # Click has set an empty list, which would hide the property below.

    @cached_property
    def params(self) -> list[click.Parameter]:  # type: ignore[override]
        """Click's parameters, which are made only for the command that runs."""
        return [_argument(declared) if declared.is_positional else _option(declared) for declared in self.parameters]

    def invoke(self, ctx: click.Context) -> None:
        """Run the command."""
        self._action(self.arguments(ctx), self.spelling_in(ctx))

    def arguments(self, ctx: click.Context) -> Arguments:
        """Return the values that the command line gave, as the function takes them."""
        arguments = {}
        for declared in self.parameters:
            value = ctx.params[declared.name]
            is_absent = value is None or value is False or (declared.option.is_repeatable and not value)
            if not is_absent:
                arguments[declared.name] = expanded(declared, value)
        if "co" in arguments:
            arguments["co"] = dict(arguments["co"])
        return with_own_rules(arguments, self.spelling_in(ctx).options)


def _argument(declared: Declaration) -> click.Argument:
    metavar = declared.option.metavar
    # A missing IN is explained later, since a list of scenes may take its place.
    is_required = metavar != "IN..." and not metavar.startswith("[")
    count = -1 if "..." in metavar else 1
    return click.Argument([declared.name], is_required, metavar=metavar, type=PATH, nargs=count)


def _option(declared: Declaration) -> click.Option:
    """Make click's option from the declaration of a parameter."""
    names = [declared.name, flag_of(declared.name)]
    if declared.name in SHORT_FLAGS:
        names.insert(1, SHORT_FLAGS[declared.name])
    if declared.kind is bool:
        return click.Option(names, is_flag=True, help=_help(declared))

    option = declared.option
    choices = values.choices_of(declared.kind)
    metavar = option.metavar
    if choices and metavar == "N":
        metavar = "|".join(choices)
    value_type: click.ParamType = PATH
    if option.role == "value":
        value_type = values.Parsed(values.parser_for(declared), metavar, choices)
    is_required = declared.default is REQUIRED
    return click.Option(
        names,
        type=value_type,
        metavar=metavar,
        help=_help(declared),
        multiple=option.is_repeatable,
        required=is_required,
    )


def _help(declared: Declaration) -> str:
    """Return an option's line of --help, with whether it repeats, its default and its classic name."""
    sentences = [as_options(declared.option.help)]
    if declared.option.is_repeatable:
        sentences.append("Repeatable.")
    if declared.default not in (None, REQUIRED, ()) and declared.kind is not bool:
        sentences.append(f"Default: {values.as_text(declared.default)}.")
    for classic_name, flag in CLASSIC_NAMES.items():
        if flag == flag_of(declared.name) and classic_name.lower() != declared.name:
            sentences.append(f"Classic name: {classic_name}.")
    return " ".join(sentences)
