"""The manual is complete and current, and its examples run."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ISOCLASS, ROOT, refusal, run
from systems import link_folder

from isoclass.cli.main import COMMANDS
from isoclass.cli.manual import refreshed
from isoclass.cli.troff import plain_text

PAGES = sorted((ROOT / "man").glob("*.1"))
NEEDS_NO_SHELL = re.compile(r"""(isoclass|python) ([\w ./,=:%*-]|'[^']*'|"[\w ]*")+""")


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_a_page(name):
    text = (ROOT / f"man/isoclass-{name}.1").read_text("utf-8")
    assert {"NAME", "SYNOPSIS", "DESCRIPTION", "OPTIONS", "EXAMPLES", "SEE ALSO"} <= set(
        re.findall(r"(?m)^\.SH (.*)", text)
    )
    assert re.search(rf"(?m)^\$ .*isoclass {name} ", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_generated_parts_are_current(page):
    assert page.read_text("utf-8") == refreshed(page), "run: python -m isoclass.cli.manual man"


def test_cross_references_lead_somewhere():
    named = {name for page in PAGES for name in re.findall(r"\.BR (isoclass\S*) \(1\)", page.read_text("utf-8"))}
    pages = {page.stem for page in PAGES}
    assert named <= pages
    assert pages - {f"isoclass-{name}" for name in COMMANDS} <= named, "nothing leads to a topic page"


def examples(page):
    """Lines that begin with '$ ', with the lines that a backslash joins to them."""
    text = page.read_text("utf-8").replace("\\e\n", " ")
    return [line.replace("\\e", "\\") for line in re.findall(r"(?m)^\$ (.*)", text)]


def case(page):
    marks = []
    if not all(NEEDS_NO_SHELL.fullmatch(line) for line in examples(page)):
        marks.append(pytest.mark.posix("examples that use the tools of a POSIX shell"))
    return pytest.param(page, id=page.stem, marks=marks)


@pytest.mark.parametrize("page", [case(page) for page in [*PAGES, ROOT / "README.md"] if examples(page)])
def test_examples_run(page):
    if page.stem == "isoclass-gdal" and not shutil.which("gdal_sieve.py"):
        pytest.skip("GDAL's tools are not installed")
    link_folder(ROOT / "testdata", "testdata")
    environment = os.environ | {"PATH": f"{Path(ISOCLASS).parent}{os.pathsep}{os.environ['PATH']}"}
    for line in examples(page):
        if not NEEDS_NO_SHELL.fullmatch(line):
            done = subprocess.run(
                ["bash", "-exo", "pipefail", "-c", line], capture_output=True, text=True, env=environment
            )
            assert done.returncode == 0, done.stderr
            continue
        program, *words = shlex.split(line)
        if program == "python":
            subprocess.run([sys.executable, *words], check=True)
        else:
            run(*words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_help_shows_every_page_as_plain_text(page):
    shown = run("help", page.stem).stdout
    assert shown.startswith(f"NAME\n    {page.stem} - ") and shown.isascii()
    for line in examples(page):
        assert " ".join(line.split()) in " ".join(shown.replace("\\\n", " ").split())


@pytest.mark.skipif(not shutil.which("groff") or not shutil.which("tbl"), reason="groff is not installed")
def test_help_has_the_words_that_groff_sets():
    for page in PAGES:
        command = ["groff", "-t", "-man", "-Tutf8", "-P-cbou", "-rLL=2000n", page]
        by_groff = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
        _header, *body, _footer = by_groff.replace("²", "^2").strip().splitlines()
        ours = plain_text(page.read_text("utf-8"), 80)
        assert re.findall(r"[\w\\]+", ours) == re.findall(r"[\w\\]+", "\n".join(body)), page.stem


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_pages_fit_80_columns(page):
    lines = plain_text(page.read_text("utf-8"), 80).splitlines()
    if shutil.which("groff") and shutil.which("tbl"):
        command = ["groff", "-t", "-man", "-Tutf8", "-P-cbou", "-rLL=78n", page]  # as man sets it for 80 columns
        lines += subprocess.check_output(command, encoding="utf-8").splitlines()
    too_long = [line for line in lines if len(line) > 80]
    assert too_long == []


def test_help_finds_a_page_by_any_of_its_names():
    assert len({run("help", name).stdout for name in ("kmeans", "KMeans", "isoclass-kmeans(1)")}) == 1
    assert run("help").stdout == run("help", "isoclass").stdout
    assert "tutorial" in refusal("help", "../README", status=2)


def test_paragraphs_tags_and_tables_are_laid_out():
    source = [".SH A", "one two", ".B three", "four five"]
    source += [".TP 5", ".B tag", "six seven eight", ".TP", "longer", "nine"]
    source += [".PP", ".TS", "l r.", "x\ty", "_", "left\t100", ".TE"]
    assert plain_text("\n".join(source), 20).splitlines() == [
        "A",
        "    one two three",
        "    four five",
        "",
        "    tag  six seven",
        "         eight",
        "",
        "    longer",
        "         nine",
        "",
        "    x        y",
        "    ----   ---",
        "    left   100",
    ]
