"""Advice fits the command that gives it. `support.run` checks the same of every message in every other test."""

import os

import pytest
from rasterio.transform import from_origin
from support import NORTH, SHORE, TRAINING, WEST, read, refusal, run, write


@pytest.mark.parametrize("shift", [90, 500], ids=["overlapping", "apart"])
def test_only_classifiers_are_advised_to_use_each(shift):
    pixels = read(SHORE)[:, :100, :100]
    tiles = [
        write("west.tif", pixels),
        write("east.tif", pixels, transform=from_origin(WEST + 30 * shift, NORTH, 30, 30)),
    ]
    assert "--each" in refusal("kmeans", *tiles, "out.tif")
    for words in (["train", *tiles, "s.json", "--training", TRAINING], ["pca", *tiles, "out.tif"]):
        message = refusal(*words)
        assert "--each" not in message and "mosaic" in message


def test_a_folder_of_scenes_is_answered_with_its_wildcard():
    os.mkdir("downloads")
    write("downloads/2023-06-01.tif", read(SHORE)[:, :20, :20])
    wildcard = os.path.join("downloads", "*")
    assert wildcard in refusal("composite", "downloads", "out.tif")
    run("composite", wildcard, "out.tif")


def test_masked_pixels_are_said_to_be_among_the_nodata():
    pixels = read(SHORE)[:, :20, :20]
    mask = write("mask.tif", (pixels[0] > pixels[0].mean()).astype("u1"))
    assert "pixels of the nodata" in run("kmeans", write("in.tif", pixels), "out.tif", "--mask", mask).stdout


def test_a_missing_option_is_not_answered_as_one_too_many():
    for command, option in (("maxlik", "--training"), ("recode", "--table")):
        message = refusal(command, SHORE, "out.tif", status=2)
        assert option in message and "both" not in message
