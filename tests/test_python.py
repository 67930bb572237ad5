"""The Python interface."""

import dataclasses
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from classifiers import BANDS, CLASSIFIERS, arguments
from support import ROOT, SHORE, TRAINING, blobs, centroids, classify, read, write

import isoclass

METHODS = {name.lower(): getattr(isoclass, name) for name in isoclass.__all__ if name.lower() in CLASSIFIERS}


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.filterwarnings("ignore::isoclass.IsoclassWarning")
def test_python_and_the_command_line_give_the_same_map(name):
    expected, result = classify(name, SHORE, *arguments(name))
    method = METHODS[name]()
    bands = [int(band) for band in BANDS[name].split(",")] if name in BANDS else None
    with isoclass.open(SHORE, bands=bands) as scene:
        model = method.fit(scene, TRAINING if method.is_supervised else None)
        report = model.classify(scene, "python.tif")
    assert (read("python.tif")[0] == expected).all()
    assert [each["population"] for each in report.data["classes"]] == [each["population"] for each in result["classes"]]
    assert np.allclose(model.centroids, centroids(result))

    pixels = read(SHORE)[[band - 1 for band in bands] if bands else slice(None)]
    assert ((model if method.is_supervised else method.fit(pixels)).predict(pixels) == expected).all()


def test_an_array_of_labels_trains_and_masked_pixels_are_nodata():
    pixels, truth = blobs(3, seed=1)
    pixels = np.ma.masked_array(pixels, np.broadcast_to(np.arange(100) == 7, pixels.shape))
    labels = isoclass.MaxLik().fit(pixels, training=np.where(np.arange(100) < 50, truth + 1, 0)).predict(pixels)
    assert (labels == np.where(np.arange(100) == 7, 255, truth + 1)).all()


def test_a_saved_model_serves_the_commands():
    pixels, _ = blobs(4, seed=2)
    model = isoclass.KMeans(classes=4).fit(pixels)
    model.save("clusters.json")
    labels, _ = classify("mindist", write("in.tif", pixels), "--signatures", "clusters.json")
    assert (labels == model.predict(pixels)).all()
    with pytest.raises(isoclass.IsoclassError, match="overwrite"):
        model.save("clusters.json")


@pytest.mark.parametrize(
    ("call", "parameter"),
    [
        (lambda: isoclass.KMeans(classes=300), "classes"),
        (lambda: isoclass.KMeans(init="best"), "init"),
        (lambda: isoclass.IsoData(minmaxcl=(9, 3)), "minmaxcl"),
        (lambda: isoclass.KMeans().fit(np.ones((9, 9))), "pixels"),
        (lambda: isoclass.MaxLik().fit(np.ones((2, 9, 9))), "training"),
        (lambda: isoclass.MaxLik().fit(np.ones((2, 9, 9)), np.ones((3, 3))), "training"),
        (lambda: isoclass.open(SHORE, mask_bits=[1]), "mask_bits"),
    ],
)
def test_errors_speak_of_parameters(call, parameter):
    with pytest.raises(isoclass.IsoclassError, match=f"`{parameter}`") as caught:
        call()
    assert "--" not in str(caught.value)


def test_methods_are_frozen():
    with pytest.raises(dataclasses.FrozenInstanceError):
        isoclass.KMeans().classes = 3


def test_the_manuals_example_runs_and_changes_nothing_in_the_process():
    Path("testdata").symlink_to(ROOT / "testdata")
    example = re.search(r"(?s)\.EX\n(.*?)\.EE", (ROOT / "man/isoclass-python.1").read_text("utf-8"))[1]
    state = (
        "[signal.getsignal(each) for each in signal.valid_signals()], signal.pthread_sigmask(0, []), sys.stdout, "
        "sys.stderr, os.fstat(2).st_ino, dict(os.environ), gc.get_threshold(), threading.active_count()"
    )
    imports = "import gc, os, signal, sys, threading, rasterio"
    script = f"{imports}\nbefore = {state}\n{example}\nassert before == ({state})"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and float(done.stdout) > 0
