"""A real Dask scheduler and two worker processes, on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path

import made_products as made
import numpy as np
import psutil
import pytest
from classifiers import CLASSIFIERS, arguments, shore_with_a_hole
from distributed import Client
from series import MASKS, made_season
from server import serving
from support import (
    SHORE,
    classify,
    peak_mib,
    populations,
    read,
    refusal,
    report,
    run,
    square,
    start,
    write,
    write_sites,
)
from systems import interrupt

DASK = [sys.executable, "-P", "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def start_worker(folder, environment=None):
    words = [*DASK, "worker", "--scheduler-file", "scheduler.json", "--nthreads", "1", "--no-nanny", *LOOPBACK]
    return subprocess.Popen(words, env=environment, cwd=folder, **QUIET)


@contextmanager
def dask_cluster(folder, workers=2):
    file = folder / "scheduler.json"
    words = [*DASK, "scheduler", "--port", "0", "--scheduler-file", file, *LOOPBACK]
    processes = [subprocess.Popen(words, cwd=folder, **QUIET)]
    try:
        for _ in range(workers):
            processes.append(start_worker(folder))
        with Client(scheduler_file=file, timeout=60, set_as_default=False) as client:
            if workers:
                client.wait_for_workers(workers, timeout=120)
            yield client, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask")) as (client, _):
        yield client


def on(client):
    return ["--scheduler", client.scheduler.address]


def test_a_composite_is_the_same_on_workers(client):
    names, _, _ = made_season([0, 20, 40, 70], (2, 300, 40), compress="deflate")
    area = write_sites("area.geojson", [(square(5, 5, 30, 280), {})])
    words = ["--composite", "month", *MASKS, "--area", area, "--memory", "300K", "--overwrite"]
    for command in "composite", "kmeans":
        expected = report(command, *names, "out.tif", *words)
        pixels = read("out.tif")
        assert report(command, *names, "out.tif", *words, *on(client)) == expected
        assert np.array_equal(read("out.tif"), pixels)


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_writing():
    return any(Path().glob("**/.isoclass-*/*.tif"))


def mosaic(path, times):
    return write(path, np.tile(read(SHORE), (1, times, 4)), nodata=0)


def test_products_give_the_same_map_as_with_threads(client):
    item = made.stac_item(safe := made.sentinel2())
    with serving() as server:
        for product in made.packed(made.landsat(), "tar"), made.packed(safe, "zip"), safe, f"{server.url}/{item}":
            expected, _ = classify("kmeans", product, "--classes", 3)
            assert (classify("kmeans", product, "--classes", 3, *on(client))[0] == expected).all()
    run("kmeans", safe, "{date}.tif", "--each", "--classes", 3, *on(client))
    assert (read("2023-06-05.tif")[0] == expected).all()


@pytest.mark.process
def test_workers_get_the_secrets_of_an_address_and_show_none(client):
    expected, _ = classify("kmeans", image := shore_with_a_hole("in.tif"))
    with serving(query="sig=swordfish") as server:
        address = f"{server.url}/{image}?sig=swordfish"
        assert (classify("kmeans", address, *on(client))[0] == expected).all()
        done = run("kmeans", address + "(:1-6)", "{stem}_map.tif", "--each", "--json", *on(client))
    assert (read("in_map.tif")[0] == expected).all() and "swordfish" not in done.stdout + done.stderr


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_the_same_map_as_with_threads(client, name):
    image = shore_with_a_hole("in.tif")
    expected, local = classify(name, image, *arguments(name))
    labels, remote = classify(name, image, *arguments(name), *on(client), "--memory", "8M")
    assert np.array_equal(labels, expected) and populations(remote) == populations(local)


def test_isodata_iterates_over_every_pixel_on_the_workers(client):
    words = [mosaic("in.tif", 1), "--sample", "all", "--iterations", 6]
    expected, local = classify("isodata", *words)
    labels, remote = classify("isodata", *words, *on(client), "--memory", "64M")
    assert np.array_equal(labels, expected) and remote["parameters"]["sample"] == labels.size
    assert [step["mse"] for step in remote["history"]] == pytest.approx([step["mse"] for step in local["history"]])


@pytest.mark.process
def test_whole_scenes(client):
    scenes = [write(f"{number}.tif", read(SHORE)[:, number * 99 :]) for number in range(3)]
    Path("maps").mkdir()
    done = run("kmeans", *scenes, "gone.tif", "maps", "--each", "PRINT=maps", *on(client), status=1)
    assert "3 done, 0 skipped, 1 failed" in done.stderr and Path("maps/2.txt").exists()
    for scene in scenes:
        assert np.array_equal(read(f"maps/{scene}")[0], classify("kmeans", scene)[0])


def test_relative_names_inside_archives(client):
    with zipfile.ZipFile("in.zip", "w") as archive:
        archive.write(SHORE, "in.tif")
    expected, _ = classify("kmeans", SHORE)
    for name in ("/vsizip/in.zip/in.tif", "zip://in.zip!in.tif"):
        assert np.array_equal(classify("kmeans", name, *on(client))[0], expected)
    run("kmeans", "/vsizip/in.zip/in.tif", "{stem}_lc.tif", "--each", *on(client))
    assert np.array_equal(read("in_lc.tif")[0], expected)


@pytest.mark.posix("/proc/self/cwd")
def test_a_workers_copy_must_be_the_same_to_the_byte(client):
    (folder,) = set(client.run(os.getcwd).values())
    copy = Path(shutil.copy(write("own.tif", read(SHORE)), folder))
    run("kmeans", "/proc/self/cwd/own.tif", "out.tif", *on(client))
    copy.write_bytes(copy.read_bytes()[:2000] + b"stale" + copy.read_bytes()[2005:])
    assert "has another file" in refusal("kmeans", "/proc/self/cwd/own.tif", "new.tif", *on(client))


def test_the_client_stays_small_and_opens_no_port(client):
    words = ["--overwrite", "--memory", "64M", *on(client)]
    run("kmeans", mosaic("small.tif", 3), "out.tif", *words)
    small, large = (peak_mib("kmeans", image, "out.tif", *words) for image in ("small.tif", mosaic("large.tif", 30)))
    assert large < small + 40  # the larger image has 160 MiB more
    process = start("kmeans", "large.tif", "out.tif", *words)
    until(is_writing)
    assert [each.status for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"] == []
    process.communicate()


@pytest.mark.parametrize("words", [["out.tif"], ["maps/", "--each"]], ids=["blocks", "scenes"])
def test_an_interrupt_cancels_the_tasks(client, words):
    Path("maps").mkdir()
    process = start("kmeans", mosaic("in.tif", 20), *words, "NCLUST=100", "--memory", "16M", *on(client))
    until(is_writing)
    interrupt(process)
    assert process.communicate() == (b"", b"") and process.returncode == 130
    until(lambda: not client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))
    until(lambda: not os.listdir("maps"))
    assert sorted(os.listdir()) == ["in.tif", "maps"]


def test_losing_a_worker_changes_nothing_and_losing_the_scheduler_is_an_error(tmp_path):
    expected, _ = classify("kmeans", mosaic("in.tif", 10))
    with dask_cluster(tmp_path) as (_, processes):
        for victim, status in ((processes[1], 0), (processes[0], 1)):
            process = start("kmeans", "in.tif", f"{status}.tif", "--memory", "16M", "--scheduler", "scheduler.json")
            until(is_writing)
            victim.kill()
            error = process.communicate(timeout=200)[1]
            assert process.returncode == status, error
    assert np.array_equal(read("0.tif")[0], expected) and b"went away" in error and not Path("1.tif").exists()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("isoclass.runtime.dask_executor.PATIENCE", 1)


def test_no_scheduler(impatient):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        assert "no Dask scheduler answers" in refusal("kmeans", SHORE, "out.tif", "--scheduler", address)
    assert "does not exist" in refusal("kmeans", SHORE, "out.tif", "--scheduler", "scheduler.json")


def test_no_workers_and_then_workers_with_another_version(tmp_path, impatient):
    Path("old/isoclass").mkdir(parents=True)
    Path("old/isoclass/__init__.py").write_text("__version__ = '0.0.1'")
    with dask_cluster(tmp_path, workers=0) as (client, processes):
        assert "no workers" in refusal("kmeans", SHORE, "out.tif", *on(client))
        processes.append(start_worker(tmp_path, os.environ | {"PYTHONPATH": "old"}))
        client.wait_for_workers(1, timeout=120)
        assert "has isoclass 0.0.1" in refusal("kmeans", SHORE, "out.tif", *on(client), as_process=True)


@pytest.mark.posix("/proc/self/cwd")
def test_workers_that_cannot_see_the_input(client):
    write("in.tif", read(SHORE))
    # This name leads to each process's own folder.
    assert "cannot read" in refusal("kmeans", "/proc/self/cwd/in.tif", "out.tif", *on(client))
