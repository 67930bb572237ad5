"""Run commands, and make small inputs for it."""

import io
import json
import os
import re
import subprocess
import sysconfig
import time
import warnings
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import rasterio
from rasterio.transform import from_origin
from systems import OWN_CONSOLE, hold_still, peak_bytes

from isoclass.cli.main import COMMANDS, command, run_command_line
from isoclass.runtime import journal

ROOT = Path(__file__).resolve().parents[2]
ISOCLASS = str(Path(sysconfig.get_path("scripts"), "isoclass"))
SHORE, SHORE16 = ROOT / "testdata/shore.tif", ROOT / "testdata/shore16.tif"
TRAINING, CHECK = ROOT / "testdata/training.geojson", ROOT / "testdata/check.geojson"
WEST, NORTH = 500_000, 4_000_000
GRID = {"crs": "EPSG:32618", "transform": from_origin(WEST, NORTH, 30, 30)}


in_process = True  # tests marked `process` run the installed command instead


def _call(words):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), warnings.catch_warnings():
        status = run_command_line(words)
    journal.listen(journal.Listener())  # The command line took over the messages, which are warnings in Python.
    return subprocess.CompletedProcess(words, status, out.getvalue(), err.getvalue())


def run(*words, status=0, as_process=False, **options):
    """`options` are those of subprocess.run, and so need a real process."""
    words = list(map(str, words))
    if in_process and not as_process and not options:
        done = _call(words)
    else:
        done = subprocess.run([ISOCLASS, *words], capture_output=True, encoding="utf-8", timeout=300, **options)
    assert status is None or done.returncode == status, f"status {done.returncode}: {done.stderr}"
    assert "Traceback" not in done.stderr and "unexpected " not in done.stderr, done.stderr
    assert_advice_fits(words, done.stderr)
    return done


def assert_advice_fits(words, messages):
    """Every option that a message advises exists on that command, or on another that the message names."""
    if not words or words[0] not in COMMANDS:
        return
    for line in messages.splitlines():
        names = {words[0], *re.findall(r"isoclass (\w+)", line)} & set(COMMANDS)
        known = {option for name in names for param in command(name).params for option in param.opts}
        advised = {option for option in re.findall(r"(?<![\w-])--[a-z][a-z-]+", line) if option not in " ".join(words)}
        assert advised <= known | {"--help"}, f"{words[0]} advises an option that it lacks: {line}"


def report(*words, **options):
    return json.loads(run(*words, "--json", **options).stdout)


def classify(name, inputs, *words):
    """The class image and the JSON report of a run that writes out.tif."""
    inputs = inputs if isinstance(inputs, list) else [inputs]
    result = report(name, *inputs, "out.tif", "--overwrite", *words)
    return read("out.tif")[0], result


def refusal(*words, status=1, **options):
    """The one line of an error, having checked that the run left the folder as it was."""
    before = sorted(os.listdir())
    done = run(*words, status=status, **options)
    errors = [line for line in done.stderr.splitlines() if ": warning: " not in line]
    assert len(errors) == 1 and errors[0].startswith(f"isoclass {words[0]}: error: "), done.stderr
    assert sorted(os.listdir()) == before
    return errors[0]


@contextmanager
def file_size_limit(size):
    """Let no file grow beyond this size, in this process and in those that it starts."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Python would leave bytecode that is cut short, and fail on it in every later run.
    with mock.patch("sys.dont_write_bytecode", True), mock.patch.dict(os.environ, PYTHONDONTWRITEBYTECODE="1"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents():
    return {path.name: _content_of(path) for path in Path().iterdir()}


def _content_of(path):
    if path.suffix == ".lock":  # On Windows, nobody can open that of a live run.
        return "lock"
    return path.read_bytes() if path.is_file() else "folder"


def start(*words, **options):
    command = [ISOCLASS, *map(str, words)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **OWN_CONSOLE, **options)


def started_writing(*words):
    """A run that is held still in the middle of writing."""
    process = start(*words, "--threads", 1)
    while not any(path.stat().st_size > 20_000 for path in Path().glob(".isoclass-*/out.tif")):
        assert process.poll() is None
        time.sleep(0.001)
    hold_still(process)
    return process


def peak_mib(*words):
    return peak_bytes([ISOCLASS, *map(str, words), "PRINT=--"]) / 2**20


def write(path, pixels, names=None, driver="GTiff", **profile):
    """`pixels` is (bands, rows, columns) or (rows, columns). The grid is 30 m UTM unless `profile` says otherwise."""
    pixels = np.asarray(pixels)
    pixels = pixels[None] if pixels.ndim == 2 else pixels
    count, height, width = pixels.shape
    profile = GRID | ({"photometric": "minisblack"} if driver == "GTiff" else {}) | profile
    with rasterio.open(path, "w", driver, width, height, count, dtype=pixels.dtype, **profile) as image:
        image.write(pixels)
        if names:
            image.descriptions = names
    return str(path)


def read(path):
    with rasterio.open(path) as image:
        return image.read()


def rows_of(*paths):
    """The stacked pixels of images, as float64 (pixels, bands)."""
    stack = np.concatenate([read(path) for path in paths])
    return stack.reshape(len(stack), -1).T.astype(np.float64)


def centroids(result):
    return np.array([each["centroid"] for each in result["classes"]])


def populations(result):
    return [each["population"] for each in result["classes"]]


def square(column, row, width, height=None):
    """A GeoJSON polygon around pixels of GRID."""
    west, north = WEST + 30 * column, NORTH - 30 * row
    east, south = west + 30 * width, north - 30 * (height or width)
    return {
        "type": "Polygon",
        "coordinates": [[[west, south], [east, south], [east, north], [west, north], [west, south]]],
    }


def write_sites(path, features, crs="EPSG:32618"):
    """`features` pairs a GeoJSON geometry with its attributes."""
    document = {
        "type": "FeatureCollection",
        "features": [{"type": "Feature", "geometry": shape, "properties": fields} for shape, fields in features],
    }
    if crs:
        document["crs"] = {"type": "name", "properties": {"name": crs}}
    Path(path).write_text(json.dumps(document), "utf-8")
    return str(path)


def blobs(count, seed, unequal=False):
    """A 4-band BYTE image of separated Gaussian blobs, 100 pixels wide, and each pixel's blob."""
    random = np.random.default_rng(seed)
    means = []
    while len(means) < count:
        mean = random.uniform(30, 225, 4)
        if all(np.linalg.norm(mean - other) >= 50 for other in means):
            means.append(mean)
    truth = np.repeat(np.arange(count), 100 * random.integers(5, 31, count) if unequal else 1500)
    pixels = np.rint(np.array(means)[truth] + random.normal(0, 3, (len(truth), 4))).astype(np.uint8)
    return pixels.T.reshape(4, -1, 100), truth.reshape(-1, 100)


def real(pattern):
    """Files of the real data sets, which are not part of the project; the test is skipped without them."""
    folder = os.environ.get("ISOCLASS_TEST_DATA")
    if not folder:
        pytest.skip("ISOCLASS_TEST_DATA is not set")
    found = sorted(Path(folder).glob(pattern))
    assert found, pattern
    return found
