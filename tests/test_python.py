"""The Python interface."""

import dataclasses
import re
import subprocess
import sys

import numpy as np
import pytest
import rasterio
import rioxarray
from classifiers import BANDS, CLASSIFIERS, arguments
from scipy.stats import multivariate_normal
from support import ROOT, SHORE, SHORE16, TRAINING, blobs, centroids, classify, read, refusal, run, write
from systems import IS_WINDOWS, link_folder

import isoclass
from isoclass.runtime.option_names import as_options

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


def example(number):
    link_folder(ROOT / "testdata", "testdata")
    return re.findall(r"(?s)\.EX\n(.*?)\.EE", (ROOT / "man/isoclass-python.1").read_text("utf-8"))[number]


def test_the_manuals_first_example_runs_and_changes_nothing_in_the_process():
    state = (
        "[signal.getsignal(each) for each in signal.valid_signals()], sys.stdout, "
        "sys.stderr, os.fstat(2).st_ino, dict(os.environ), gc.get_threshold(), threading.active_count()"
    )
    if not IS_WINDOWS:
        state += ", signal.pthread_sigmask(0, [])"
    imports = "import gc, os, signal, sys, threading, rasterio"
    unused = "assert 'xarray' not in sys.modules"
    script = f"{imports}\nbefore = {state}\n{example(0)}\nassert before == ({state})"
    done = subprocess.run([sys.executable, "-c", f"{script}\n{unused}"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and float(done.stdout) > 0


def test_the_manuals_job_from_xarray_to_hectares_agrees_with_the_commands():
    names = {}
    exec(example(1), names)
    classify("mixture", SHORE, "--training", TRAINING)
    run("majority", "out.tif", "smooth.tif")
    with rasterio.open("smooth.tif") as smooth:
        assert (names["smooth"].values == smooth.read(1)).all()
        assert (names["smooth"].rio.crs, names["smooth"].rio.transform()) == (smooth.crs, smooth.transform)
        pixel_hectares = abs(smooth.transform.determinant) / 10_000
    areas = names["areas"].set_index("name")
    assert areas.loc["water", "id"] == 1
    counts = np.bincount(names["smooth"].values.ravel())[areas["id"]]
    assert np.allclose(areas["hectares"], counts * pixel_hectares, rtol=0.002)


def test_the_manuals_own_source_gives_the_map_of_its_array():
    exec(example(2), {})
    with isoclass.open(SHORE16, bands=["B04", "B08"]) as scene:
        red, nir = scene.read_window((0, 0, scene.grid.width, scene.grid.height))
    pixels = np.stack([red, nir, (nir - red) / (nir + red)])
    assert (isoclass.KMeans(classes=6, standardize=True).fit(pixels).predict(pixels) == read("classes.tif")[0]).all()


def test_probabilities_are_those_of_bayes_rule():
    pixels, truth = blobs(3, seed=4)
    noise = np.random.default_rng(0).normal(0, 60, pixels.shape)  # so that the classes overlap
    pixels = (pixels + noise).astype("float32")
    pixels[:, 0, 0] = np.nan
    probabilities = isoclass.MaxLik().fit(pixels, truth + 1).predict_proba(pixels)

    points = pixels.reshape(len(pixels), -1).T[1:].astype(float)
    members = [points[truth.ravel()[1:] == number] for number in range(3)]
    densities = np.array([multivariate_normal(own.mean(axis=0), np.cov(own.T)).pdf(points) for own in members])
    assert probabilities.shape == (3, *truth.shape) and np.isnan(probabilities[:, 0, 0]).all()
    assert np.allclose(probabilities.reshape(3, -1)[:, 1:], densities / densities.sum(axis=0), atol=2e-3)


@pytest.mark.parametrize(
    "method", [isoclass.Mixture(context=1), isoclass.Fuzzy(classes=4), isoclass.KMeans(classes=4, assign="maxlik")]
)
def test_the_most_probable_class_is_the_one_that_is_mapped(method):
    image = rioxarray.open_rasterio(SHORE)
    model = method.fit(image, TRAINING if method.is_supervised else None)
    probabilities = model.predict_proba(image)
    labels = model.predict(image).values
    assert probabilities.dims[1:] == ("y", "x") and probabilities.rio.transform() == image.rio.transform()
    is_valid = labels != 255
    ids = np.array([map_class.id for map_class in model.classes])
    assert np.allclose(probabilities.values.sum(axis=0)[is_valid], 1, atol=1e-4)
    assert (ids[probabilities.values.argmax(axis=0)] == labels)[is_valid].mean() > 0.9999


def test_a_rule_without_probabilities_says_so():
    pixels, _ = blobs(3, seed=1)
    with pytest.raises(isoclass.IsoclassError, match="no probabilities"):
        isoclass.KMeans(classes=3).fit(pixels).predict_proba(pixels)


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("kmeans --window 0,0,0,5", lambda: isoclass.open(SHORE, window=(0, 0, 0, 5))),
        ("kmeans --bbox 5,0,1,1", lambda: isoclass.open(SHORE, bbox=(5, 0, 1, 1))),
        ("kmeans --threads 0", lambda: isoclass.open(SHORE, threads=0)),
        ("kmeans --classes 255", lambda: isoclass.KMeans(classes=255)),
        ("maxlik", lambda: isoclass.classify(isoclass.MaxLik(), SHORE, "out.tif")),
        ("majority --size 101", lambda: isoclass.majority(SHORE, "out.tif", size=101)),
        ("sample --size 9 --margin 0.1", lambda: isoclass.sample(SHORE, "out.tif", size=9, margin=0.1)),
        ("recode", lambda: isoclass.recode(SHORE, "out.tif")),
    ],
)
def test_python_and_the_commands_make_the_same_checks(words, call):
    command, *options = words.split()
    with pytest.raises(isoclass.IsoclassError) as caught:
        call()
    assert as_options(str(caught.value)) in refusal(command, SHORE, "out.tif", *options, status=2)


def test_an_opened_scene_serves_again_and_again_and_keeps_its_notes():
    pixels, _ = blobs(3, seed=1)
    vegetation = np.full((1, *pixels.shape[1:]), 4, "uint8")
    with isoclass.open(write("in.tif", pixels), mask=write("SCL.tif", vegetation), threads=2) as scene:
        model = isoclass.KMeans(classes=3).fit(scene)
        report = model.classify(scene, "out.tif")
        isoclass.pca(scene, "few.tif", components=1)
        assert (model.predict(scene) == read("out.tif")[0]).all()
    assert any("SCL.tif is taken for" in message.text for message in report.messages)
