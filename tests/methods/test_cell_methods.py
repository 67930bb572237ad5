"""rgb and ngclus."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score
from support import SHORE, SHORE16, blobs, centroids, classify, populations, read, refusal, rows_of, write

from isoclass.kernels.adjacency import Adjacency


def test_rgb_by_hand():
    # The last pixel is 60 from the first class and 75 from the second by city blocks, but 60 and 43 as the crow flies.
    rows = [[8, 8, 8], [12, 12, 12], [95, 35, 35], [95, 35, 35], [95, 35, 35], [70, 10, 10]]
    labels, result = classify("rgb", write("in.tif", np.array(rows, np.uint8).T[:, None]), "--min-size", 2)
    assert labels.tolist() == [[1, 1, 2, 2, 2, 1]]
    assert centroids(result).tolist() == [[10, 10, 10], [95, 35, 35]]
    assert [each["significance"] for each in result["classes"]] == [1, 1.5]


@pytest.mark.parametrize(("sections", "least"), [((32, 32, 32), 600), ((7, 50, 256), 20)])
def test_rgb_agrees_with_numpy(sections, least):
    words = "--bands", "3,4,5", "--sections", ",".join(map(str, sections)), "--min-size", least
    labels, result = classify("rgb", SHORE, *words)
    rows = rows_of(SHORE)[:, 2:5]
    keys = np.ravel_multi_index((rows * sections // 256).astype(int).T, sections)
    counts = np.bincount(keys)
    cells = [cell for cell in np.argsort(-counts, kind="stable")[:254] if counts[cell] >= least]
    cells.sort(key=lambda cell: rows[keys == cell].mean(0).sum())
    means = np.array([rows[keys == cell].mean(0) for cell in cells])
    assert centroids(result) == pytest.approx(means)
    of_cell = np.zeros(len(counts), int)
    of_cell[cells] = np.arange(1, len(cells) + 1)
    inside, labels = of_cell[keys] > 0, labels.ravel()
    assert np.array_equal(labels[inside], of_cell[keys][inside])
    distances = cdist(rows[~inside], means, "cityblock")
    assert (distances[np.arange(len(distances)), labels[~inside] - 1] <= distances.min(1) + 1e-9).all()


def test_rgb_refusals():
    assert "choose three with --bands" in refusal("rgb", SHORE, "out.tif", status=2)
    assert "lower --min-size" in refusal("rgb", SHORE, "out.tif", "-b", "1-3", "--min-size", "90%", status=3)


@pytest.mark.parametrize("name", ["rgb", "ngclus"])
def test_byte_data_is_needed_however_it_is_stored(name):
    assert "isoclass scale" in refusal(name, SHORE16, "out.tif", "--bands", "1-3")
    pixels = read(SHORE)[2:5, :200]
    pixels[:, :9] = 0
    expected, _ = classify(name, write("byte.tif", pixels, nodata=0))
    floats = write("float.tif", np.where(pixels == 0, np.nan, pixels).astype(np.float32))
    assert np.array_equal(classify(name, floats)[0], expected)


def classes_of_levels(counts, *words):
    """Of a band whose grey levels from 1 have these counts."""
    values = np.repeat(np.arange(1, len(counts) + 1), counts).astype(np.uint8)
    labels, _ = classify("ngclus", write("in.tif", values[None]), "--nlevbin", 1, *words)
    return labels[0, np.unique(values, return_index=True)[1]].tolist()


def test_ngclus_by_hand():
    counts = [1, 9, 4, 2, 6, 12, 3, 4, 1]  # the 2 climbs to the 6, and the 3 to the 12
    assert classes_of_levels(counts, "--min-size", 1) == [1, 1, 1, 2, 2, 2, 2, 3, 3]
    assert classes_of_levels(counts, "--min-size", 6) == [1, 1, 1, 2, 2, 2, 2, 2, 2]
    assert classes_of_levels(counts, "--min-size", 1, "--classes", 2) == [1, 1, 1, 2, 2, 2, 2, 2, 2]


def test_a_plateau_is_one_class_and_a_ledge_is_none():
    assert classes_of_levels([5, 5, 5, 5, 1, 3, 3, 3, 8], "--min-size", 1) == [1, 1, 1, 1, 1, 2, 2, 2, 2]


def test_an_island_joins_the_nearest_cell_and_not_the_nearest_mean():
    counts = [90, 20, 9, 8, 7, 6, 5, 4, 0, 1, 0, 0, 0, 50]
    assert classes_of_levels(counts, "--min-size", 2) == [1] * 9 + [2]


@pytest.mark.parametrize(("bands", "levels"), [(1, 256), (2, 30), (7, 4), (19, 3)])
def test_adjacency_agrees_with_all_distances(bands, levels):
    cells = np.unique(np.random.default_rng(bands).integers(256 - levels, 256, (1500, bands)).astype(np.uint8), axis=0)
    found = sorted(tuple(pair) for pairs in Adjacency(cells).pairs() for pair in pairs.tolist())
    touching = np.argwhere(np.triu(cdist(cells, cells, "chebyshev") == 1)).tolist()
    assert found == [(one, other, np.count_nonzero(cells[one] != cells[other])) for one, other in touching]


def test_ngclus_agrees_with_a_plain_climb():
    random = np.random.default_rng(0)
    cells = list(itertools.product(range(1, 7), repeat=3))
    counts = dict(zip(cells, random.permutation(len(cells)) + 1))  # all different, so there is no plateau

    def top(cell):
        around = [other for other in cells if np.abs(np.subtract(other, cell)).max() == 1]
        best = max(around, key=lambda other: (counts[other] - counts[cell]) / np.linalg.norm(np.subtract(other, cell)))
        return top(best) if counts[best] > counts[cell] else cell

    repeats = list(counts.values())
    rows = np.repeat(cells, repeats, axis=0) * 10 + random.integers(0, 10, (sum(repeats), 3))
    image = write("in.tif", rows.T[:, None].astype(np.uint8))
    labels, result = classify("ngclus", image, "--nlevbin", 10, "--min-size", 1, "--classes", 254)
    assert len(result["classes"]) > 5
    assert adjusted_rand_score(np.repeat([cells.index(top(cell)) for cell in cells], repeats), labels[0]) == 1
    assert centroids(result)[0] == pytest.approx(rows[labels[0] == 1].mean(0))


@pytest.mark.parametrize(("side", "noise"), [(60, 0.05), (300, 0.08)])
def test_ngclus_separates_crescents(side, noise):
    rows, truth = make_moons(side * side, noise=noise, random_state=7)
    image = write("in.tif", (60 * rows + [95, 110]).round().astype(np.uint8).T.reshape(2, side, side))
    assert adjusted_rand_score(truth, classify("kmeans", image, "--classes", 2)[0].ravel()) < 0.4
    for words in ([], ["--nlevbin", 6, "--classes", 2]):
        assert adjusted_rand_score(truth, classify("ngclus", image, *words)[0].ravel()) > 0.99


def test_a_stretch_makes_no_false_peaks():
    rows = np.random.default_rng(0).normal(np.repeat([10, 38], 20_000), 3, (2, 40_000)).clip(1, 51).round()
    _, result = classify("ngclus", write("in.tif", (5 * rows).astype(np.uint8).reshape(2, 200, 200)))
    assert populations(result) == [20_000] * 2


def test_ngclus_retries_at_another_width():
    image = write("in.tif", blobs(3, seed=1)[0])
    _, result = classify("ngclus", image, "--nlevbin", "200,10,200")
    assert [each["width"] for each in result["history"]] == [200, 10]
    assert populations(result) == [1500] * 3


def test_ngclus_with_many_bands():
    random = np.random.default_rng(0)
    covers = np.repeat(random.integers(40, 210, (60, 3)), 20, axis=1)[:, :, None]
    image = write("in.tif", (covers + random.normal(0, 0.5, (60, 60, 50))).round().astype(np.uint8))
    assert populations(classify("ngclus", image)[1]) == [1000] * 3
    noise = write("noise.tif", random.integers(1, 256, (60, 60, 50)).astype(np.uint8))
    assert "fewer bands" in refusal("ngclus", noise, "none.tif", status=3)
