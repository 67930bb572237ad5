"""Principal components against scikit-learn and a case worked by hand."""

from pathlib import Path

import numpy as np
import pytest
import rasterio
from signature_support import COVERS, TRANSFORM
from sklearn.decomposition import PCA
from support import SHORE, SHORE16, read, refusal, report, rows_of, run, write


def pca(*words):
    result = report("pca", *words, "OUT=out.tif", "--overwrite")
    return rows_of("out.tif"), result


def test_points_on_a_line_by_hand():
    write("in.tif", np.array([[[1, 4, 7, 99]], [[2, 6, 10, 0]]], np.int16), nodata=0)
    scores, result = pca("in.tif")
    np.testing.assert_allclose(scores, [[-5, 0], [0, 0], [5, 0], [np.nan, np.nan]], atol=1e-12)
    first = result["components"][0]
    assert [first["variance"], first["percent"], *first["loadings"]] == pytest.approx([25, 100, 0.6, 0.8])
    assert "PC2 would hold only rounding errors" in result["messages"][0]


@pytest.mark.parametrize("words", [[], ["--standardize"], ["--sample", "all", "--memory", "1M"]], ids=str)
def test_scikit_learn_agrees(words):
    scores, result = pca(SHORE16, "--components", 4, *words)
    pixels = rows_of(SHORE16)
    pixels /= pixels.std(0, ddof=1) if "--standardize" in words else 1
    model = PCA(4, svd_solver="full").fit(pixels)
    np.testing.assert_allclose(scores, model.transform(pixels), rtol=1e-6, atol=1e-8)
    percents = [each["percent"] for each in result["components"]]
    assert percents == pytest.approx(100 * model.explained_variance_ratio_) and result["messages"] == []
    with rasterio.open("out.tif") as image, rasterio.open(SHORE16) as source:
        assert (image.crs, image.transform) == (source.crs, source.transform) and np.isnan(image.nodata)
        assert image.descriptions == ("PC1", "PC2", "PC3", "PC4") and image.dtypes[0] == "float32"


def test_many_bands_and_a_share_of_the_variance():
    random = np.random.default_rng(0)
    pixels = random.normal(size=(200, 5)) @ random.normal(size=(5, 6000)) + random.normal(1e4, 0.01, (200, 6000))
    scores, _ = pca(write("in.tif", pixels.reshape(200, 60, 100)), "--components", "99.9%")
    np.testing.assert_allclose(scores, PCA(5, svd_solver="full").fit_transform(pixels.T), atol=1e-5)


def test_a_saved_transform_matches_bands_by_name():
    expected, _ = pca(SHORE, "--components", 3, "--standardize", "--save-transform", "t.json")
    names, pixels = ("B02", "B03", "B04", "B08", "B11", "B12"), read(SHORE)[:, :100]
    files = [write(f"x_{name}.tif", band, nodata=0) for name, band in zip(names, pixels)]
    scores, result = pca(*files[::-1], "--transform", "t.json", "--components", 2)
    assert np.array_equal(scores, expected[: len(scores), :2]) and result["bands"] == list(names)


def test_version_1_still_opens():
    expected = PCA(3, svd_solver="full").fit_transform(rows_of(SHORE))
    np.testing.assert_allclose(pca(SHORE, "--transform", TRANSFORM)[0], expected, atol=1e-4)


def test_threads_memory_tiling_and_scale_change_nothing():
    expected, _ = pca(SHORE, "--sample", 5000, "--threads", 1)
    write("tiles.tif", read(SHORE) * np.float32(1024), tiled=True, blockxsize=64, blockysize=48, compress="lzw")
    assert np.array_equal(pca("tiles.tif", "--sample", 5000, "--threads", 3, "--memory", "4M")[0], 1024 * expected)


def test_a_band_that_swamps_the_rest_is_named():
    pixels = np.random.default_rng(0).normal(size=(3, 20, 20)) * [[[1]], [[1000]], [[1]]]
    assert "--standardize" in run("pca", write("in.tif", pixels), "out.tif").stderr


@pytest.mark.parametrize(
    "words, status, cause",
    [
        ([SHORE, "--components", 7], 3, "only 6 components"),
        ([SHORE, "--components", 0], 2, "from 1"),
        ([SHORE, "--transform", "t.json", "--components", "99.99%"], 3, "only 3 components"),
        ([SHORE, "--transform", "t.json", "--bands", "1-5"], 1, "is for 6 bands"),
        ([SHORE, "--transform", "t.json", "--standardize"], 2, "its own weights"),
        ([SHORE, "--transform", "t.json", "--save-transform", "t.json", "--overwrite"], 1, "is an input"),
        ([SHORE, "--transform", COVERS], 1, "isoclass-pca"),
        (["dim.tif", "--transform", "t.json"], 1, "same units"),
        (["flat.tif"], 3, "all alike"),
        (["flat.tif", "--nodata", 1, "--sample", "all"], 1, "no valid pixel"),
        (["flat.tif", "--nodata", 1, "--transform", "t.json"], 1, "no valid pixel"),
    ],
)
def test_refusals(words, status, cause):
    Path("t.json").write_text(TRANSFORM.read_text())
    write("dim.tif", read(SHORE)[:, :50] / np.float32(255))
    write("flat.tif", np.ones((6, 2, 2), np.uint8))
    assert cause in refusal("pca", *words, "OUT=out.tif", status=status)
