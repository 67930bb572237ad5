"""Separability against a case worked by hand, numerical integration and brute force."""

import math
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from signature_support import COVERS, column, random_classes, save, shown
from support import refusal, report, run


def bhattacharyya(means, covariances, i, j):
    average, shift = (covariances[i] + covariances[j]) / 2, means[i] - means[j]
    both, first, second = np.linalg.slogdet([average, covariances[i], covariances[j]])[1]
    return shift @ np.linalg.inv(average) @ shift / 8 + (both - (first + second) / 2) / 2


def scores(means, covariances, bands):
    means, covariances = means[:, bands], covariances[:, bands][:, :, bands]
    return [2 - 2 * math.exp(-bhattacharyya(means, covariances, *pair)) for pair in combinations(range(len(means)), 2)]


def test_one_band_by_hand():
    (pair,) = report("separability", save("s.json", [[10], [13]], [[[1]], [[4]]]))["pairs"]
    distance, divergence = 9 / 2.5 / 8 + math.log(2.5 / 2) / 2, (4 + 0.25 - 2) / 2 + 9 * 1.25 / 2
    assert pair["bhattacharyya"] == pytest.approx(distance) and pair["divergence"] == pytest.approx(divergence)
    assert pair["jeffries_matusita"] == pytest.approx(2 * (1 - math.exp(-distance)))
    assert pair["transformed_divergence"] == pytest.approx(2 * (1 - math.exp(-divergence / 8)))
    assert pair["verdict"] == "poor"


def test_the_measures_are_the_integrals_that_define_them():
    means, covariances = random_classes(3, 3, 2)
    places = np.stack(np.meshgrid(*[np.arange(-14, 14, 0.1)] * 2), -1)
    logs = [multivariate_normal(mean, covariance).logpdf(places) for mean, covariance in zip(means, covariances)]
    pairs = report("separability", save("s.json", means, covariances))["pairs"]
    assert len(pairs) == 3 and sorted(pairs, key=lambda pair: pair["bhattacharyya"]) == pairs
    for pair in pairs:
        p, q = logs[pair["first"] - 1], logs[pair["second"] - 1]
        assert pair["bhattacharyya"] == pytest.approx(-math.log(np.exp((p + q) / 2).sum() / 100))
        assert pair["divergence"] == pytest.approx(((np.exp(p) - np.exp(q)) * (p - q)).sum() / 100)


@pytest.mark.parametrize("count, bands, spread", [(254, 2, 30), (40, 9, 2), (30, 40, 0.5), (30, 33, 0), (14, 100, 9)])
def test_significance_is_the_least_of_all_pairs(count, bands, spread):
    means, covariances = random_classes(count, count, bands, spread)
    means[:, 3:] /= 10
    table = np.full((count, count), 2.0)
    table[np.triu_indices(count, 1)] = scores(means, covariances, list(range(bands)))
    result = report("signatures", save("s.json", means, covariances, count=1000))
    np.testing.assert_allclose(column(result, "significance"), np.minimum(table, table.T).min(1), atol=1e-11)


@pytest.mark.parametrize("size", [1, 3, 6, 7])
def test_best_bands_are_those_of_brute_force(size):
    means, covariances = random_classes(5, 4, 7)
    # Too few pixels for all seven bands must not distort a subset.
    result = report("separability", save("s.json", means, covariances, count=size + 1), "--best", size)
    expected = {bands: scores(means, covariances, list(bands)) for bands in combinations(range(7), size)}
    ranked = sorted(expected, key=lambda bands: -np.mean(expected[bands]))[:10]
    assert result["exhaustive"] and [row["bands"] for row in result["best"]] == (np.array(ranked) + 1).tolist()
    for row, bands in zip(result["best"], ranked):
        assert (row["mean"], row["minimum"]) == pytest.approx((np.mean(expected[bands]), min(expected[bands])))
        assert tuple(row["weakest_pair"]) == list(combinations(range(1, 5), 2))[np.argmin(expected[bands])]


def test_telling_bands_are_found_among_200():
    means, covariances = random_classes(6, 6, 200, 0.01)
    telling = [3, 50, 51, 120, 199]
    means[range(5), telling] = 4
    result = report("separability", save("s.json", means, covariances), "--best", 5, "--top", 2)
    assert not result["exhaustive"] and result["best"][0]["bands"] == [band + 1 for band in telling]
    for row in result["best"]:
        assert row["mean"] == pytest.approx(np.mean(scores(means, covariances, [band - 1 for band in row["bands"]])))


def test_a_hopeless_search_is_refused():
    save("s.json", np.random.default_rng(0).normal(size=(254, 50)))
    assert "would take too long" in refusal("separability", "s.json", "--best", 25, status=3)


def test_chosen_bands_keep_their_numbers_and_agree_with_the_ranking():
    best = report("separability", COVERS, "--bands", "6,2,4", "--exclude", "sand", "--best", 2)["best"][0]
    assert best["names"] == [shown(COVERS)["bands"][band - 1] for band in best["bands"]]
    chosen = report("separability", COVERS, "--bands", ",".join(map(str, best["bands"])), "--exclude", "sand")
    assert (chosen["mean"], chosen["minimum"]) == pytest.approx((best["mean"], best["minimum"]))
    assert len(run("separability", COVERS, "--csv").stdout.splitlines()) == 1 + 15


def test_constant_and_copied_bands_change_nothing():
    means, covariances = random_classes(7, 3, 2)
    mix = np.array([[1, 0], [0, 0], [0, 1], [2, 0]])
    save("s.json", means @ mix.T, mix @ covariances @ mix.T)
    result = report("separability", "s.json")
    assert result["mean"] == pytest.approx(np.mean(scores(means, covariances, [0, 1])))
    assert "band2, band4" in result["messages"][0]
    assert sorted(row["bands"] for row in report("separability", "s.json", "--best", 2)["best"]) == [[1, 3], [3, 4]]
    assert "lower --best" in refusal("separability", "s.json", "--best", 3, status=3)


def test_refusals():
    assert "needs two classes" in refusal("separability", save("one.json", [[1]]))
    assert "fewer than --best 7" in refusal("separability", COVERS, "--best", 7, status=3)
