"""Refresh the generated parts of the man pages: `python -m isoclass.cli.manual man`."""

import re
import sys
from pathlib import Path

import click

from isoclass import options
from isoclass.cli.classifiers import BatchOptions
from isoclass.cli.main import COMMANDS, PURPOSES, command
from isoclass.cli.reporting import Reporting
from isoclass.declarations import declarations
from isoclass.runtime.option_names import as_options

# The groups of options that isoclass(1) explains, so that the pages of the commands need not.
SHARED: dict[str, tuple[type, ...]] = {
    "What to read": (options.BandChoice, options.ProductChoice, options.Extent),
    "Study areas and composites": (options.Compositing, options.StudyArea),
    "Sites and zones": (options.SiteOptions,),
    "What to write": (options.FormatOptions, options.Overwriting, Reporting),
    "Many scenes, and resources": (BatchOptions, options.Cluster, options.Limits),
}
_REGION = re.compile(r'(^\.\\" generated: (\w+)\n).*?(^\.\\" end\n)', re.MULTILINE | re.DOTALL)
# No hyphenation, and ASCII hyphens and quotes, so that commands can be copied from the page.
# The end of an example restores hyphenation from the register HY.
_STYLE = [".nr HY 0", ".nh", ".ad l", r".if \n(.g .char - \-", r".if \n(.g .char ' \(aq"]


def refreshed(page: Path) -> str:
    """Return a page's text with every generated region up to date."""
    name = page.stem.removeprefix("isoclass-")
    generators = {"head": _head, "options": _options, "commands": _commands, "shared": _shared}

    def regenerated(region: re.Match[str]) -> str:
        opening, kind, closing = region.groups()
        lines = generators[kind](name)
        return opening + "".join(f"{line}\n" for line in lines) + closing

    return _REGION.sub(regenerated, page.read_text("utf-8"))


def _head(name: str) -> list[str]:
    """Return a page's title line and style, and for a command its NAME and SYNOPSIS sections."""
    title = name if name == "isoclass" else f"isoclass-{name}"
    lines = [f'.TH {title.upper()} 1 "" isoclass "isoclass manual"', *_STYLE]
    if name not in COMMANDS:
        return lines
    summary = _summary(name).rstrip(".")
    arguments = [param.metavar or "" for param in command(name).params if isinstance(param, click.Argument)]
    lines += [".SH NAME", rf"{title} \- {summary[0].lower()}{summary[1:]}"]
    lines += [".SH SYNOPSIS", f".B isoclass {name}", f"{' '.join(arguments)} [options]"]
    return lines


def _options(name: str) -> list[str]:
    """Return a page's OPTIONS section, which explains the command's own options and only lists the shared ones."""
    lines = [".SH OPTIONS"]
    shared_flags = []
    for option in _options_of(name):
        if _is_shared(option):
            shared_flags.append(_escaped(option.opts[-1]))
        else:
            lines += _entry(option)
    lines += [
        ".PP",
        "It takes these shared options, which",
        ".BR isoclass (1)",
        f"explains: {', '.join(shared_flags)}.",
    ]
    return lines


def _shared(name: str) -> list[str]:
    """Return the SHARED OPTIONS section. It takes a page's name only because every generator does."""
    by_name = {}
    for command_name in COMMANDS:
        for option in _options_of(command_name):
            if _is_shared(option):
                by_name[option.name] = option
    lines = [".SH SHARED OPTIONS"]
    for title, groups in SHARED.items():
        lines.append(f".SS {title}")
        for group in groups:
            for declared in declarations(group):
                lines += _entry(by_name[declared.name])
    return lines


def _commands(name: str) -> list[str]:
    lines = [".SH COMMANDS"]
    for purpose, names in PURPOSES.items():
        lines.append(f".SS {purpose}")
        for command_name in names:
            lines += [".TP 16", f".B {command_name}", _summary(command_name)]
    return lines


def _summary(name: str) -> str:
    return _escaped(command(name).get_short_help_str(limit=200))


def _options_of(name: str) -> list[click.Option]:
    return [param for param in command(name).params if isinstance(param, click.Option)]


def _is_shared(option: click.Option) -> bool:
    """Return whether an option is one of the shared ones, and not merely named like one."""
    for groups in SHARED.values():
        for group in groups:
            for declared in declarations(group):
                if declared.name == option.name:
                    return (option.help or "").startswith(as_options(declared.option.help))
    return False


def _entry(option: click.Option) -> list[str]:
    """Return the lines of troff that describe one option."""
    tag = rf"\fB{_escaped(', '.join(option.opts))}\fR"
    if not option.is_flag:
        tag += rf" \fI{_escaped(option.metavar or '')}\fR"
    help = option.help or ""
    if option.required:
        help += " Required."
    return [".TP", tag, _escaped(help)]


def _escaped(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-")
    if text.startswith((".", "'")):
        return rf"\&{text}"  # Such a line would be a request to troff.
    return text


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1]).glob("*.1")):
        path.write_text(refreshed(path), "utf-8")
