"""ISODATA without --tune, against the textbook, blobs and k-means."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from support import SHORE, SHORE16, blobs, centroids, classify, populations, read, real, refusal, rows_of, write

INITS = ["diagonal", "principal", "kmeans++"]


def steps(result, key):
    return [step[key] for step in result["history"]]


def line(*values):
    return write("in.tif", np.array([values], np.uint8))


def test_the_case_of_tou_and_gonzalez():
    points = np.array([(0, 0), (1, 1), (2, 2), (4, 3), (5, 3), (4, 4), (5, 4), (6, 5)], np.uint8)
    image = write("in.tif", points.T[:, None])
    classify("kmeans", image, "--classes", 1, "--nodata", "none", "--save-signatures", "one.json")
    words = ["NCLUST=2", "MINCLUST=1", "MAXCLSTD=1", "CLUSDIST=4", "MAXPAIR=1", "INSTAT=one.json", "--nodata", "none"]
    labels, result = classify("isodata", image, *words)
    assert labels.tolist() == [[1, 1, 1, 2, 2, 2, 2, 2]]
    assert np.allclose(centroids(result), [(1, 1), (4.8, 3.8)])
    assert steps(result, "splits")[0] == 1 and sum(steps(result, "merges")) == 0


def test_a_merge_by_hand():
    # The starts 5.9, 28.3 and 50.6 take the three values; the two that lie 12 apart merge, weighted 3 to 1.
    words = ["MINMAXCL=1,3", "--classes", 3, "--max-stdev", 99, "--merge-distance"]
    image = line(10, 10, 10, 22, 59, 59)
    _, result = classify("isodata", image, *words, 12.5)
    assert centroids(result).tolist() == [[13], [59]] and steps(result, "merges")[0] == 1
    assert populations(classify("isodata", image, *words, 12)[1]) == [3, 1, 2]
    assert populations(classify("isodata", image, *words, 12.5, "--max-pairs", 0)[1]) == [3, 1, 2]


def test_a_discard_by_hand():
    words = ["MINMAXCL=1,3", "--classes", 3, "--max-stdev", 99, "--merge-distance", 0, "--min-size", 2]
    _, result = classify("isodata", line(10, 10, 10, 22, 59, 59), *words)
    assert centroids(result).tolist() == [[13], [59]] and steps(result, "discards")[0] == 1


@pytest.mark.parametrize("seed", range(500, 504))
@pytest.mark.parametrize("count", [3, 4, 7, 12])
def test_it_finds_separated_blobs(count, seed):
    pixels, truth = blobs(count, seed)
    labels, _ = classify("isodata", write("in.tif", pixels), "MINMAXCL=2,20")
    assert adjusted_rand_score(truth.ravel(), labels.ravel()) == 1


@pytest.mark.parametrize("init", INITS)
def test_every_start_finds_the_blobs(init):
    pixels, truth = blobs(6, seed=510)
    labels, result = classify("isodata", write("in.tif", pixels), "MINMAXCL=2,20", "--init", init)
    assert adjusted_rand_score(truth.ravel(), labels.ravel()) == 1 and result["parameters"]["init"] == init


@pytest.mark.parametrize("pattern", [None, "etm_olinda/*.tif", "tm5_para/*.TIF", "etm_nc/lsat*", "l8_224078/*.TIF"])
def test_its_error_is_near_that_of_kmeans(pattern):
    files = real(pattern) if pattern else [SHORE]
    _, result = classify("isodata", files)
    _, kmeans = classify("kmeans", files, "--classes", len(result["classes"]))
    assert steps(result, "mse")[-1] <= 1.15 * steps(kmeans, "mse")[-1]


@pytest.mark.parametrize(
    ("words", "fewest", "most"),
    [
        ("MINMAXCL=6,9 --max-stdev 0 --merge-distance 0", 6, 9),
        ("MINMAXCL=6,9 --max-stdev 1e9 --merge-distance 1e9", 6, 6),
        ("MINMAXCL=6,9 --min-size 60%", 6, 9),
        ("MINMAXCL=6,9 --iterations 1", 6, 9),
        ("MINMAXCL=6,9 --iterations 2 --min-size 30%", 6, 9),
        ("MINMAXCL=7,7", 7, 7),
        ("MINMAXCL=1,1", 1, 1),
        ("MINMAXCL=250,254 --sample 5000", 250, 254),
        ("--classes 8", 4, 8),
    ],
)
def test_the_count_stays_in_range(words, fewest, most):
    _, result = classify("isodata", SHORE16, *words.split())
    assert all(fewest <= count <= most for count in [len(result["classes"]), *steps(result, "clusters")])
    assert min(populations(result)) > 0


@pytest.mark.parametrize("factor", [1024, 1 / 1024])
def test_the_scale_of_the_image_changes_nothing(factor):
    expected, plain = classify("isodata", SHORE16)
    labels, scaled = classify("isodata", write("in.tif", read(SHORE16) * np.float32(factor)))
    assert np.array_equal(labels, expected)
    assert plain["parameters"]["max_stdev"] == pytest.approx(0.25 * rows_of(SHORE16).std(0, ddof=1).max())
    assert scaled["parameters"]["merge_distance"] == pytest.approx(2 * factor * plain["parameters"]["max_stdev"])


def test_fewer_distinct_values_than_clusters():
    image = write("in.tif", np.resize([0.1, 0.7, 5.3], (30, 40)))
    assert "only 3 distinct values" in refusal("isodata", image, "none.tif", status=3)
    assert centroids(classify("isodata", image, "MINMAXCL=3,20")[1]).ravel() == pytest.approx([0.1, 0.7, 5.3])
    assert populations(classify("isodata", line(7, 7, 7), "MINMAXCL=1,5")[1]) == [3]


def test_sample_all_streams_every_pixel():
    pixels, truth = blobs(5, seed=520)
    image = write("in.tif", np.tile(pixels, (1, 8, 7)))
    labels, result = classify("isodata", image, "MINMAXCL=2,20", "--sample", "all", "--memory", "8M")
    assert result["parameters"]["sample"] == labels.size
    assert adjusted_rand_score(np.tile(truth, (8, 7)).ravel(), labels.ravel()) == 1
    rows = rows_of(image)
    assert np.allclose(centroids(result), [rows[labels.ravel() == id].mean(0) for id in range(1, 6)], rtol=1e-12)


def test_given_means_are_the_start():
    image = write("in.tif", blobs(6, seed=530)[0])
    expected, _ = classify("kmeans", image, "--classes", 6, "--save-signatures", "six.json")
    labels, result = classify("isodata", image, "--signatures", "six.json")
    assert np.array_equal(labels, expected) and set(steps(result, "clusters")) == {6}
    assert len(classify("isodata", image, "--signatures", "six.json", "MINMAXCL=9,12")[1]["classes"]) == 9
    assert "raise MINMAXCL" in refusal("isodata", image, "b.tif", "INSTAT=six.json", "MINMAXCL=2,5", status=2)


def test_a_starting_count_outside_the_range_is_refused():
    assert "within MINMAXCL" in refusal("isodata", SHORE16, "out.tif", "--classes", 9, "MINMAXCL=2,5", status=2)
