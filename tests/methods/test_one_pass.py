"""sequential and statistical."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from support import SHORE, blobs, centroids, classify, read, refusal, write


def test_sequential_by_hand():
    # 14 joins 10 (12); 17 is just within reach (13.67); 20 is not; 18 is nearer to 20 (19); 40 is alone.
    image = write("in.tif", np.array([[10, 14, 17], [20, 18, 40]], np.uint8))
    labels, result = classify("sequential", image, "--radius", 5)
    assert centroids(result).ravel() == pytest.approx([41 / 3, 19, 40])
    assert labels.tolist() == [[1, 1, 2], [2, 2, 3]]  # the second pass moves 17
    _, result = classify("sequential", image, "--radius", 5, "--classes", 2)
    assert centroids(result).ravel() == pytest.approx([79 / 5, 40])
    assert result["parameters"]["final_radius"] == pytest.approx(19 - 41 / 3)


def test_sequential_agrees_with_a_plain_loop():
    pixels = read(SHORE)[:, 180:230, 200:260]
    clusters = []
    for pixel in pixels.reshape(6, -1).T.astype(np.float64):
        distances = [np.linalg.norm(total / count - pixel) for total, count in clusters]
        if min(distances, default=np.inf) <= 40.1:
            total, count = clusters[np.argmin(distances)]
            clusters[np.argmin(distances)] = total + pixel, count + 1
        else:
            clusters.append((pixel, 1))
    _, result = classify("sequential", write("in.tif", pixels), "--radius", 40.1, "--classes", 254)
    assert len(clusters) > 5
    assert centroids(result) == pytest.approx(np.array(sorted((total / count for total, count in clusters), key=sum)))


def test_merges_are_wards():
    rows = np.random.default_rng(1).uniform(1, 100, (60, 3))
    groups = fcluster(linkage(rows, "ward"), 5, "maxclust")
    expected = np.array(sorted((rows[groups == group].mean(0) for group in range(1, 6)), key=sum))
    _, result = classify("sequential", write("in.tif", rows.T.reshape(3, 6, 10)), "--radius", 0, "--classes", 5)
    assert centroids(result) == pytest.approx(expected)


def test_stray_pixels_do_not_melt_the_common_covers():
    pixels, truth = blobs(7, seed=3)
    pixels, random = pixels.astype(np.float32), np.random.default_rng(0)
    is_stray = random.random(truth.shape) < 0.02
    pixels[:, is_stray] = random.uniform(0, 500, (4, is_stray.sum()))
    labels, result = classify("sequential", write("in.tif", pixels))
    assert result["parameters"]["final_radius"] > result["parameters"]["radius"]
    assert len({np.bincount(labels[truth == blob]).argmax() for blob in range(7)}) == 7


@pytest.mark.parametrize("name", ["sequential", "statistical"])
@pytest.mark.parametrize("sample", ["all", 50_000])
def test_tiles_and_strips_give_one_result(name, sample):
    pixels = np.tile(read(SHORE)[2:5], (1, 2, 1))[:, :700, :500]
    pixels[:, 300:310, 17:400] = 0
    words = "--sample", sample, "--standardize"
    labels, result = classify(name, write("strips.tif", pixels), *words)
    tiled = write("tiles.tif", pixels, tiled=True, blockxsize=64, blockysize=32, compress="lzw")
    again, other = classify(name, tiled, *words, "--memory", "6M", "--threads", 3)
    assert np.array_equal(labels, again) and np.array_equal(centroids(result), centroids(other))


def test_statistical_by_hand():
    flat, spotted = np.zeros((3, 3)), np.diag([0.0, 9, 0])  # deviations 0 and 3; means 0 and 1
    windows = [flat + 10, spotted + 12, 10 * spotted + 20, spotted + 50]
    image = write("in.tif", np.pad(np.hstack(windows), ((0, 2), (0, 1)), constant_values=99).astype(np.uint8))

    def means(*words):
        return centroids(classify("statistical", image, *words)[1]).ravel()

    assert means("--stdev-range", "0,3.01") == pytest.approx([10, 13, 51])
    assert means("--stdev-range", "1,31") == pytest.approx([13, 30, 51])
    assert means("--stdev-range", "0,3.01", "--classes", 2) == pytest.approx([11.5, 51])
    assert "widen --stdev-range" in refusal("statistical", image, "none.tif", "--stdev-range", "1,2", status=3)


def test_statistical_agrees_with_numpy():
    pixels = read(SHORE)[:, 180:220, 200:241]
    windows = [pixels[:, row : row + 3, column : column + 3] for row in range(0, 38, 3) for column in range(0, 39, 3)]
    means = {tuple(each.mean((1, 2))) for each in windows if each.std((1, 2), ddof=1).max() <= 7.7}
    _, result = classify("statistical", write("in.tif", pixels), "--stdev-range", "0,7.7", "--classes", 254)
    assert len(means) > 10
    assert np.array(sorted(centroids(result).round(6).tolist())) == pytest.approx(np.array(sorted(means)))


@pytest.mark.parametrize("period", [14, 25, 60])
def test_mixed_pixels_make_no_class(period):
    fields = np.array([[40, 60, 50], [150, 120, 190]])
    # Stripes of two fields, with two columns of mixed pixels at each border.
    share = np.convolve(np.arange(242) // period % 2, np.ones(3) / 3, "valid")
    pixels = fields[0, :, None, None] + (fields[1] - fields[0])[:, None, None] * share
    image = write("in.tif", (pixels + np.random.default_rng(0).normal(0, 2, (3, 90, 240))).round().astype(np.uint8))

    def furthest(name):
        return np.linalg.norm(centroids(classify(name, image, "--classes", 4)[1])[:, None] - fields, axis=2).min(1)

    assert furthest("kmeans").max() > 50
    assert len(found := furthest("statistical")) == 2 and found.max() < 1


def test_noise_in_many_bands_does_not_join_covers():
    pixels = np.random.default_rng(0).normal(100, 2, (150, 60, 60))
    pixels[:, 30:] += 1.5  # 18 apart, while pixels lie 24 from their mean
    labels, _ = classify("statistical", write("in.tif", pixels))
    assert not set(labels[:30].ravel()) & set(labels[30:].ravel())


def test_statistical_needs_a_whole_window():
    image = write("in.tif", np.arange(1, 41, dtype=np.uint8).reshape(2, 20))
    assert "no 3 x 3 window" in refusal("statistical", image, "out.tif", status=3)
