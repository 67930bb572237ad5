"""Inputs that are not whole or do not stay the same, and servers that fail."""

import os
import shutil
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from scipy.io import netcdf_file
from server import serving
from shore import PIXELS, on_shore
from signature_support import random_classes, save
from support import (
    SHORE,
    SHORE16,
    classify,
    contents,
    file_size_limit,
    peak_mib,
    read,
    refusal,
    run,
    start,
    started_writing,
    write,
)
from systems import let_go


def rewrite(path):
    """As rsync --inplace --times does: the size and the date stay."""
    status = os.stat(path)
    with open(path, "r+b") as file:
        file.seek(status.st_size // 2)
        file.write(b"\1\2\3")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


CHANGES = {
    "cut short": lambda: os.truncate("in.tif", 20_000_000),
    "rewritten": lambda: rewrite("in.tif"),
    "replaced": lambda: os.replace(shutil.copy("in.tif", "other"), "in.tif"),
    "its mask": lambda: rewrite("mask.tif"),
}


NEEDS_POSIX = {"replaced": pytest.mark.posix("replacing a file that is open")}


@pytest.mark.parametrize("change", [pytest.param(name, marks=NEEDS_POSIX.get(name, ())) for name in CHANGES])
def test_an_input_that_changes_during_the_run(change):
    pixels = np.tile(PIXELS, (1, 8, 8))
    process = started_writing(
        "kmeans", write("in.tif", pixels), "out.tif", "--mask", write("mask.tif", pixels[0]), "NCLUST=40"
    )
    CHANGES[change]()
    let_go(process)
    assert b"changed while it was being read" in process.communicate()[1] and process.returncode == 1
    assert sorted(os.listdir()) == ["in.tif", "mask.tif"]


def test_truncated_raw_files_behind_a_vrt():
    rasterio.shutil.copy(write("in.bsq", PIXELS, driver="ENVI"), "envi.vrt", driver="VRT")
    PIXELS[0].tofile("bare.raw")
    Path("raw.vrt").write_text(
        '<VRTDataset rasterXSize="512" rasterYSize="512"><VRTRasterBand dataType="Byte" subClass="VRTRawRasterBand">'
        '<SourceFilename relativeToVRT="1">bare.raw</SourceFilename></VRTRasterBand></VRTDataset>'
    )
    for vrt, source in (("envi.vrt", "in.bsq"), ("raw.vrt", "bare.raw")):
        classify("kmeans", vrt)
        os.truncate(source, os.path.getsize(source) - 1)
        assert f"{source} is truncated" in refusal("kmeans", vrt, "new.tif")


@pytest.mark.parametrize(("version", "times"), [(1, 2), (2, None)])
def test_a_classic_netcdf_file_cut_short(version, times):
    with netcdf_file("in.nc", "w", version=version) as file:
        file.title = "odd length"
        for name, size in (("time", times), ("y", 51), ("x", 33)):
            file.createDimension(name, size)
        for name in ("red", "nir"):
            file.createVariable(name, "i2", ("time", "y", "x"))[:] = PIXELS[:2, :51, :33]
    classify("kmeans", 'NETCDF:"in.nc":nir')
    os.truncate("in.nc", os.path.getsize("in.nc") - 8)
    assert "truncated" in refusal("kmeans", 'NETCDF:"in.nc":nir', "new.tif")


@pytest.mark.parametrize(
    "words", [["pca", SHORE16, "out.img"], ["fuzzy", SHORE16, "out.tif", "--membership", "side.img"]]
)
@pytest.mark.posix("a limit on the size of files")
def test_a_disk_that_fills_in_the_last_bytes(words):
    run(*words, "--overwrite")
    before, size = contents(), os.path.getsize(words[-1])
    for limit in (size - 1, size - 200, size - 550):
        with file_size_limit(limit):
            error = refusal(*words, "--overwrite", as_process=limit == size - 1)
        assert "could not be written" in error and contents() == before


def with_mask(path, internal):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=internal), rasterio.open(on_shore(path, PIXELS), "r+") as image:
        image.write_mask(np.tri(512, dtype=bool))
    return path


HASTY = os.environ | {"GDAL_HTTP_RETRY_DELAY": "0.01", "GDAL_HTTP_LOW_SPEED_TIME": "1"}


@pytest.mark.parametrize("internal", [True, False])
@pytest.mark.parametrize("fault", [503, 429, "drop"])
def test_a_server_that_fails_at_first(fault, internal):
    tries = Counter()
    with serving(fault=lambda *request: tries.update([request]) or (tries[request] == 1 and fault)) as server:
        run("kmeans", f"{server.url}/{with_mask('in.tif', internal)}", "out.tif", env=HASTY)
    assert np.array_equal(read("out.tif")[0] != 255, np.tri(512))


@pytest.mark.parametrize(
    ("internal", "fault", "cause"),
    [
        (False, lambda name, start: 503, "503"),
        (False, lambda name, start: name.endswith(".msk") and 502, "502"),
        (False, lambda name, start: start > 0 and 500, "500"),
        (True, lambda name, start: start > 1_500_000 and 503, "503"),
        (False, lambda name, start: "drop", "Empty reply"),
        (False, lambda name, start: time.sleep(4), "too slow"),
    ],
)
def test_a_server_that_goes_on_failing(internal, fault, cause):
    with serving(fault=fault) as server:
        words = ["kmeans", f"{server.url}/{with_mask('in.tif', internal)}", "out.tif"]
        error = refusal(*words, env=HASTY | {"GDAL_HTTP_MAX_RETRY": "1"})
    assert "could not be fetched" in error and cause in error


@pytest.mark.parametrize("out", [["out.tif", "-f", "COG"], ["out.dat"]])
def test_a_setting_for_servers_hides_no_local_sidecar(out):
    run("kmeans", with_mask("in.tif", False), *out, env=os.environ | {"GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR"})
    assert np.array_equal(read(out[0])[0] != 255, np.tri(512))


def test_overlapping_runs_pass_over_what_the_other_finished():
    Path("scenes").mkdir()
    scenes = [write("scenes/out.tif", np.tile(PIXELS, (1, 8, 8))), shutil.copy(SHORE, "scenes/next.tif")]
    words = ["kmeans", *scenes, "./", "--each", "--skip-existing", "PRINT=./", "NCLUST=40"]
    first = started_writing(*words)
    run(*words)
    before = contents()
    let_go(first)
    assert first.communicate() == (b"", b"") and first.returncode == 0
    assert contents() == {name: content for name, content in before.items() if not name.startswith(".")}
    for process in [start(*words, "--overwrite") for _ in range(2)]:
        assert process.communicate() == (b"", b"") and process.returncode == 0


def test_many_classes_of_many_bands_stay_within_the_memory():
    means, _ = random_classes(0, 100, 200, spread=9)
    truth = np.arange(150 * 200).reshape(150, 200) % 100
    image = write(
        "in.tif", (means[truth] + np.random.default_rng(0).normal(size=(150, 200, 200))).astype("f4").transpose(2, 0, 1)
    )
    saved = save("s.json", means)
    for words in (["--training", write("sites.tif", (truth + 1).astype("u1"))], ["--signatures", saved]):
        advice = (
            refusal("maxlik", image, "new.tif", *words, "--memory", "64M", status=3).partition("give ")[2].split()[:2]
        )
        memory = advice[1].rstrip("M,")
        assert peak_mib("maxlik", image, "out.tif", *words, "--memory", f"{memory}M", "--overwrite") < int(memory) + 300
        assert np.array_equal(read("out.tif")[0], truth + 1)
