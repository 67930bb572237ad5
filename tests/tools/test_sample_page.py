"""What `sample` puts into the page for labelling, and what it reads for that."""

import base64
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas
import pytest
import rasterio
from map_support import named_map, plain_map
from PIL import Image
from rasterio.enums import ColorInterp
from rasterio.transform import from_origin
from series import MASKS, by_numpy, made_season
from support import NORTH, WEST, refusal, report, run, square, write, write_sites

import isoclass

HALVES = np.arange(1, 3).repeat(60) * np.ones((120, 1), int)
BANDS = ["blue", "green", "red", "nir"]
NOISE = np.random.default_rng(0).integers(1, 250, (4, 120, 120), np.uint8)


def data_of(path="points.html"):
    return json.loads(re.search('id="data">(.*?)</script>', Path(path).read_text("utf-8"))[1])


def picture(address):
    return np.array(Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))))


def pixels_of(sample):
    """Return the row and the column of each point."""
    return [(int((NORTH - point["y"]) // 30), int((point["x"] - WEST) // 30)) for point in sample]


def test_the_page_has_the_points_of_any_other_output_each_with_its_own_pixels():
    image = write("image.tif", NOISE, BANDS, tiled=True, blockxsize=16, blockysize=16)
    sample = isoclass.sample(plain_map("map.tif", HALVES), "points.html", size=40, image=image)
    assert list(sample) == list(isoclass.sample("map.tif", size=40))
    (shown,) = data_of()["images"]
    assert shown["renderings"] == ["True colour (red, green, blue)", "False colour (nir, red, green)"]
    padded = np.pad(NOISE, ((0, 0), (7, 7), (7, 7)), constant_values=128)
    for (row, column), sight in zip(pixels_of(sample), shown["sights"], strict=True):
        assert sight["spectrum"] == NOISE[:, row, column].tolist()
        close, wide = map(picture, sight["addresses"][1])
        truth = np.moveaxis(padded[[3, 2, 1], row : row + 15, column : column + 15], 0, -1)
        assert np.abs(close.astype(int) - truth).max() < 10 and wide.shape == (101, 101, 3)


def test_neither_the_order_nor_the_data_tell_the_class():
    names = {1: "water", 2: "forest"}
    sample = isoclass.sample(named_map("map.tif", HALVES, names), "points.html", size=100, image=write("i.tif", NOISE))
    classes = np.array([HALVES[pixel] for pixel in pixels_of(sample)])
    assert 35 < np.count_nonzero(np.diff(classes)) < 65
    data = data_of()
    by_point = {key for key, value in data.items() if isinstance(value, list) and len(value) == 100}
    assert by_point == {"numbers", "designs", "shapes"} and data["numbers"] == list(range(1, 101))
    seals = [{word[3:] for word in np.array(data["designs"])[classes == id]} for id in (1, 2)]
    assert all(len(set(letters)) > 1 for words in seals for letters in zip(*words))
    assert json.dumps(data).count("forest") == 1


@pytest.mark.parametrize("map_pixel_size", [30, 390])
def test_a_thousand_points_on_two_images_of_noise_stay_under_30_megabytes(monkeypatch, map_pixel_size):
    monkeypatch.setattr("isoclass.tools.labelling.page.PAGE_ROOM", 0)  # Each point gets the room of one in 1,000.
    wider = np.tile(NOISE, (1, 3, 3))
    image = write("image.tif", wider, BANDS, transform=from_origin(WEST - 3600, NORTH + 3600, 30, 30))
    write("map.tif", np.ones((6, 6), np.uint8), transform=from_origin(WEST, NORTH, map_pixel_size, map_pixel_size))
    run("sample", "map.tif", "points.html", "--size", 20, "--image", image, "--image", image)
    assert len(json.dumps(data_of())) / 20 * 1000 < 29_500_000


def test_only_the_ground_around_the_points_is_read():
    class Counting(isoclass.Source):
        pixel_count = 0

        def read_window(self, window):
            Counting.pixel_count += window.size
            return np.random.default_rng(0).random((1, window.height, window.width))

    with isoclass.open(plain_map("map.tif", np.ones((3000, 3000)))) as scene:
        isoclass.sample("map.tif", "points.html", size=3, image=Counting(scene.grid, ["a"]), threads=1)
    assert 0 < Counting.pixel_count <= 2 * 3 * 101**2


def test_each_image_is_one_file_or_several_and_the_options_of_the_map_stay_with_it():
    for name, band in zip(BANDS, NOISE):
        write(f"june_{name}.tif", band)
    write("half.tif", NOISE[:, :, :60], nodata=0)
    write("mask.tif", (np.indices(HALVES.shape).sum(axis=0) % 2).astype(np.uint8))
    words = ["sample", plain_map("map.tif", HALVES), "points.html", "--size", 10, "--overwrite"]
    done = run(*words, "--image", "june_*.tif", "--image", "half.tif", "--mask", "mask.tif")
    assert "half.tif has no valid pixel at 5 of the 10 points" in done.stderr
    june, half = data_of()["images"]
    assert len(june["bands"]) == 4 and half["sights"].count(None) == 5
    close = picture(june["sights"][0]["addresses"][0][0])
    assert (close[7, 6:9] != 128).any(axis=1).sum() > 1  # The mask hides neither neighbour.

    run(*words, "--image", "june_red.tif", "june_nir.tif", "--rgb", "2,1,1")
    assert [image["renderings"] for image in data_of()["images"]] == [["RGB: nir, red, red"]]


@pytest.mark.parametrize("rule", ["median", "percentiles"])
def test_each_image_is_the_composite_of_its_own_scenes_under_their_own_masks(rule):
    paths, _, values = made_season([0, 9, 18, 70, 79], shape=(4, 20, 30))
    for path in paths:
        with rasterio.open(path, "r+") as scene:
            scene.descriptions = BANDS
    write_sites("west.geojson", [(square(0, 0, 10, 20), {})])
    words = [plain_map("map.tif", np.ones((20, 30))), "points.html", "--size", 12, "--mask", "west.geojson"]
    images = ["--image", "scene_2023-03*", "--image", "scene_2023-05*"]
    run("sample", *words, *images, "--composite", rule, *MASKS)

    data = data_of()
    pixels = pixels_of(isoclass.sample("map.tif", size=12, mask="west.geojson"))
    for image, scenes in zip(data["images"], (values[:3], values[3:]), strict=True):
        truth = by_numpy(rule, scenes)
        for (row, column), sight in zip(pixels, image["sights"], strict=True):
            spectrum = sight["spectrum"] or [np.nan] * len(truth)
            np.testing.assert_allclose(spectrum, truth[:, row, column], atol=1)
        assert image["renderings"][0].replace("_p50", "") == "True colour (red, green, blue)"
    assert data["handover"]["command"] == ["isoclass", "accuracy", "map.tif", "--mask", "west.geojson"]


@pytest.mark.parametrize(
    ("declared", "true_colour", "false_colour"),
    [
        ("red green blue undefined", "band1, band2, band3", "band4, band1, band2"),
        ("blue green red undefined", "band3, band2, band1", "band4, band3, band2"),
        ("gray undefined undefined undefined", "band3, band2, band1", "band4, band3, band2"),
    ],
)
def test_bands_have_the_colours_that_their_file_declares(declared, true_colour, false_colour):
    with rasterio.open(write("aerial.tif", NOISE, photometric="minisblack"), "r+") as image:
        image.colorinterp = [ColorInterp[word] for word in declared.split()]
    run("sample", plain_map("map.tif", HALVES), "points.html", "--size", 4, "--image", "aerial.tif")
    assert data_of()["images"][0]["renderings"] == [f"True colour ({true_colour})", f"False colour ({false_colour})"]

    with isoclass.open("aerial.tif") as aerial, isoclass.open(write("plain.tif", NOISE.astype(np.int16))) as plain:
        assert aerial.bands == plain.bands  # So signatures of the one apply to the other.


def test_images_in_the_same_units_share_a_stretch():
    for gain in 1, 4:
        with rasterio.open(write(f"{gain}.tif", NOISE.astype(np.uint16) * gain, BANDS), "r+") as image:
            image.scales = [0.0001] * 4
    isoclass.sample(plain_map("map.tif", HALVES), "points.html", size=4, image=["1.tif", "4.tif"])
    dark, bright = (picture(image["sights"][0]["addresses"][0][0]).mean() for image in data_of()["images"])
    assert bright > 1.5 * dark


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        (["points.html"], 2, "add an --image"),
        (["points.gpkg", "--image", "image.tif"], 2, "ends in .html"),
        (["points.gpkg", "--bands", "1"], 2, "describes an --image"),
        (["points.gpkg", "image.tif"], 2, "put --image before it"),
        (["points.html", "--image", "image.tif", "--image", "image.tif", "far.tif"], 2, "quote each pattern"),
        (["points.html", "--image", "image.tif", "--rgb", "1,2,5"], 1, "no band 5"),
        (["points.html", "--image", "image.tif", "--size", 12_000], 2, "at most 10000 points"),
        (["points.html", "--image", "far.tif"], 1, "no point lies on far.tif"),
    ],
)
def test_what_makes_no_page_is_refused(words, status, cause):
    write("image.tif", NOISE)
    write("far.tif", NOISE, transform=from_origin(WEST + 90_000, NORTH, 30, 30))
    assert cause in refusal("sample", plain_map("map.tif", HALVES), *words, status=status)


def test_a_point_that_was_unsure_counts_once_it_has_a_class():
    run("sample", plain_map("map.tif", HALVES), "points.csv", "--size", 8)
    header, *rows = Path("points.csv").read_text().splitlines()
    cells = [("1", "yes"), ("", "yes"), ("", "no"), *[("2", "")] * 5]
    rows = [f"{row.replace(',,', f',{label},')},{mark}" for row, (label, mark) in zip(rows, cells)]
    Path("points.csv").write_text("\n".join([f"{header},unsure", *rows]))
    result = report("accuracy", "map.tif", "points.csv")
    assert [result["sites"][key] for key in ("used", "unsure", "empty")] == [6, 1, 1]
    assert result["columns"] == ["1", "2"]
    assert "1 features have an empty class" in run("accuracy", "map.tif", "points.csv").stderr


def labelled_table():
    """Draw a sample of random classes, and return the header and the rows of its table, with every point labelled."""
    run("sample", plain_map("map.tif", 1 + NOISE[0] % 2), "points.csv", "--size", 20)
    header, *rows = Path("points.csv").read_text().splitlines()
    return header, [row.replace(",,", ",1,") for row in rows]


def test_joined_tables_may_repeat_a_point_but_not_its_label():
    header, rows = labelled_table()
    Path("shared.csv").write_text("\n".join([Path("points.csv").read_text().strip(), *rows]))
    assert report("accuracy", "map.tif", "shared.csv")["sites"]["used"] == 20
    Path("twice.csv").write_text("\n".join([header, *rows, rows[6]]))
    assert "more than once, such as point 7" in refusal("accuracy", "map.tif", "twice.csv")


def test_coordinates_that_were_rounded_onto_other_pixels_are_refused():
    labelled_table()
    points = pandas.read_csv("points.csv").assign(reference=1)
    points.round({"latitude": 3, "longitude": 3, "x": -2, "y": -2}).to_csv("rounded.csv", index=False)
    assert "restore their coordinates" in refusal("accuracy", "map.tif", "rounded.csv")
