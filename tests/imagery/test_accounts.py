"""Reports and warnings say what was lost on the way to a map, and to what."""

import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from shore import BANDS, PIXELS, labels, on_shore, right_map, sites
from support import SHORE, TRAINING, classify, refusal, report, run, write

import isoclass
from isoclass.runtime.parallel import available_cores

ROWS = np.indices((512, 512))[0]
WATER = 1


def dates_with_a_gap(is_missing):
    dates = PIXELS.astype("f4").reshape(3, 2, 512, 512)
    dates[1][:, is_missing] = np.nan
    return [on_shore(f"2023-{month}-15.tif", date) for month, date in zip(("05", "06", "07"), dates)]


@pytest.mark.parametrize("command", ["maxlik", "train"])
def test_each_class_has_its_sites_and_pixels_used_and_lost(command):
    is_hidden = (ROWS < 200) & (ROWS % 5 > 0) & (labels() == WATER)
    shapes, numbers, _ = sites()
    first_forest = shapes[numbers.index(6)]
    west, south, east, north = first_forest.bounds
    with isoclass.open(SHORE) as scene:
        left, top = ~scene.grid.transform * (west, north)
        right, bottom = ~scene.grid.transform * (east, south)
    is_hidden[int(top) : int(bottom) + 1, int(left) : int(right) + 1] = True
    mask = on_shore("keep.tif", (~is_hidden).astype("u1"))

    account = report(command, SHORE, "out", "--training", TRAINING, "--mask", mask)["training_sites"]
    for row in account["classes"]:
        in_class = labels() == row["id"]
        assert (row["pixels_used"], row["pixels_lost"]) == ((in_class & ~is_hidden).sum(), (in_class & is_hidden).sum())
        assert row["sites_lost"] == (row["id"] == 6)
        assert row["sites_used"] + row["sites_lost"] == numbers.count(row["id"])
    assert account["pixels_lost"] == {"masked": (is_hidden & (labels() > 0)).sum()}


def test_the_input_that_takes_a_class_is_named_and_not_the_sites():
    files = dates_with_a_gap(labels() == WATER)
    message = refusal("maxlik", *files, "out.tif", "--training", TRAINING)
    assert "gaps in 2023-06-15.tif" in message and "2023-07-15" not in message and "--exclude water" in message

    files = dates_with_a_gap((labels() == WATER) & (ROWS % 4 > 0))
    warning = run("maxlik", *files, "out.tif", "--training", TRAINING).stderr
    assert "most pixels of class 1 (water) are lost to gaps in 2023-06-15.tif" in warning


def test_the_date_whose_gaps_leave_little_is_named():
    warning = run("kmeans", *dates_with_a_gap(ROWS >= 64), "out.tif").stderr
    assert "88% of the ground is lost to gaps in 2023-06-15.tif;" in warning
    assert not run("kmeans", *dates_with_a_gap(ROWS >= 400), "out.tif", "--overwrite").stderr


def test_bands_whose_gaps_leave_nothing_are_named():
    pixels = PIXELS.astype("f4")
    pixels[1, :256] = pixels[4, 256:] = np.nan
    message = refusal("kmeans", on_shore("in.tif", pixels, BANDS), "out.tif")
    assert "B03 of in.tif" in message and "B11 of in.tif" in message and "B02" not in message


def test_a_collar_or_a_mask_that_leaves_little_is_expected():
    assert not run("kmeans", on_shore("in.tif", PIXELS * (ROWS < 50), nodata=0), "a.tif").stderr
    mask = on_shore("keep.tif", (ROWS < 50).astype("u1"))
    assert not run("kmeans", *dates_with_a_gap(ROWS >= 50), "b.tif", "--mask", mask).stderr


def test_a_class_left_empty_is_named():
    run("train", SHORE, "s.json", "--training", TRAINING)
    pixels = PIXELS.copy()
    pixels[:, right_map() == 5] = pixels[:, right_map() == 6][:, :1]
    image = on_shore("winter.tif", pixels, BANDS)
    assert "winter.tif: no pixel went to class 5" in run("maxlik", image, "a.tif", "--signatures", "s.json").stderr
    assert "went to" not in run("maxlik", image, "b.tif", "--signatures", "s.json", "--window", "0,0,400,400").stderr


def test_a_threshold_that_parts_off_a_few_bright_targets():
    power = np.where(ROWS < 200, 0.004, 0.12) * np.random.default_rng(0).gamma(4, 1 / 4, ROWS.shape)
    assert not classify("threshold", write("clean.tif", power.astype("f4")))[1]["messages"]
    power[50::100, 50::100] = 300
    assert "only 25 extreme pixels of vv.tif" in run("threshold", write("vv.tif", power.astype("f4")), "a.tif").stderr
    run("scale", "vv.tif", "clipped.tif")
    assert not classify("threshold", "clipped.tif")[1]["messages"]


def test_a_model_is_not_saved_over_its_image():
    with isoclass.open(shutil.copy(SHORE, "in.tif")) as scene:
        model = isoclass.KMeans(classes=3).fit(scene)
    with pytest.raises(isoclass.IsoclassError, match="is an input"):
        model.save("in.tif", overwrite=True)
    assert Path("in.tif").read_bytes() == SHORE.read_bytes()


@pytest.mark.filterwarnings("ignore:on sites left out")
def test_a_mixture_of_many_classes_stays_small(monkeypatch):
    monkeypatch.setattr("isoclass.methods.mixture.subclasses.STEPS", 1)  # Further steps take time, and no more memory.
    random = np.random.default_rng(0)
    rows, columns = np.indices((80, 96)) // 4
    truth = (24 * rows + columns) % 254
    pixels = random.uniform(0, 100, (3, 254))[:, truth] + random.random((3, 80, 96))
    isoclass.Mixture().fit(pixels[:, :8, :8], truth[:8, :8] + 1)  # Compiling has its own peak.
    tracemalloc.start()
    isoclass.Mixture().fit(pixels, truth + 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < available_cores() * (50 << 20) + (50 << 20)
