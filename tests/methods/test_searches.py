"""evolve and isodata --tune, which judge alike."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score, davies_bouldin_score
from support import SHORE16, blobs, centroids, classify, populations, read, real, refusal, rows_of, write

both = pytest.mark.parametrize("search", [["evolve"], ["isodata", "--tune"]], ids=["evolve", "tune"])


def searched(search, image, *words):
    return classify(search[0], image, *search[1:], *words)


def scores(files, labels, result):
    """The Davies-Bouldin index and the MSE of a map."""
    rows, labels = rows_of(*files)[labels.ravel() != 255], labels[labels != 255]
    return davies_bouldin_score(rows, labels), ((rows - centroids(result)[labels - 1]) ** 2).sum(1).mean()


@both
@pytest.mark.parametrize("count", [3, 5, 8, 12])
def test_it_finds_unequal_blobs(search, count):
    pixels, truth = blobs(count, 800 + count, unequal=True)
    labels, result = searched(search, write("in.tif", pixels))
    assert adjusted_rand_score(truth.ravel(), labels.ravel()) == 1 and not result["messages"]


@both
def test_near_blobs_stay_apart_though_the_index_would_lump_them(search):
    truth = np.repeat([0, 1, 2], [3000, 500, 1500])
    rows = np.array([[30] * 4, [55] * 4, [225] * 4])[truth] + np.random.default_rng(0).normal(0, 3, (5000, 4))
    assert davies_bouldin_score(rows, truth == 2) < davies_bouldin_score(rows, truth)
    labels, result = searched(search, write("in.tif", rows.T.reshape(4, 50, 100)))
    assert np.array_equal(labels.ravel(), truth + 1) and "lump" in result["outcome"]


@both
def test_a_few_outliers_are_no_cluster_unless_allowed(search):
    pixels = blobs(4, seed=820)[0].astype(np.float32)
    pixels[:, 0, :12] = 2000
    image = write("in.tif", pixels)
    assert min(populations(searched(search, image)[1])) >= 60
    assert sorted(populations(searched(search, image, "--min-size", 10)[1])) == [12, 1488, 1500, 1500, 1500]


@both
def test_threads_and_scale_change_nothing(search):
    expected, result = searched(search, SHORE16, "MINMAXCL=5,9", "--threads", 1)
    labels, _ = searched(search, write("in.tif", read(SHORE16) / 1024), "MINMAXCL=5,9", "--threads", 3)
    assert np.array_equal(labels, expected) and 5 <= len(result["classes"]) <= 9


@both
def test_few_distinct_values(search):
    image = write("in.tif", np.resize([0.1, 0.7, 5.3], (30, 40)))
    assert centroids(searched(search, image)[1]).ravel() == pytest.approx([0.1, 0.7, 5.3])
    assert populations(searched(search, image, "MINMAXCL=1,1")[1]) == [1200]
    assert "only 3 distinct values" in refusal(*search, image, "none.tif", "MINMAXCL=4,9", status=3)


@pytest.mark.parametrize("pattern", [None, "etm_olinda/*.tif", "tm5_para/*.TIF", "etm_nc/lsat*"])
def test_evolve_beats_every_kmeans_in_its_range(pattern):
    files = real(pattern) if pattern else [SHORE16]
    labels, result = classify("evolve", files, "MINMAXCL=4,7")
    index, mse = scores(files, labels, result)
    assert result["parameters"]["davies_bouldin"] == pytest.approx(index)
    assert min(each["percent"] for each in result["classes"]) >= 1
    for count in range(4, 8):
        labels, kmeans = classify("kmeans", files, "--classes", count)
        their_index, their_mse = scores(files, labels, kmeans)
        assert index < their_index or min(each["percent"] for each in kmeans["classes"]) < 1
        assert mse <= 1.25 * their_mse or count != len(result["classes"])


def test_evolve_meets_a_minimum_size_that_kmeans_misses():
    assert min(each["percent"] for each in classify("kmeans", SHORE16, "--classes", 6)[1]["classes"]) < 9
    _, result = classify("evolve", SHORE16, "MINMAXCL=6,6", "--min-size", "9%")
    assert len(result["classes"]) == 6 and min(each["percent"] for each in result["classes"]) >= 9


@pytest.mark.parametrize("size", ["30%", "60%"])
def test_evolve_refuses_a_minimum_size_that_cannot_be_met(size):
    image = write("in.tif", np.repeat([[1.0, 2.0]], [90, 10], axis=1))
    assert "lower --min-size" in refusal("evolve", image, "out.tif", "--min-size", size, status=3)


def test_tuning_beats_the_defaults_and_its_thresholds_repeat_the_map():
    words = ["MINMAXCL=4,15", "--min-size", "1%"]
    labels, tuned = classify("isodata", SHORE16, "--tune", *words)
    assert scores([SHORE16], labels, tuned)[0] < scores([SHORE16], *classify("isodata", SHORE16, *words))[0]
    thresholds = [f"{name}={tuned['parameters'][name]}" for name in ("max_stdev", "merge_distance")]
    assert np.array_equal(classify("isodata", SHORE16, *words, *thresholds)[0], labels)


def test_tuning_keeps_a_threshold_that_is_given():
    assert classify("isodata", SHORE16, "--tune", "--max-stdev", 321)[1]["parameters"]["max_stdev"] == 321
    assert "leave out" in refusal("isodata", SHORE16, "b.tif", "--tune", "MAXCLSTD=9", "CLUSDIST=9", status=2)
