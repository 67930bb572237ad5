"""nclasses: its indices against scikit-learn and by hand, and its advice against blobs."""

import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn import metrics
from support import SHORE16, blobs, centroids, classify, read, refusal, report, rows_of, run, write

INDICES = ["davies_bouldin", "calinski_harabasz", "xie_beni", "silhouette"]


def column(result, key):
    return [row[key] for row in result["counts"]]


def test_a_case_by_hand():
    # Means 2 and 12 with radii 1 and 2; the squares are 10 within the clusters and 100 between them.
    result = report("nclasses", write("in.tif", np.array([[1, 3, 10, 14]], np.uint8)), "MINMAXCL=1,2")
    one, two = result["counts"]
    assert one["mse"] == 110 / 4 and [one[name] for name in INDICES] == [None] * 4
    assert two["mse"] == 10 / 4 and two["centroids"] == [[2], [12]]
    silhouette = np.mean([9 / 11, 7 / 9, 4 / 8, 8 / 12])
    assert [two[name] for name in INDICES] == pytest.approx([3 / 10, 100 / (10 / 2), 10 / (4 * 100), silhouette])


@pytest.mark.parametrize("words", [[], ["--standardize"], ["--method", "fuzzy"], ["--method", "harmonic"]])
def test_the_indices_agree_with_scikit_learn(words):
    image = write("in.tif", read(SHORE16)[:, 60:100, 50:100])
    rows = rows_of(image)
    scales = 1 / rows.std(0, ddof=1) if "--standardize" in words else 1
    result = report("nclasses", image, "MINMAXCL=2,9", *words)
    assert column(result, "classes") == list(range(2, 10))
    for row in result["counts"]:
        labels, distances = metrics.pairwise_distances_argmin_min(rows * scales, np.array(row["centroids"]) * scales)
        assert row["mse"] == pytest.approx((distances**2).mean())
        for name in ("davies_bouldin", "calinski_harabasz", "silhouette"):
            assert row[name] == pytest.approx(getattr(metrics, f"{name}_score")(rows * scales, labels))
    for name, pick in zip(INDICES, [np.argmin, np.argmax, np.argmin, np.argmax]):
        assert result["best"][name] == 2 + pick(column(result, name))


@pytest.mark.parametrize("method", ["kmeans", "fuzzy", "harmonic"])
def test_a_count_has_the_clusters_that_its_command_gives(method):
    (row,) = report("nclasses", SHORE16, "MINMAXCL=5,5", "--method", method)["counts"]
    assert np.allclose(row["centroids"], centroids(classify(method, SHORE16, "--classes", 5)[1]), rtol=1e-12)


@pytest.mark.parametrize("count", range(2, 13))
def test_it_finds_the_count_of_unequal_blobs(count):
    result = report("nclasses", write("in.tif", blobs(count, 700 + count, unequal=True)[0]))
    assert result["recommended"] == count and "clear gap" in result["reason"] and not result["messages"]


def test_it_finds_the_count_of_blobs_that_touch():
    pixels = blobs(6, seed=720)[0] + np.random.default_rng(0).normal(0, 12, (4, 90, 100))
    result = report("nclasses", write("in.tif", pixels))
    assert result["recommended"] == 6 and "touch" in result["reason"]


def test_a_few_far_outliers_add_one_class_and_hide_none():
    pixels = blobs(6, seed=720)[0] + np.random.default_rng(0).normal(0, 12, (4, 90, 100))
    pixels[:, 0, :5] = 5000
    assert report("nclasses", write("in.tif", pixels))["recommended"] == 7


def test_the_knee_is_the_sharpest_angle_and_the_text_shows_it():
    result = report("nclasses", SHORE16)
    errors = np.array(column(result, "mse"))
    legs = np.diff(np.column_stack([np.linspace(0, 1, 19), errors / np.ptp(errors)]), axis=0)
    legs /= np.linalg.norm(legs, axis=1, keepdims=True)
    knee = 3 + (legs[:-1] * legs[1:]).sum(1).argmin()
    assert result["best"]["knee"] == knee

    text = run("nclasses", SHORE16).stdout
    bars = [line for line in text.splitlines() if line[3:5] == " |"]
    assert [bar.count("#") for bar in bars] == np.rint(60 * errors / errors[0]).tolist()
    assert "<- knee" in bars[knee - 2] and "recommended" in bars[result["recommended"] - 2]
    assert text.count("*") == 5 and f"Recommended: {result['recommended']} classes." in text
    table = list(csv.DictReader(run("nclasses", SHORE16, "--csv").stdout.splitlines()))
    assert [float(row["mse"]) for row in table] == errors.tolist()


def test_a_range_that_stops_short_says_so():
    result = report("nclasses", write("in.tif", blobs(5, seed=730)[0]), "MINMAXCL=2,5")
    assert result["recommended"] == 5 and "raise MINMAXCL" in result["reason"]


def test_threads_and_scale_change_nothing():
    expected = report("nclasses", SHORE16, "--sample", 9000, "--threads", 1)
    result = report("nclasses", write("in.tif", read(SHORE16) / 1024), "--sample", 9000, "--threads", 3)
    assert all(column(result, name) == column(expected, name) for name in INDICES)


def test_sample_all_measures_every_pixel():
    pixels, truth = blobs(3, seed=740)
    image = write("in.tif", np.tile(pixels, (1, 12, 7)))
    result = report("nclasses", image, "MINMAXCL=2,3", "--sample", "all", "--threads", 2)
    assert result["parameters"]["sample"] == 84 * truth.size
    expected = metrics.calinski_harabasz_score(rows_of(image), np.tile(truth, (12, 7)).ravel())
    assert column(result, "calinski_harabasz")[-1] == pytest.approx(expected)


def test_few_distinct_values_end_the_range():
    image = write("in.tif", np.resize([0.1, 0.7, 5.3], (30, 40)))
    result = report("nclasses", image)
    assert column(result, "classes") == [2, 3] and result["recommended"] == 3
    assert "only 3 distinct values" in result["messages"][0]
    assert "lower MINMAXCL" in refusal("nclasses", image, "MINMAXCL=4,9", status=3)
    assert report("nclasses", write("flat.tif", np.full((9, 9), 7.0)), "MINMAXCL=1,9")["recommended"] == 1


def test_the_plot_shows_what_the_report_says():
    result = report("nclasses", SHORE16, "MINMAXCL=1,9", "--plot", "counts.svg")
    texts = [each.text for each in ElementTree.parse("counts.svg").iterfind(".//{*}text")]
    assert [text for text in texts if text.startswith("best")] == [f"best: {result['best'][name]}" for name in INDICES]
    assert {f"knee: {result['best']['knee']}", f"recommended: {result['recommended']}"} <= set(texts)
    assert "--overwrite" in refusal("nclasses", SHORE16, "--plot", "counts.svg")
    assert ".png or .svg" in refusal("nclasses", SHORE16, "--plot", "counts.tif", status=2)
