"""The NAME=VALUE spelling of the Land Analysis System, translated to click's in one place."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import click

from isoclass.io.paths import with_slashes
from isoclass.io.request import SUFFIX_FORMATS
from isoclass.records import record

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
NONE = "--"  # the value that means none, as in PRINT=--
KEEPS_NONE = ("--print", "--nodata", "--background")  # For the rest, none means as if not given.
YES = ("yes", "y", "true", "on", "1")
NO = ("no", "n", "false", "off", "0", NONE)
SIMILARITY = 0.7  # by difflib's ratio, from which a correction is suggested
SHORTEST_PREFIX = 4  # of a long name, from which a correction is suggested
_ASSIGNMENT = re.compile(r"[A-Za-z][\w-]*=.*", re.DOTALL | re.ASCII)


@record
class Spelling:
    """How a command line was written: the order of its options, and which arguments were given by name."""

    options: list[str]  # in the order in which they were given
    named_arguments: set[str]  # those given as IN= or OUT=, and not by position


class _File(NamedTuple):
    """The value of a positional argument."""

    path: str
    argument: str | None = None  # its name, if it was given by name


class ClassicCommand(click.Command):
    """A command that takes both spellings."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Translate the words, and leave the rest to click."""
        spelling = Spelling([], set())
        if args and not ctx.resilient_parsing:
            args, spelling = translate(self.get_params(ctx), args)
            self._refuse_repeated_files(spelling.options)
        ctx.obj = spelling
        return super().parse_args(ctx, args)

    @staticmethod
    def spelling_in(ctx: click.Context) -> Spelling:
        """Return how the command line that was parsed into this context was spelled."""
        return ctx.obj

    def _refuse_repeated_files(self, options: list[str]) -> None:
        """Refuse a second use of an option that takes one file, since click would silently keep only the last."""
        for param in self.params:
            takes_files = isinstance(param, click.Option) and isinstance(param.type, click.Path)
            times_given = sum(options.count(flag) for flag in param.opts)
            if takes_files and not param.multiple and times_given > 1:
                raise click.UsageError(f"{param.opts[-1]} takes one file, and is given twice")


def translate(params: Sequence[click.Parameter], words: Sequence[str]) -> tuple[list[str], Spelling]:
    """Return the words as click takes them: the options, then --, then the files in the order of the arguments."""
    vocabulary = _Vocabulary(params)
    option_words: list[str] = []
    files: list[_File] = []
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            files += map(_File, remaining)
        elif vocabulary.is_option(word):
            if vocabulary.awaits_value(word):
                option_words += _with_value(word, remaining)
            else:
                option_words.append(word)
        elif _ASSIGNMENT.fullmatch(word):
            typed_name, _, value = word.partition("=")
            target = vocabulary.target_of(typed_name, value)
            if not target:
                files.append(_File(word))
            elif target in vocabulary.options:
                option_words += _as_option(vocabulary.options[target], target, typed_name, value)
            elif value != NONE:
                files += [_File(path, target) for path in _file_list(value)]
        else:
            files.append(_File(word))

    options = [word.partition("=")[0] for word in option_words]
    spelling = Spelling(options, {file.argument for file in files if file.argument})
    return [*option_words, "--", *_in_order(vocabulary.arguments, files)], spelling


def _argument_name(argument: click.Argument) -> str:
    """Return an argument's name as the usage line shows it, without brackets or dots: IN for [IN]..."""
    return (argument.metavar or argument.name or "").strip("[].").upper()


class _Vocabulary:
    """The names that one command knows. Each leads to a target: an option such as --classes, or an argument's name."""

    def __init__(self, params: Sequence[click.Parameter]) -> None:
        self.arguments = [param for param in params if isinstance(param, click.Argument)]
        self.options: dict[str, click.Option] = {}  # by each of their flags
        for param in params:
            if isinstance(param, click.Option):
                self.options |= dict.fromkeys(param.opts, param)

        # Every argument and long option goes by its own name in capitals, and the first argument by IN too.
        self._full_names = {name: name for name in map(_argument_name, self.arguments)}
        for flag in self.options:
            if flag.startswith("--"):
                self._full_names[flag.removeprefix("--").upper()] = flag
        self._full_names.setdefault("IN", _argument_name(self.arguments[0]))

        # Of the classic names, the command knows those whose targets it has.
        targets = dict(CLASSIC_NAMES)
        targets["IN"] = self._full_names["IN"]
        targets["OUT"] = self._full_names.get("OUT", "--output")
        self._classic_names = {name: target for name, target in targets.items() if target in self._full_names.values()}

    def is_option(self, word: str) -> bool:
        """Return whether a word is meant as an option. A file's name may begin with a dash too."""
        return word.startswith("-") and word != "-" and (word in self.options or not os.path.exists(word))

    def awaits_value(self, word: str) -> bool:
        """Return whether the next word is this option's value."""
        if word.startswith("--"):
            return word in self.options and not self.options[word].is_flag
        letters = word[1:]  # Short options may be joined, as in -qj 2.
        for place, letter in enumerate(letters, 1):
            option = self.options.get(f"-{letter}")
            if option is None:
                return False
            if not option.is_flag:
                return place == len(letters)
        return False

    def target_of(self, typed_name: str, value: str) -> str | None:
        """Return the option or argument that NAME=VALUE sets, or None if the word is a path that happens to hold =.

        A classic name may be cut short. An unknown name is refused, unless the word looks like the name of an output.
        """
        word = f"{typed_name}={value}"
        if _is_path(word):
            return None
        name = typed_name.upper().replace("_", "-")
        target = self._full_names.get(name) or self._classic_names.get(name)
        if target:
            return target
        completions = [classic for classic in self._classic_names if classic.startswith(name)]
        if len(completions) > 1:
            raise click.UsageError(f"{typed_name}= could be {' or '.join(completions)}; write more of the name")
        if completions:
            return self._classic_names[completions[0]]

        similar = self._similar_to(name)
        if similar:
            raise click.UsageError(f"there is no parameter {typed_name}; did you mean {similar}=?")
        has_output_ending = os.path.splitext(value)[1].lower() in (*SUFFIX_FORMATS, ".json")
        if has_output_ending and not os.path.exists(value):
            return None
        raise click.UsageError(f"there is no parameter {typed_name}; for a file of that name, write ./{word}")

    def _similar_to(self, name: str) -> str | None:
        """Return the known name that was most likely meant, or None."""
        import difflib

        similar = difflib.get_close_matches(name, [*self._classic_names, *self._full_names], n=1, cutoff=SIMILARITY)
        if len(name) >= SHORTEST_PREFIX:
            similar += [full_name for full_name in self._full_names if full_name.startswith(name)]
        if not similar:
            return None
        return similar[0]


def _with_value(flag: str, remaining: Iterator[str]) -> list[str]:
    """Take an option's value from the remaining words, and return the two as click takes them."""
    value = next(remaining, None)
    if value is None:
        raise click.UsageError(f"{flag} needs a value")
    return _unless_none(flag, value)


def _unless_none(flag: str, value: str) -> list[str]:
    """Return the option and its value, or no words if the value means that the option is not given."""
    if value == NONE and flag not in KEEPS_NONE:
        return []
    return [flag, value]


def _as_option(option: click.Option, flag: str, typed_name: str, value: str) -> list[str]:
    """Spell NAME=VALUE as an option."""
    if option.is_flag:
        if value.lower() not in YES + NO:
            raise click.UsageError(f"{typed_name}= takes yes or no, not {value!r}")
        if value.lower() in YES:
            return [flag]
        return []
    if option.multiple and isinstance(option.type, click.Path) and value != NONE:
        words = []
        for path in _file_list(value):
            words += [flag, path]
        return words
    return _unless_none(flag, value)


def _is_path(word: str) -> bool:
    """Return whether a word that holds = is a file, or lies in a folder that exists, as year=2020/map.tif may."""
    first_name, slash, _ = with_slashes(word).partition("/")
    if not slash:
        return _names_a_file(word)
    # Windows takes IN=../.. for the current folder, without asking whether there is a folder IN=.. to go up from.
    return os.path.isdir(first_name) and os.path.isdir(os.path.dirname(word))


def _names_a_file(word: str) -> bool:
    """Return whether a word is a path that exists, with or without a window in brackets."""
    return os.path.exists(word) or os.path.exists(word.rpartition("(")[0])


def _file_list(value: str) -> list[str]:
    """Split 'a.tif,b.tif' or '(a.tif,b.tif)', if it begins with a file that exists."""
    if _names_a_file(value):
        return [value]
    inner = value
    if value.startswith("(") and value.endswith(")"):
        inner = value[1:-1]
    parts = [part.strip() for part in _split_outside_brackets(inner)]
    if os.path.isfile(parts[0]) or os.path.isfile(parts[0].rpartition("(")[0]):
        return parts
    return [value]


def _split_outside_brackets(text: str) -> Iterator[str]:
    """Split the text at its commas, except those of a window such as (1,1,100,100)."""
    depth = 0
    start = 0
    for place, character in enumerate(text):
        if character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
        elif character == "," and depth == 0:
            yield text[start:place]
            start = place + 1
    yield text[start:]


def _in_order(arguments: Sequence[click.Argument], files: list[_File]) -> list[str]:
    """Return the paths in the order of the arguments.

    Each argument takes the files that were given by its name, and as many of the unnamed ones as it has room for.
    The files of one argument stay in the order in which they were typed, since that is the order of a stack's bands.
    """
    named = {file.argument for file in files if file.argument}
    if not named:
        return [file.path for file in files]
    order: list[int] = []
    unnamed = [place for place, file in enumerate(files) if file.argument is None]
    for index, argument in enumerate(arguments):
        name = _argument_name(argument)
        own = [place for place, file in enumerate(files) if file.argument == name]
        takes_any_number = argument.nargs == -1
        if takes_any_number:
            needed_later = sum(_argument_name(later) not in named for later in arguments[index + 1 :])
            wanted = max(len(unnamed) - needed_later, 0)
        elif own:
            wanted = 0
        else:
            wanted = 1
        own += unnamed[:wanted]
        unnamed = unnamed[wanted:]
        if argument.nargs == 1 and len(own) != 1:
            raise click.UsageError(f"give {name} exactly once")
        order += sorted(own)
    return [files[place].path for place in order + unnamed]
