"""The two spellings, the streams and the exit statuses."""

import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import click
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ISOCLASS, SHORE, SHORE16, refusal, report, run, write
from systems import shown_on_a_terminal

import isoclass
from isoclass.cli.classic import translate
from isoclass.cli.main import COMMANDS, command
from isoclass.declarations import check_arguments
from isoclass.errors import FileError, UsageError
from isoclass.io.arguments import image_request
from isoclass.options import ImageOptions
from isoclass.runtime.parallel import available_cores


def parsed(name, *words):
    return command(name).make_context(name, list(words)).params


@pytest.mark.parametrize(
    ("classic", "modern"),
    [
        ("hindu IN=a OUT=b MINMAXCL=10,20 PRINT=r.txt", "hindu a b --minmaxcl 10,20 --print r.txt"),
        ("hindu out=b a1 a2 Minm=(10,20) nl=9,8,10 p=--", "hindu a1 a2 b --minmaxcl=10,20 --nlevbin 9,8,10 --print --"),
        ("hindu b IN=a1 IN=a2 OUTS=s OVERWRITE=yes json=no", "hindu a1 a2 b --save-signatures s --overwrite"),
        (
            "isodata a b NCL=9 MAXN=5 THR=1 MAXC=2 CL=3",
            "isodata a b --classes 9 --iterations 5 --change 1 --max-stdev 2 --merge-distance 3",
        ),
        ("isodata a b MINC=4 MAXP=1 INS=s max_stdev=--", "isodata a b --min-size 4 --max-pairs 1 --signatures s"),
        (
            "kmeans a b --co ZLEVEL=9 CO=TILED=NO -qj 2 NODATA=--",
            "kmeans a b --co ZLEVEL=9 --co TILED=NO -q --threads 2 --nodata none",
        ),
        ("kmeans a1 IN=a2 a3 OUT=b", "kmeans a1 a2 a3 b"),
        ("signatures IN=a.json OUT=b.json", "signatures a.json --output b.json"),
        ("mindist a b MAXD=2 FORMAT=cog", "mindist a b --max-distance 2 -f COG"),
    ],
)
def test_both_spellings_mean_the_same(classic, modern):
    assert parsed(*classic.split()) == parsed(*modern.split())


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_has_the_classic_spelling(name):
    params = command(name).params
    for option in (param for param in params if isinstance(param, click.Option)):
        long = max(option.opts, key=len)
        expected = [long, "--"] if option.is_flag else [long, "yes", "--"]
        assert translate(params, [f"{long[2:].upper()}=yes"])[0] == expected


def test_a_list_of_inputs():
    for name in ("a.tif", "b.tif", "c,d.tif"):
        Path(name).touch()
    assert parsed("kmeans", "IN=(a.tif(1,1,2,2:1,2),b.tif)", "IN=c,d.tif", "o")["image"] == (
        "a.tif(1,1,2,2:1,2)",
        "b.tif",
        "c,d.tif",
    )


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["MIN=3"], "MINMAXCL or MINCLUST"),
        (["STAND=yes"], "STANDARDIZE"),
        (["MINMAXCL=20,10"], "lower value first"),
        (["MINMAXCL=5,255"], "1 to 254"),
        (["--change", "nan"], "0 to 100"),
        (["--memory", "12"], "unit"),
        (["--bands", "1-99999"], "limit"),
        (["--mask-bits", "3"], "--mask"),
        (["--window", "0,0,5,5", "--bbox", "0,0,1,1"], "two ways"),
        (["--json", "--csv"], "not both"),
        (["--nonsense"], "--nonsense"),
        (["--print"], "needs a value"),
    ],
)
@pytest.mark.process
def test_faults_of_the_command_line(words, cause):
    assert cause in refusal("isodata", SHORE, "out.tif", *words, status=2)


FRAGMENTS = [
    *"()=,:-%.+ \n\0é",
    "--",
    "1",
    "0",
    "20",
    "1e999",
    "nan",
    "all",
    "a.tif",
    "G",
    "IN",
    "OUT",
    "min",
    "9" * 30,
]
TEXT = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=9).map("".join)


@cache
def command_and_its_lines(name):
    """Return a command and a strategy for parts of its line. Making them costs more than an example does."""
    subcommand = command(name)
    spellings = [max(param.opts, key=len) for param in subcommand.params if isinstance(param, click.Option)]
    named = st.tuples(st.sampled_from(spellings), TEXT).flatmap(
        lambda o: st.sampled_from([[*o], [f"{o[0][2:]}={o[1]}"]])
    )
    return subcommand, st.lists(named | TEXT.map(lambda text: [text]), max_size=4)


@settings(max_examples=1500)
@given(st.sampled_from(COMMANDS), st.data())
def test_any_command_line_parses_or_is_refused(name, data):
    subcommand, lines = command_and_its_lines(name)
    words = [word for part in data.draw(lines) for word in part]
    try:
        with subcommand.make_context(name, ["a.tif", *(word.replace("\0", "") for word in words), "b.tif"]) as context:
            given = subcommand.arguments(context)
            shared = {option: given[option] for option in ImageOptions.__annotations__ if option in given}
            given |= check_arguments(isoclass.open, shared)
            if given.get("image"):
                assert image_request(given["image"], given).inputs
    except (click.UsageError, UsageError, FileError) as error:  # the last is a table of priors
        assert str(error)


def test_help_loads_no_heavy_library():
    code = "import sys; from isoclass.cli.main import *; run_command_line(['--help']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    loaded = set(done.stdout.split())
    assert "isoclass.cli.tools" in loaded and not loaded & {"numpy", "numba", "rasterio", "rich"}
    assert re.findall(r"(?m)^  ([a-z]+)  ", done.stdout) == COMMANDS


@pytest.mark.process
def test_the_report_goes_where_print_says():
    shown = run("hindu", SHORE, "out.tif").stdout
    assert "population" in shown and "retrying at width 30" in shown and "\x1b" not in shown
    for destination in ("r.txt", "--", os.devnull):
        done = run("hindu", SHORE, "out.tif", "--overwrite", f"PRINT={destination}")
        assert (done.stdout, done.stderr) == ("", "")
    assert Path("r.txt").read_text() == shown


@pytest.mark.posix("/dev/stdout")
def test_the_report_goes_to_the_device_of_a_redirected_stream():
    shown = run("hindu", SHORE, "out.tif").stdout
    with open("log", "a") as log:
        subprocess.run(
            [ISOCLASS, "hindu", SHORE, "out.tif", "--overwrite", "PRINT=/dev/stdout"], stdout=log, check=True
        )
    assert Path("log").read_text() == shown


def test_json_has_the_promised_keys():
    result = report("kmeans", SHORE16, "out.tif")
    assert {"command", "parameters", "bands", "pixels", "classes", "messages"} <= set(result)
    assert set(result["classes"][0]) == {"id", "name", "population", "percent", "hectares", "significance", "centroid"}


def on_a_terminal(*words, **environment):
    return shown_on_a_terminal([ISOCLASS, *map(str, words)], os.environ | {"TERM": "xterm"} | environment)


def test_progress_and_notes_show_on_a_terminal():
    words = ["hindu", SHORE, "out.tif", "--overwrite", "PRINT=--"]
    shown = on_a_terminal(*words)
    assert "Labelling" in shown and "retrying" in shown
    assert on_a_terminal(*words, "--quiet") == ""


def test_only_the_first_run_says_that_it_compiles():
    words = ["area", write("map.tif", np.uint8([[1, 2]])), "PRINT=--"]
    first, second = (on_a_terminal(*words, NUMBA_CACHE_DIR=os.path.abspath("cache")) for _ in range(2))
    assert "compiling" in first and "compiling" not in second


def test_shell_completion():
    asked = {"_ISOCLASS_COMPLETE": "bash_complete", "COMP_WORDS": "isoclass hindu a.tif --nl", "COMP_CWORD": "3"}
    assert run(env=os.environ | asked).stdout.split() == ["plain,--nlevbin"]


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/jobs/one", {"jobs/cpu.max": "50000 100000", "jobs/one/cpu.max": "max 100000"}),
        ("3:cpu,cpuacct:/box", {"cpu,cpuacct/cpu.cfs_quota_us": "100000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}),
    ],
)
@pytest.mark.posix("control groups")
def test_a_cpu_quota_limits_the_threads(membership, files):
    for name, text in {"membership": membership, **files}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    assert available_cores(Path(), Path("membership")) == 1
    assert available_cores(Path("none"), Path("membership")) == len(os.sched_getaffinity(0))


@pytest.mark.posix("sched_setaffinity")
def test_an_affinity_mask_limits_the_threads():
    code = "from isoclass.runtime.parallel import available_cores; print(available_cores())"
    one = {min(os.sched_getaffinity(0))}
    assert (
        subprocess.check_output([sys.executable, "-c", code], preexec_fn=lambda: os.sched_setaffinity(0, one)) == b"1\n"
    )
