"""The `isoclass` command: finds the subcommand, and turns every failure into one line and a status."""

import os
import sys
from collections.abc import Sequence

import click

from isoclass.addresses import redacted
from isoclass.cli import console
from isoclass.cli.classifiers import CLASS_NAMES, classifier_command
from isoclass.errors import IsoclassError, UsageError, unexpected
from isoclass.runtime import signals
from isoclass.runtime.option_names import with_usable_advice
from isoclass.version import __version__

PURPOSES = {
    "Start with these": ("mixture", "isodata", "kmeans", "plot", "recode", "area"),
    "The other classic classifiers": ("maxlik", "mindist", "parallelepiped", "hindu"),
    "Training and signatures": ("validate", "train", "grow", "signatures", "separability"),
    "After the map": ("majority", "sample", "accuracy", "change"),
    "Preparing images": ("composite", "scale", "pca"),
    "How many classes": ("nclasses", "dendrogram"),
    "Historical clusterers": ("fuzzy", "harmonic", "sequential", "statistical", "rgb", "ngclus", "threshold", "evolve"),
}
SUMMARY_WIDTH = 80
CLOSED_PIPE_STATUS = 141  # A POSIX shell gives this as the status of a process that SIGPIPE ended.
HELP = "help"  # the one command that stands for no public function
COMPLETION_VARIABLE = "_ISOCLASS_COMPLETE"
COMMANDS = [name for names in PURPOSES.values() for name in names]


class Commands(click.Group):
    """The subcommands, each of which is made only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the names of all commands."""
        return [*COMMANDS, HELP]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Return the command of this name, in any letter case, or None."""
        name = cmd_name.lower()
        if name not in self.list_commands(ctx):
            return None
        return command(name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the commands in --help, grouped by their purpose."""
        width = max(len(name) for name in COMMANDS)
        for purpose, names in PURPOSES.items():
            rows = [(name.ljust(width), command(name).get_short_help_str(SUMMARY_WIDTH)) for name in names]
            with formatter.section(purpose):
                formatter.write_dl(rows)


def command(name: str) -> click.Command:
    """Make the command of this name."""
    if name in CLASS_NAMES:
        return classifier_command(name)
    if name == HELP:
        from isoclass.cli.help import show_page

        return show_page
    from isoclass.cli.tools import tool_command

    return tool_command(name)


@click.group(
    cls=Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Start with `isoclass help tutorial`. See also `isoclass COMMAND --help` and the manual, `isoclass help`.",
)
@click.version_option(__version__, message="isoclass %(version)s")
def isoclass() -> None:
    """Classify remote-sensing images with the classic methods.

    Every option is also spelled NAME=VALUE, as in MINMAXCL=10,20.
    """


def run_command_line(arguments: Sequence[str]) -> int:
    """Run the command that the arguments name, and return its exit status."""
    name = ""
    if arguments and arguments[0].lower() in (*COMMANDS, HELP):
        name = arguments[0].lower()
    console.install(f"isoclass {name}".strip())
    instruction = os.environ.get(COMPLETION_VARIABLE)
    if instruction:
        from click.shell_completion import shell_complete

        return shell_complete(isoclass, {}, "isoclass", COMPLETION_VARIABLE, instruction)
    try:
        _invoke(arguments)
    except click.exceptions.Exit as leaving:
        return leaving.exit_code
    except BrokenPipeError:
        return CLOSED_PIPE_STATUS
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return UsageError.status
    except Exception as error:
        if "--traceback" in arguments:
            import traceback

            print(redacted(traceback.format_exc()), end="", file=sys.stderr)
        failure = as_failure(error)
        console.CONSOLE.clear_progress()
        console.error(_without_useless_advice(name, str(failure)))
        return failure.status
    return 0


def _invoke(arguments: Sequence[str]) -> None:
    """Run the command. If a signal is ending the process, wait for that instead of returning or raising."""
    try:
        with isoclass.make_context("isoclass", list(arguments)) as context:
            isoclass.invoke(context)
    finally:
        # A signal's cleanup breaks the work, which is no error to show. It holds this lock until the process ends.
        with signals.stopping:
            pass


def _without_useless_advice(name: str, message: str) -> str:
    """Drop from a message any advice to use an option that this command lacks."""
    if not name:
        return message
    flags = set()
    for parameter in command(name).params:
        flags.update(parameter.opts)
    return with_usable_advice(message, flags)


def as_failure(error: Exception) -> IsoclassError:
    """Turn any exception into an error with a one-line message and an exit status."""
    if isinstance(error, IsoclassError):
        return error
    if not isinstance(error, click.ClickException):
        return unexpected(error)
    text = error.format_message().rstrip(".")
    text = text[:1].lower() + text[1:]
    if text.endswith("?"):
        return UsageError(f"{text} See --help")
    return UsageError(f"{text}; see --help")
