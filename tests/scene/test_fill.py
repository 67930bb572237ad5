"""Fill that files do not declare, and the data that only looks like it."""

from pathlib import Path

import numpy as np
import pytest
from map_support import by_id, named_map
from scipy.ndimage import gaussian_filter
from shore import BANDS, COLOURS, PIXELS, assert_right_map, band_files, labels, on_shore
from support import SHORE, TRAINING, classify, refusal, report, run, write

PART = PIXELS[:, 200:320, 200:340].clip(2, 250)
ROWS, COLUMNS = np.indices(PART.shape[1:])
SHAPES = {
    "left": COLUMNS < 20,
    "top": ROWS < 3,
    "corner": ROWS + COLUMNS > 200,
    "frame": (abs(ROWS - 60) > 50) | (abs(COLUMNS - 70) > 55),
}


def nodata_of(inputs, *words):
    found, result = classify("kmeans", inputs, "--classes", 3, *words)
    return found == 255, result["tallies"].get("fill", 0)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("dtype", "value", "bands", "declared"),
    [
        ("i2", -9999, 6, None),
        ("f4", -999, 4, None),
        ("i2", -1, 1, None),
        ("i2", -32767, 2, -32768),
        ("u2", 65535, 6, None),
        ("u2", 9999, 3, None),
        ("f4", 1e20, 1, None),
        ("u1", 255, 3, None),
        ("u1", 255, 1, None),
        ("u2", 0, 6, 9999),
        ("f4", 0, 3, np.nan),
    ],
)
def test_a_border_of_one_extreme_value(shape, dtype, value, bands, declared):
    image = write("in.tif", np.where(SHAPES[shape], value, PART[:bands].astype(dtype)).astype(dtype), nodata=declared)
    is_nodata, counted = nodata_of(image, "--memory", "256K")
    assert np.array_equal(is_nodata, SHAPES[shape]) and counted == SHAPES[shape].sum()
    assert not nodata_of(image, "--nodata", "none")[0].any()


@pytest.mark.parametrize(
    ("dtype", "spectrum", "shift"),
    [("u1", [40, 30, 20], 0), ("u1", [1, 1, 1], 0), ("i2", [-30, -30, -30], -28), ("f4", [-0.5], 0), ("i2", [0], 0)],
    ids=["water", "shadow", "decibels", "index", "sea level"],
)
def test_calm_water_at_the_edge_is_data(dtype, spectrum, shift):
    land = PART[: len(spectrum)].astype(dtype) // 10 + shift + 2
    pixels = np.where(SHAPES["left"], np.array(spectrum)[:, None, None], land).astype(dtype)
    assert not nodata_of(write("in.tif", pixels))[0].any()


def test_saturated_cloud_is_data_in_a_corner_or_all_over():
    cloud = gaussian_filter(600.0 * SHAPES["corner"], 8)
    pixels = np.minimum(PART[:3] + cloud, 255).astype("u1")
    assert (pixels[:, -8:, -8:] == 255).all() and not nodata_of(write("in.tif", pixels))[0].any()
    assert not nodata_of(write("white.tif", np.full_like(pixels, 255)))[0].any()


def test_black_inside_an_image_that_declares_its_nodata_is_data():
    pixels = PART.copy()
    pixels[:, 40:60, 40:60] = 0
    assert not nodata_of(write("in.tif", pixels, nodata=255))[0].any()


def test_a_marker_in_one_band_inside_the_image():
    pixels = PART.astype("f4")
    pixels[2, 40:60, 40:60] = -9999
    assert nodata_of(write("in.tif", pixels))[0].sum() == 400


@pytest.mark.parametrize("words", [BANDS, COLOURS])
def test_a_gap_in_one_date(words):
    second = PART * (ROWS % 10 > 0)
    files = [band_files(f"{date}_{{}}.tif", words, image) for date, image in (("june", PART), ("july", second))]
    by_band = [name for pair in zip(*files) for name in pair]
    for inputs in ([*files[0], *files[1]], by_band, write("stack.tif", [*PART, *second], names=words * 2)):
        assert np.array_equal(nodata_of(inputs)[0], ROWS % 10 == 0)


def test_several_fill_values():
    pixels = np.where(ROWS == 50, 7, np.where(ROWS == 70, 251, PART | 8)).astype("u1")
    assert nodata_of(write("in.tif", np.where(pixels == 251, 1, pixels)), "--nodata", "1,7")[0][[50, 70]].all()


@pytest.mark.parametrize(("dtype", "empty", "declared"), [("f4", np.nan, None), ("u1", 0, 0), ("i2", -9999, None)])
def test_an_empty_band_is_set_aside_unless_it_is_needed(dtype, empty, declared):
    image = on_shore("in.tif", np.insert(PIXELS.astype(dtype), 0, empty, 0), ["B01", *BANDS], nodata=declared)
    assert "set aside as all nodata: B01" in assert_right_map(image, "--training", TRAINING)["messages"][0]
    run("train", image, "s.json", "--training", TRAINING)
    assert_right_map(image, "--signatures", "s.json")
    assert "no valid pixel in B01" in refusal("kmeans", image, "new.tif", "--bands", "1-3")


def test_envis_bad_bands_are_set_aside():
    noise = np.random.default_rng(0).integers(1, 255, PIXELS.shape[1:], "u1")
    on_shore("in.dat", np.insert(PIXELS, 2, noise, 0), driver="ENVI")
    Path("in.hdr").write_text(Path("in.hdr").read_text() + "bbl = {1, 1.0, 0.0, 1,\n 1, 1, 1}\n")
    assert "bad by the ENVI header: band3" in assert_right_map("in.dat", "--training", TRAINING)["messages"][0]
    assert len(classify("kmeans", "in.dat", "--bands", "1-7")[1]["bands"]) == 7


@pytest.mark.parametrize(
    ("background", "dtype", "declared", "shift"),
    [
        (255, "u1", None, 0),
        (255, "u1", None, -1),
        (-1, "i2", None, 0),
        (-9999, "f4", None, 0),
        (0, "i2", -9, 0),
        (99, "u1", None, 0),
    ],
)
def test_the_background_of_a_label_raster(background, dtype, declared, shift):
    assert_right_map(SHORE, "--training", on_shore("labels.tif", labels(background, dtype, shift), nodata=declared))


@pytest.mark.parametrize(("outside", "dtype", "declared"), [(255, "u1", None), (-1, "i2", None), (0, "i2", -9999)])
def test_the_outside_of_another_programs_map(outside, dtype, declared):
    path = write("map.tif", np.where(SHAPES["frame"], outside, 1 + ROWS % 3).astype(dtype), nodata=declared)
    result = report("area", path)
    assert list(by_id(result, "percent")) == [1, 2, 3] and result["pixels"]["nodata"] == SHAPES["frame"].sum()
    advice = result["messages"][0].partition("; ")[2].split()[:2]
    assert by_id(report("area", path, *advice), "population")[outside] == SHAPES["frame"].sum()


def test_a_class_at_the_edge_of_a_map_is_a_class():
    sea = write("corine.tif", np.where(SHAPES["frame"], 523, 111 + ROWS % 2).astype("i2"))
    binary = write("water.tif", (255 * SHAPES["frame"]).astype("u1"))
    named = named_map("named.tif", np.where(SHAPES["frame"], 255, 1), {1: "land", 255: "sea"})
    assert [report("area", path)["pixels"]["nodata"] for path in (sea, binary, named)] == [0, 0, 0]
