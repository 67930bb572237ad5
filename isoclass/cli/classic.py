"""The NAME=VALUE spelling of the Land Analysis System, translated to click's in one place."""

import difflib
import os
import re
from collections.abc import Iterator, Sequence

import click

from isoclass.io.request import SUFFIX_FORMATS

# Only these may be cut short, so that a new option never breaks a script.
CLASSIC_NAMES = {
    "IN": "IN",
    "OUT": "OUT",
    "PRINT": "--print",
    "MINMAXCL": "--minmaxcl",
    "NLEVBIN": "--nlevbin",
    "NCLUST": "--classes",
    "MAXNUMIT": "--iterations",
    "THRPERC": "--change",
    "MAXCLSTD": "--max-stdev",
    "CLUSDIST": "--merge-distance",
    "MINCLUST": "--min-size",
    "MAXPAIR": "--max-pairs",
    "INSTAT": "--signatures",
    "OUTSTAT": "--save-signatures",
    "MAXDIST": "--max-distance",
}
NONE = "--"
KEEPS_NONE = ("--print", "--nodata")  # for the rest, none means as if not given
YES, NO = ("yes", "y", "true", "on", "1"), ("no", "n", "false", "off", "0", NONE)
NAMED = "isoclass.named"  # in click's ctx.meta: the arguments given by name
ORDER = "isoclass.order"  # likewise: the options as they were given

_ASSIGNMENT = re.compile(r"([A-Za-z][\w-]*)=(.*)", re.DOTALL | re.ASCII)


class ClassicCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and not ctx.resilient_parsing:
            args, ctx.meta[NAMED] = translate(self.get_params(ctx), args)
            ctx.meta[ORDER] = [word.partition("=")[0] for word in args[: len(args) - args[::-1].index("--") - 1]]
            for param in self.params:
                is_one_file = (
                    isinstance(param, click.Option) and isinstance(param.type, click.Path) and not param.multiple
                )
                if is_one_file and sum(map(ctx.meta[ORDER].count, param.opts)) > 1:
                    raise click.UsageError(f"{param.opts[-1]} takes one file, and is given twice")
        return super().parse_args(ctx, args)


def argument_name(argument: click.Argument) -> str:
    return (argument.metavar or argument.name or "").strip("[].").upper()


def translate(params: Sequence[click.Parameter], words: Sequence[str]) -> tuple[list[str], set[str]]:
    """Click's arguments, and which positional ones were given by name."""
    options = {spelling: param for param in params if isinstance(param, click.Option) for spelling in param.opts}
    arguments = [param for param in params if isinstance(param, click.Argument)]
    exact = {argument_name(argument): argument_name(argument) for argument in arguments}
    exact |= {spelling[2:].upper(): spelling for spelling in options if spelling.startswith("--")}
    exact.setdefault("IN", argument_name(arguments[0]))
    targets = {**CLASSIC_NAMES, "IN": exact["IN"], "OUT": exact.get("OUT", "--output")}
    classic = {name: target for name, target in targets.items() if target in exact.values()}

    result: list[str] = []
    files: list[tuple[str | None, str]] = []  # each with its argument's name, if it was given by name
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            files += [(None, each) for each in remaining]
        elif word.startswith("-") and word != "-" and (word in options or not os.path.exists(word)):
            value = next(remaining, None) if _awaits_value(word, options) else None
            if value != NONE or word in KEEPS_NONE:
                result += [word] if value is None else [word, value]
            if value is None and _awaits_value(word, options):
                raise click.UsageError(f"{word} needs a value")
        elif (match := _ASSIGNMENT.fullmatch(word)) and (target := _target(match, exact, classic)):
            if target in options:
                result += _as_option(options[target], target, match)
            elif match[2] != NONE:
                files += [(target, each) for each in _file_list(match[2])]
        else:
            files.append((None, word))
    return [*result, "--", *_in_place(arguments, files)], {name for name, _ in files if name}


def _awaits_value(word: str, options: dict[str, click.Option]) -> bool:
    if word.startswith("--"):
        return word in options and not options[word].is_flag
    for place, letter in enumerate(word[1:], 2):  # as in -qj 2
        if (option := options.get(f"-{letter}")) is None or not option.is_flag:
            return option is not None and place == len(word)
    return False


def _target(match: re.Match[str], exact: dict[str, str], classic: dict[str, str]) -> str | None:
    """The option or argument that NAME=VALUE means; None if the word is a path."""
    word, name, value = match[0], match[1].upper().replace("_", "-"), match[2]
    if os.path.exists(word) or os.path.exists(word.rpartition("(")[0]):
        return None
    if "/" in value and os.path.isdir(os.path.dirname(word)):  # a new file in a folder such as year=2020
        return None
    if found := exact.get(name) or classic.get(name):
        return found
    starts = [full for full in classic if full.startswith(name)]
    if len(starts) > 1:
        raise click.UsageError(f"{match[1]}= could be {' or '.join(starts)}; write more of the name")
    if starts:
        return classic[starts[0]]
    similar = difflib.get_close_matches(name, [*classic, *exact], 1, cutoff=0.7)
    similar = similar or [full for full in exact if len(name) > 3 and full.startswith(name)]
    is_new_file = os.path.splitext(value)[1].lower() in (*SUFFIX_FORMATS, ".json") and not os.path.exists(value)
    if is_new_file and not similar:
        return None
    advice = f"did you mean {similar[0]}=?" if similar else f"for a file of that name, write ./{word}"
    raise click.UsageError(f"there is no parameter {match[1]}; {advice}")


def _as_option(option: click.Option, spelling: str, match: re.Match[str]) -> list[str]:
    value = match[2]
    if option.multiple and isinstance(option.type, click.Path) and value != NONE:
        return [word for path in _file_list(value) for word in (spelling, path)]
    if not option.is_flag:
        return [] if value == NONE and spelling not in KEEPS_NONE else [spelling, value]
    if value.lower() not in YES + NO:
        raise click.UsageError(f"{match[1]}= takes yes or no, not {value!r}")
    return [spelling] if value.lower() in YES else []


def _file_list(value: str) -> list[str]:
    """'a.tif,b.tif' or '(a.tif,b.tif)' is a list if it begins with a file that exists."""
    if os.path.exists(value) or os.path.exists(value.rpartition("(")[0]):
        return [value]
    inner = value[1:-1] if value.startswith("(") and value.endswith(")") else value
    parts = [part.strip() for part in _outside_brackets(inner)]
    return parts if os.path.isfile(parts[0]) or os.path.isfile(parts[0].rpartition("(")[0]) else [value]


def _outside_brackets(text: str) -> Iterator[str]:
    depth = start = 0
    for place, char in enumerate(text):
        depth += (char == "(") - (char == ")")
        if char == "," and depth == 0:
            yield text[start:place]
            start = place + 1
    yield text[start:]


def _in_place(arguments: Sequence[click.Argument], files: list[tuple[str | None, str]]) -> list[str]:
    """Slot the named arguments in among those given by position, keeping the order of a stack."""
    named = {name for name, _ in files if name}
    if not named:
        return [path for _, path in files]
    ordered: list[str] = []
    unnamed = [place for place, (name, _) in enumerate(files) if name is None]
    for index, argument in enumerate(arguments):
        name = argument_name(argument)
        places = [place for place, (own, _) in enumerate(files) if own == name]
        if argument.nargs == -1:
            later = sum(argument_name(each) not in named for each in arguments[index + 1 :])
            taken = max(len(unnamed) - later, 0)
        else:
            taken = 0 if places else 1
            if len(places or unnamed[:1]) != 1:
                raise click.UsageError(f"give {name} exactly once")
        ordered += [files[place][1] for place in sorted(places + unnamed[:taken])]
        unnamed = unnamed[taken:]
    return ordered + [files[place][1] for place in unnamed]
