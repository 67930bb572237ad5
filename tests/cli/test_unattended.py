"""Status 0 means a whole, correct map, and no failure costs a file."""

import os
import shutil
import subprocess
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from support import (
    ISOCLASS,
    ROOT,
    SHORE,
    SHORE16,
    TRAINING,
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
from systems import INTERRUPTS, interrupt, kill, let_go, wait_for_sweeper

from isoclass.kernels.jit import cache


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return write(tmp_path_factory.mktemp("large") / "large.tif", np.tile(read(SHORE), (1, 12, 12)), nodata=0)


@pytest.mark.parametrize("name", ["out.tif", "report.txt", "s.json"])
def test_nothing_is_replaced_unasked(name):
    Path(name).write_text("precious")
    words = ["kmeans", SHORE16, "out.tif", "PRINT=report.txt", "OUTSTAT=s.json"]
    assert f"{name} exists" in refusal(*words) and Path(name).read_text() == "precious"
    Path(name).chmod(0o600)
    mode = Path(name).stat().st_mode
    run(*words, "--overwrite")
    assert Path(name).read_bytes() != b"precious" and Path(name).stat().st_mode == mode


def test_an_input_is_never_an_output():
    shutil.copy(SHORE16, "in.tif")
    shutil.copy(TRAINING, "sites.geojson")
    os.link("in.tif", "hard.tif")
    rasterio.shutil.copy("in.tif", "inner.vrt", driver="VRT")
    Path("outer.vrt").write_text(Path("inner.vrt").read_text().replace("in.tif", "inner.vrt"))
    rasterio.shutil.copy("in.tif", "scene.bsq", driver="ENVI")
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.write("in.tif")
    before = contents()
    for words in [
        *(["kmeans", "in.tif", out] for out in ("in.tif", "./in.tif", "hard.tif")),
        ["kmeans", "outer.vrt", "in.tif"],
        ["kmeans", "scene.bsq", "scene.dat"],
        ["kmeans", "/vsizip/in.zip/in.tif", "out.tif", "PRINT=in.zip"],
        ["kmeans", "in.tif", "out.tif", "OUTSTAT=hard.tif"],
        ["maxlik", SHORE, "out.tif", "--training", "sites.geojson", "PRINT=sites.geojson"],
        ["scale", "in.tif", "hard.tif"],
    ]:
        assert "is an input" in refusal(*words, "--overwrite")
    assert "two outputs" in refusal("kmeans", "in.tif", "out.tif", "PRINT=./out.tif", status=2)
    assert contents() == before


@pytest.mark.posix("symbolic links, which need a privilege on Windows")
def test_an_input_is_never_an_output_through_a_symbolic_link():
    shutil.copy(SHORE16, "in.tif")
    os.symlink("in.tif", "soft.tif")
    before = contents()
    for words in (["./soft.tif"], ["out.tif", "OUTSTAT=soft.tif"]):
        assert "is an input" in refusal("kmeans", "in.tif", *words, "--overwrite")
    assert contents() == before


@pytest.mark.parametrize("command", ["kmeans", "scale"])
def test_a_forgotten_output_does_not_cost_the_last_band(command):
    bands = [write(f"B{number}.TIF", band) for number, band in enumerate(read(SHORE16), 1)]
    before = contents()
    for words in ([], ["--overwrite"]):
        assert "B6.TIF is a raster that isoclass did not write" in refusal(command, *bands, *words)
    assert contents() == before
    for out in ("out.tif", "out.tif", "OUT=B6.TIF"):
        run(command, *bands[:-1], out, "--overwrite")
    assert np.array_equal(read("B6.TIF"), read("out.tif"))


@pytest.mark.process
def test_a_missing_folder():
    assert "does not exist" in refusal("kmeans", SHORE16, "out.tif", "PRINT=nowhere/report.txt")


@pytest.mark.process
@pytest.mark.posix("/proc, where not even root may write")
def test_an_unwritable_folder():
    assert "cannot be written" in refusal("kmeans", SHORE16, "/proc/out.tif")


@pytest.mark.parametrize("out", ["out.tif", "cog.tif", "out.dat", "out.img", "out.png", "out.pix"])
@pytest.mark.posix("a limit on the size of files")
def test_a_file_size_limit_at_any_byte(out):
    words = [
        "kmeans",
        SHORE,
        out,
        "--overwrite",
        "OUTSTAT=s.json",
        "PRINT=--",
        *(["-f", "COG"] if "cog" in out else []),
    ]
    run(*words)
    whole, largest = read(out), max(path.stat().st_size for path in Path().iterdir())
    run(*words, "NCLUST=3")
    before = contents()
    for limit in [0, 9, 300, 2000, *np.linspace(4000, largest - 1, 14 if out == "out.tif" else 4, dtype=int)]:
        with file_size_limit(limit):
            # Only a real process shows whether the libraries add complaints of their own.
            error = refusal(*words, as_process=limit in (300, largest - 1))
        assert "could not be written" in error and ".isoclass-" not in error and contents() == before, limit
    run(*words)
    assert np.array_equal(read(out), whole)


NO_CTRL_BREAK = {"CTRL_BREAK_EVENT": pytest.mark.wine_lacks("its consoles cannot send Ctrl+Break")}


@pytest.mark.parametrize("name", [pytest.param(name, marks=NO_CTRL_BREAK.get(name, ())) for name in INTERRUPTS])
def test_a_signal_in_the_middle_of_writing(large, name):
    run("kmeans", SHORE16, "out.tif")
    before = contents()
    process = started_writing("kmeans", large, "out.tif", "--overwrite", "NCLUST=40", "PRINT=report.txt")
    interrupt(process, name)
    let_go(process)
    assert process.communicate() == (b"", b"")
    assert process.returncode == INTERRUPTS[name]
    wait_for_sweeper()
    assert contents() == before


def test_a_kill_in_the_middle_of_writing(large):
    run("kmeans", SHORE16, "out.tif")
    before = contents()
    words = ["kmeans", large, "out.tif", "--overwrite", "NCLUST=40", "PRINT=report.txt"]
    process = started_writing(*words)
    kill(process)
    assert process.communicate() == (b"", b"")
    assert before.items() <= contents().items()
    run(*words)
    assert sorted(contents()) == ["out.tif", "out.tif.aux.xml", "report.txt"]


@pytest.mark.parametrize("overwrite", [True, False])
def test_two_runs_with_one_output(large, overwrite):
    first = started_writing("kmeans", large, "out.tif", "NCLUST=40", f"OVERWRITE={overwrite}")
    run("kmeans", SHORE16, "out.tif", "NCLUST=3")
    let_go(first)
    first.communicate()
    assert first.returncode == (0 if overwrite else 1) and sorted(contents()) == ["out.tif", "out.tif.aux.xml"]
    classes = 40 if overwrite else 3
    assert read("out.tif").max() == classes == Path("out.tif.aux.xml").read_text().count("<Category>Class ")


def test_stale_sidecars_go():
    run("kmeans", SHORE, "out.tif")
    with rasterio.Env(TIFF_USE_OVR=True, GDAL_TIFF_INTERNAL_MASK=False), rasterio.open("out.tif", "r+") as image:
        image.build_overviews([2])
        image.write_mask(np.zeros(image.shape, bool))
    assert {"out.tif.ovr", "out.tif.msk"} <= set(contents())
    run("scale", SHORE16, "out.tif", "--overwrite")
    assert list(contents()) == ["out.tif"]


def test_cog_overviews_invent_no_class():
    sites = np.where(np.indices((1100, 1100)).sum(0) % 3, 10, 200).astype("u1")
    run("mindist", write("in.tif", sites), "out.tif", "--training", "in.tif", "--format", "COG")
    with rasterio.open("out.tif", overview_level=0) as overview:
        assert set(np.unique(overview.read())) <= {10, 200}


def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    for words in (["kmeans", SHORE16, "a.tif"], ["--help"]):
        done = subprocess.run([ISOCLASS, *words], stdout=writer, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr) == (141, b"")
    run("kmeans", SHORE16, "b.tif")
    assert np.array_equal(read("a.tif"), read("b.tif"))


@pytest.mark.posix("sh, which can close a stream")
def test_a_closed_stream():
    run("kmeans", SHORE16, "a.tif")
    done = subprocess.run(["sh", "-c", '"$@" >&- <&-', "sh", ISOCLASS, "kmeans", SHORE16, "b.tif"], capture_output=True)
    assert done.returncode == 1 and b"the report could not go" in done.stderr
    subprocess.run(
        ["sh", "-c", '"$@" 2>&-', "sh", ISOCLASS, "kmeans", SHORE16, "c.tif"], check=True, capture_output=True
    )
    assert np.array_equal(read("a.tif"), read("b.tif")) and np.array_equal(read("a.tif"), read("c.tif"))


@pytest.mark.posix("lp")
def test_the_printer():
    environment = os.environ | {"PATH": os.getcwd()}
    words = ["kmeans", SHORE16, "out.tif", "--overwrite", "PRINT=LP"]
    assert "could not go to lp" in run(*words, status=1, env=environment).stderr and read("out.tif").max() == 8
    Path("lp").write_text("#!/bin/sh\n/bin/cat > printed\necho request id is 1\n")
    Path("lp").chmod(0o755)
    done = run(*words, env=environment)
    assert (done.stdout, done.stderr) == ("", "") and Path("printed").read_text() == run(*words[:-1]).stdout
    Path("lp").write_text("#!/bin/sh\necho no default destination >&2\nexit 1\n")
    assert "no default destination" in run(*words, status=1, env=environment).stderr


QUICK = ["mindist", SHORE, "--training", TRAINING, "PRINT=--"]
FEW_KERNELS = ["majority", ROOT / "tests/fixtures/covers-v2.tif", "PRINT=--"]  # for runs that must compile


def test_simultaneous_cold_starts_then_a_damaged_cache():
    environment = os.environ | {"NUMBA_CACHE_DIR": os.path.abspath("cache")}
    for process in [start(*FEW_KERNELS, f"{number}.tif", env=environment) for number in range(2)]:
        assert process.communicate() == (b"", b"") and process.returncode == 0
    entries = sorted(Path("cache/isoclass").iterdir())
    sound = [entry.read_bytes() for entry in entries]
    entries[0].write_bytes(sound[0][:100])
    entries[1].write_bytes(sound[0])
    run(*FEW_KERNELS, "2.tif", env=environment)
    assert entries[0].stat().st_size > 100 and entries[1].read_bytes() != sound[0]
    assert all(np.array_equal(read(f"{number}.tif"), read("0.tif")) for number in range(3))


def test_a_kernel_that_many_store_at_once_is_never_seen_in_part(monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", os.path.abspath("cache"))
    codes = [bytes([number]) * 100_000 for number in range(8)]
    barrier = threading.Barrier(len(codes))

    def store_and_fetch(code):
        barrier.wait()
        for _ in range(10):
            cache.store("key", code)
            assert cache.fetch("key") in codes

    with ThreadPoolExecutor(len(codes)) as pool:
        list(pool.map(store_and_fetch, codes))
    assert len(os.listdir("cache/isoclass")) == 1


@pytest.mark.posix("the modes of files")
def test_a_cache_that_others_can_write_is_not_used():
    Path("cache/isoclass").mkdir(parents=True)
    Path("cache/isoclass").chmod(0o777)
    environment = os.environ | {"NUMBA_CACHE_DIR": os.path.abspath("cache"), "NUMBA_DISABLE_JIT": "1"}
    run(*FEW_KERNELS, "out.tif", env=environment)
    run(*FEW_KERNELS, "expected.tif")
    assert not os.listdir("cache/isoclass") and np.array_equal(read("out.tif"), read("expected.tif"))


@pytest.mark.posix("the modes of files, and HOME")
def test_a_read_only_install_with_no_home_and_a_changed_kernel():
    shutil.copytree(ROOT / "isoclass", "site/isoclass", ignore=shutil.ignore_patterns("__pycache__"))
    Path("spare").mkdir()
    installed = sorted(Path("site").rglob("*"))
    for path in installed:
        path.chmod(0o555)
    # Root writes anywhere, so the home is one that nobody can create.
    environment = {"PYTHONPATH": "site", "PYTHONDONTWRITEBYTECODE": "1", "HOME": "/dev/null/home", "TMPDIR": "spare"}
    assert not run(*QUICK, "a.tif", env=environment).stderr
    assert sorted(Path("site").rglob("*")) == installed and list(Path("spare").glob("isoclass-*/*.kernel"))
    callee = Path("site/isoclass/kernels/jit/lanes_llvm.py")
    callee.chmod(0o644)
    callee.write_text(callee.read_text().replace('"sub": "fsub"', '"sub": "fadd"'))
    run(*QUICK, "b.tif", env=environment)
    assert not np.array_equal(read("a.tif"), read("b.tif"))
    for path in installed:
        path.chmod(0o755)


def test_an_empty_environment():
    assert not run(*QUICK, "out.tif", env={}).stderr and read("out.tif").max() == 6


@pytest.mark.wine_lacks("it copies whole DLLs into memory, which alone take 240 MiB")
def test_a_scene_larger_than_memory(large):
    rasterio.shutil.copy(large, "in.tif", tiled=True, compress="zstd", zstd_level=1)
    run("kmeans", "in.tif", "plenty.tif")
    run("kmeans", "in.tif", "little.tif", "--memory", "16M")  # This compiles, which takes memory of its own.
    assert peak_mib("kmeans", "in.tif", "little.tif", "--memory", "16M", "--overwrite") < 216  # the scene's own size
    assert np.array_equal(read("little.tif"), read("plenty.tif"))


@pytest.mark.process
def test_secrets_in_urls_stay_out_of_messages():
    error = refusal("kmeans", "zip://me:hunter2@nowhere.zip!a.tif?token=swordfish", "out.tif")
    assert "nowhere.zip" in error and "hunter2" not in error and "swordfish" not in error


def test_a_forgotten_picture_does_not_cost_the_last_band():
    pixels = read(SHORE)[:3, :90, :90]
    bands = [write(f"{number}.png", band, driver="PNG") for number, band in enumerate(pixels)]
    run("kmeans", *bands, "map.tif")
    assert "1.png is a raster that isoclass did not write" in refusal(
        "plot", "map.tif", "--image", *bands, "--overwrite"
    )
    for _ in range(2):
        run("plot", "map.tif", "picture.png", "--image", *bands, "--overwrite")
