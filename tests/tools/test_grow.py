"""Growing sites, against scikit-image's flood fill and cases worked by hand."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
from scipy.ndimage import gaussian_filter, label
from signature_support import column, shown
from skimage.segmentation import flood
from support import NORTH, WEST, blobs, classify, read, refusal, run, square, write, write_sites
from systems import typed_words


def point(column, row):
    return {"type": "Point", "coordinates": [WEST + 30 * column + 15, NORTH - 30 * row - 15]}


def seeds(*places):
    """Each place is a column, a row and a class."""
    return write_sites("seeds.geojson", [(point(column, row), {"class": label}) for column, row, label in places])


def grow(pixels, places, *words, **profile):
    return classify("grow", write("in.tif", pixels, **profile), "--seeds", seeds(*places), *words)


def test_by_hand():
    pixels = np.array([[[10, 13, 14, 10], [10, 99, 99, 99], [99, 10, 99, 99]], [[10, 14, 14, 10]] * 3], np.uint8)
    labels, result = grow(pixels, [(0, 0, 7)], "MAXDIST=5")
    assert labels.tolist() == [[7, 7, 0, 0], [7, 0, 0, 0], [0, 0, 0, 0]]
    assert result["classes"] == [{"id": 7, "name": "", "seeds": 1, "population": 3}]
    assert grow(pixels, [(0, 0, 7)], "MAXDIST=5", "--neighbours", 8)[0][2, 1] == 7


@pytest.mark.parametrize("neighbours", [4, 8])
def test_scikit_image_agrees_on_a_winding_region(neighbours):
    pixels = gaussian_filter(np.random.default_rng(1).normal(size=(400, 500)), 2)
    pixels[200, 250], pixels[::9, 300] = 0, np.nan
    labels, _ = grow(pixels, [(250, 200, 1)], "--max-distance", 0.1, "--max-size", 10**9, "--neighbours", neighbours)
    expected = flood(np.nan_to_num(pixels, nan=9), (200, 250), tolerance=0.1, connectivity=neighbours // 4)
    assert expected.sum() > 50_000 and np.array_equal(labels, expected)


def test_a_full_region_is_the_nearest_pixels_however_far_they_lead():
    pixels = np.ones((60, 900), np.uint8)
    pixels[5] = 50
    labels, result = grow(pixels, [(40, 30, 1), (100, 5, 2)], "--max-size", 613, "--max-distance", 3)
    rows, columns = np.indices(pixels.shape)
    assert np.array_equal(labels == 1, abs(rows - 30) + abs(columns - 40) <= 17)
    assert np.array_equal(labels == 2, (rows == 5) & (columns < 613))
    assert [seed["state"] for seed in result["seeds"]] == ["full", "full"]


def test_the_default_distance_keeps_to_the_cover_at_any_scale_and_tiling():
    pixels, truth = blobs(6, 3)
    places = [(17 * blob, 15 * blob + (0, 7, 14)[blob % 3], blob + 1) for blob in range(6)]
    labels, result = grow(pixels, places, "--threads", 1)
    assert (labels[labels > 0] == truth[labels > 0] + 1).all() and column(result, "population") == [250] * 6
    assert all(label(labels == id)[1] == 1 for id in range(1, 7)) and result["messages"] == []
    layout = {"tiled": True, "blockxsize": 16, "blockysize": 16}
    assert np.array_equal(grow(pixels / 1024, places, "--threads", 3, "--memory", "1M", **layout)[0], labels)


def test_a_pixel_that_two_classes_reach_is_left_out_unless_it_is_a_seed():
    labels, result = grow(np.ones((1, 9), np.uint8), [(2, 0, 1), (4, 0, 2), (4, 0, 2)], "--max-size", 5)
    assert labels.tolist() == [[1, 1, 1, 0, 2, 2, 2, 0, 0]] and "1 pixels are reached by two" in result["messages"][0]


def test_training_keeps_names_and_original_labels():
    pixels, truth = blobs(3, 4)
    rows = [(*point(50, 15 * at + 7)["coordinates"], *each) for at, each in enumerate([(2100, "Forêt"), (0, "=A1")])]
    Path("seeds.csv").write_text("x;y;code;name\n" + "".join(";".join(map(str, row)) + "\n" for row in rows), "utf-8")
    assert run("grow", write("in.tif", pixels), "sites.tif", "--seeds", "seeds.csv").stderr == ""
    run("train", "in.tif", "s.json", "--training", "sites.tif")
    result = shown("s.json")
    assert (column(result, "label"), column(result, "name")) == ([0, 2100], ["=A1", "Forêt"])
    assert column(result, "count") == [250, 250]
    labels = classify("maxlik", "in.tif", "--training", "sites.tif")[0]
    assert (labels[truth == 0] == 2).all() and (labels[truth == 1] == 1).all()


def test_only_the_surroundings_of_seeds_are_read():
    pixels = np.random.default_rng(0).integers(100, 110, (2, 512, 512), dtype=np.uint8)
    pixels[1] += 50  # One value in every band would start the search for fill.
    write("in.tif", pixels, tiled=True, blockxsize=64, blockysize=64, compress="deflate")
    with rasterio.open("in.tif") as image:
        tiles = [f"BLOCK_OFFSET_{x}_{y}" for x in range(8) for y in range(8) if (x, y) != (3, 2)]
        offsets = [int(image.get_tag_item(tile, "TIFF", 1)) for tile in tiles]
    with open("in.tif", "r+b") as file:
        for offset in offsets:
            file.seek(offset)
            file.write(b"\xff" * 100)
    refusal("scale", "in.tif", "out.tif")
    run("grow", "in.tif", "out.tif", "--seeds", seeds((224, 160, 1)))
    assert read("out.tif").sum() == 250


def test_window_and_mask_bound_a_region():
    write("mask.tif", np.tile(np.uint8([1, 1, 1, 1, 0, 1]), (3, 1)))
    labels, _ = grow(np.ones((3, 6), np.uint8), [(2, 1, 1)], "--window", "1,1,5,2", "--mask", "mask.tif")
    assert labels.tolist() == [[1, 1, 1, 0, 0]] * 2


def test_no_class_vanishes_silently():
    write("in.tif", np.uint8([[5, 5, 0]]), nodata=0)
    words = ["grow", "in.tif", "out.tif", "--seeds", seeds((0, 0, "land"), (2, 0, "land"), (2, 0, "open sea"))]
    assert typed_words(refusal(*words))[-2:] == ["--exclude", "open sea"]
    assert "labels no valid pixel" in refusal(*words, "--exclude", "land", "--exclude", "open sea")
    assert "1 seeds lie on nodata" in run(*words, "--exclude", "open sea").stderr


def test_seeds_are_points():
    words = ["grow", write("in.tif", np.ones((4, 4), np.uint8)), "OUT=out.tif", "--seeds"]
    area = (square(0, 0, 2), {"class": 1})
    assert "no point" in refusal(*words, write_sites("areas.geojson", [area]))
    assert "no point" in refusal(*words, "in.tif")
    assert "does not overlap" in refusal(*words, seeds((9, 9, 1)))
    assert (
        "1 polygons are left out"
        in run(*words, write_sites("mixed.geojson", [area, (point(3, 3), {"class": 1})])).stderr
    )
