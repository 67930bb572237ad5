"""Refresh the generated parts of the man pages: `python -m isoclass.cli.manual man`."""

import re
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from isoclass.cli.classifier_options import Classifying
from isoclass.cli.main import COMMANDS, PURPOSES, command
from isoclass.cli.options import Extent, ImageOut, Images, ProductChoice, Reporting, Running, SiteChoice

SHARED: dict[str, tuple[Any, ...]] = {
    "What to read": (Images, ProductChoice, Extent),
    "Sites and zones": (SiteChoice,),
    "What to write": (ImageOut, Reporting),
    "Many scenes, and resources": (Classifying, Running),
}
_REGION = re.compile(r'(^\.\\" generated: (\w+)\n).*?(^\.\\" end\n)', re.MULTILINE | re.DOTALL)
# No hyphenation, and ASCII hyphens and quotes, so that commands can be copied from the page.
# The end of an example restores hyphenation from the register HY.
_STYLE = [".nr HY 0", ".nh", ".ad l", r".if \n(.g .char - \-", r".if \n(.g .char ' \(aq"]


def refreshed(page: Path) -> str:
    """The page's text with every generated region up to date."""
    name = page.stem.removeprefix("isoclass-")
    parts = {"head": _head, "options": _options, "commands": _commands, "shared": _shared}
    return _REGION.sub(
        lambda found: found[1] + "\n".join([*parts[found[2]](name), ""]) + found[3], page.read_text("utf-8")
    )


def _head(name: str) -> list[str]:
    title = name if name == "isoclass" else f"isoclass-{name}"
    lines = [f'.TH {title.upper()} 1 "" isoclass "isoclass manual"', *_STYLE]
    if name not in COMMANDS:
        return lines
    found = command(name)
    summary = found.get_short_help_str(200).rstrip(".")
    arguments = " ".join(param.metavar or "" for param in found.params if isinstance(param, click.Argument))
    lines += [".SH NAME", rf"{title} \- {_escaped(summary[0].lower() + summary[1:])}"]
    return [*lines, ".SH SYNOPSIS", f".B isoclass {name}", f"{arguments} [options]"]


def _options(name: str) -> list[str]:
    options = [param for param in command(name).params if isinstance(param, click.Option)]
    own = [line for param in options if not _is_shared(param) for line in _entry(param)]
    shared = ", ".join(_escaped(param.opts[-1]) for param in options if _is_shared(param))
    return [
        ".SH OPTIONS",
        *own,
        ".PP",
        "It takes these shared options, which",
        ".BR isoclass (1)",
        f"explains: {shared}.",
    ]


def _shared(name: str) -> list[str]:
    found = {param.name: param for each in COMMANDS for param in command(each).params if _is_shared(param)}
    lines = [".SH SHARED OPTIONS"]
    for title, groups in SHARED.items():
        names = [each.name for group in groups for each in fields(group) if each.name in found]
        lines += [f".SS {title}", *(line for each in names for line in _entry(found[each]))]
    return lines


def _is_shared(param: click.Parameter) -> bool:
    declared = (each for groups in SHARED.values() for group in groups for each in fields(group) if each.metadata)
    help = getattr(param, "help", None) or ""
    return bool(help) and any(
        each.name == param.name and help.startswith(each.metadata["spec"].help) for each in declared
    )


def _entry(param: Any) -> list[str]:
    value = "" if param.is_flag else rf" \fI{_escaped(param.metavar or '')}\fR"
    help = (param.help or "") + (" Required." if param.required else "")
    return [".TP", rf"\fB{_escaped(', '.join(param.opts))}\fR{value}", _escaped(help)]


def _commands(name: str) -> list[str]:
    lines = [".SH COMMANDS"]
    for purpose, names in PURPOSES.items():
        lines.append(f".SS {purpose}")
        for each in names:
            lines += [".TP 16", f".B {each}", _escaped(command(each).get_short_help_str(200))]
    return lines


def _escaped(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-")
    return rf"\&{text}" if text.startswith((".", "'")) else text


if __name__ == "__main__":
    for path in sorted(Path(sys.argv[1]).glob("*.1")):
        path.write_text(refreshed(path), "utf-8")
