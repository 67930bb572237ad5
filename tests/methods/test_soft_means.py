"""fuzzy and harmonic."""

import numpy as np
import pytest
import skfuzzy
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from support import SHORE, centroids, classify, populations, read, rows_of, run, write

PART = ("--window", "200,200,60,50")


def start_at(means):
    """A signature file with these means, which are bands by classes."""
    means = np.array(means, np.float64)
    write("start.tif", means[:, None], crs=None)
    words = "--classes", means.shape[1], "--nodata", "none", "--save-signatures", "start.json", "--overwrite"
    run("kmeans", "start.tif", "start-classes.tif", *words)
    return "--signatures", "start.json"


def part_of_shore():
    return read(SHORE)[:, 200:250, 200:260].reshape(6, -1).astype(np.float64)


def test_one_fuzzy_step_by_hand():
    # From 1 and 5, the pixel 2 has memberships 9/10 and 1/10, which weigh 0.81 and 0.01.
    image = write("in.tif", np.array([[1.0, 2, 5]]))
    _, result = classify("fuzzy", image, *start_at([[1, 5]]), "--iterations", 1)
    assert centroids(result).ravel() == pytest.approx([2.62 / 1.81, 5.02 / 1.01])


def test_one_harmonic_step_by_hand():
    # At power 2 a weight is d^-4 / sum(d^-2)^2, and the pixel 2 lies 1 and 9 from the centres.
    image = write("in.tif", np.array([[1.0, 2, 11]]))
    _, result = classify("harmonic", image, *start_at([[1, 11]]), "--iterations", 1, "--power", 2)
    near, far = (81 / 82) ** 2, (1 / 82) ** 2
    assert centroids(result).ravel() == pytest.approx([(1 + 2 * near) / (1 + near), (11 + 2 * far) / (1 + far)])


@pytest.mark.parametrize("fuzziness", [2, 1.3, 3.7])
def test_fuzzy_agrees_with_scikit_fuzzy(fuzziness):
    words = "--classes", 3, "--fuzziness", fuzziness, "--change", 0, "--iterations", 2000, "--membership", "shares.tif"
    labels, result = classify("fuzzy", SHORE, *PART, *words)
    shares = read("shares.tif").reshape(3, -1)
    start = np.eye(3)[labels.ravel() - 1].T
    centres, expected, *_ = skfuzzy.cmeans(part_of_shore(), 3, fuzziness, 1e-10, 2000, init=start)
    assert centroids(result) == pytest.approx(centres, abs=1e-4)
    assert np.abs(shares - expected).max() < 1e-5
    assert np.array_equal(shares.argmax(0) + 1, labels.ravel())


@pytest.mark.parametrize("rule", ["mindist", "maxlik"])
def test_memberships_sum_to_one_and_skip_nodata(rule):
    pixels = part_of_shore().reshape(6, 50, 60).astype(np.float32)
    pixels[2, :7] = np.nan
    classify("fuzzy", write("in.tif", pixels), "--classes", 4, "--membership", "shares.tif", "--assign", rule)
    shares = read("shares.tif")
    assert len(shares) == 4 and np.isnan(shares[:, :7]).all()
    assert np.abs(shares[:, 7:].sum(0) - 1).max() < 1e-6


@pytest.mark.parametrize("power", [3.5, 2.3, 8])
def test_harmonic_ends_at_a_minimum_of_its_objective(power):
    _, result = classify("harmonic", SHORE, *PART, "--classes", 3, "--power", power, "--change", 0, "--iterations", 999)
    pixels = part_of_shore().T

    def objective(centres):
        return np.log((3 / (cdist(pixels, centres.reshape(3, 6)) ** -power).sum(1)).sum())

    best = minimize(objective, centroids(result).ravel() + 0.5, method="BFGS", options={"gtol": 1e-8})
    assert centroids(result).ravel() == pytest.approx(best.x, abs=0.02)


def test_harmonic_recovers_from_a_start_that_traps_kmeans():
    means = np.array([[40, 40], [140, 160], [200, 160]])
    pixels = (np.repeat(means, 1000, axis=0) + np.random.default_rng(0).normal(0, 3, (3000, 2))).T.reshape(2, 30, 100)
    image, start = write("in.tif", pixels), start_at([[38, 42, 170], [40, 40, 160]])
    assert max(populations(classify("kmeans", image, *start)[1])) == 2000
    _, result = classify("harmonic", image, *start)
    assert populations(result) == [1000] * 3
    assert np.abs(centroids(result) - means).max() < 1


@pytest.mark.parametrize("name", ["fuzzy", "harmonic"])
def test_fewer_values_than_classes(name):
    labels, result = classify(name, write("in.tif", np.array([[3, 9, 9, 200]], np.uint8)))
    assert labels.tolist() == [[1, 2, 2, 3]]
    assert "only 3 distinct values" in result["messages"][0]


def test_coinciding_centres_are_reported():
    image = write("in.tif", np.random.default_rng(0).normal(100, 5, (30, 40, 40)))
    assert "nearly coincide" in classify("fuzzy", image, "--classes", 3)[1]["messages"][0]


def test_streaming_every_pixel_passes_over_nan():
    pixels = np.tile(read(SHORE)[3:5], (1, 2, 1)).astype(np.float32)
    pixels[0, 512:] = np.nan
    words = "--classes", 3, "--sample", "all", "--change", 0.01
    _, result = classify("fuzzy", write("in.tif", pixels), *words)
    squares = cdist(rows_of(SHORE)[:, 3:5], centroids(result), "sqeuclidean")
    weights = (1 / squares / (1 / squares).sum(1, keepdims=True)) ** 2
    assert centroids(result) == pytest.approx(weights.T @ rows_of(SHORE)[:, 3:5] / weights.sum(0)[:, None], abs=0.02)
