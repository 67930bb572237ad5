"""Wildcards that reach the program unexpanded, as all do from cmd and PowerShell."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import SHORE, SHORE16, TRAINING, classify, read, refusal, report, run, write


@pytest.fixture
def bands():
    Path("june [old]").mkdir()
    return [write(Path("june [old]", f"B{number}.TIF"), band) for number, band in enumerate(read(SHORE16)[:3], 1)]


@pytest.mark.parametrize("wildcard", ["*.TIF", "B?.TIF", "B[1-3].TIF"])
def test_a_wildcard_stands_for_its_files_in_order(bands, wildcard):
    expected, _ = classify("kmeans", bands)
    for word in (os.path.join("june [old]", wildcard), f"IN=june [old]/{wildcard}"):
        labels, result = classify("kmeans", word)
        assert np.array_equal(labels, expected)
        assert list(map(Path, result["inputs"])) == list(map(Path, bands))


def test_a_window_applies_to_every_match(bands):
    assert classify("kmeans", "june [[]old]/*.TIF(1,1,20,30)")[0].shape == (20, 30)


def test_a_name_that_exists_is_no_wildcard():
    shutil.copy(SHORE16, "a[1].tif")
    shutil.copy(SHORE, "a1.tif")
    assert classify("kmeans", "a[1].tif")[0].shape == (256, 256)


def test_a_wildcard_that_matches_nothing_is_reported():
    assert "*.tif does not exist" in refusal("kmeans", "*.tif", "out.tif")


def test_a_match_is_never_the_output():
    for name in ("a.tif", "b.tif"):
        run("kmeans", SHORE16, name)
    assert "matches 2 files" in refusal("majority", "*.tif", "c.tif", "--overwrite", status=2)
    assert "matches 2 files" in refusal("kmeans", SHORE16, "c.tif", "--mask", "*.tif", status=2)
    assert "input" in refusal("kmeans", "*.tif", "--overwrite", status=2)


def test_options_take_wildcards():
    shutil.copy(TRAINING, "sites-2024.geojson")
    expected = report("mindist", SHORE, "a.tif", "--training", "sites-2024.geojson")["classes"]
    assert report("mindist", SHORE, "b.tif", "--training", "sites*")["classes"] == expected


def test_the_home_folder(monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(SHORE16.parent))
    assert classify("kmeans", "~/shore16.tif")[0].shape == (256, 256)
