import numpy as np
import pytest
from scipy import optimize, stats
from skimage.filters import threshold_isodata
from support import SHORE, SHORE16, centroids, classify, read, refusal, write


def test_by_hand():
    image = write("in.tif", np.array([[1, 2, 3, 10, 12, 40, 44]], np.uint8))
    labels, result = classify("threshold", image)
    assert labels.tolist() == [[1, 1, 1, 1, 1, 2, 2]]
    assert result["parameters"]["thresholds"] == pytest.approx([(5.6 + 42) / 2])
    labels, result = classify("threshold", image, "--classes", 3)
    assert labels.tolist() == [[1, 1, 1, 2, 2, 3, 3]]
    assert result["parameters"]["thresholds"] == [6.5, 26.5]


@pytest.mark.parametrize(("image", "band"), [(SHORE, 1), (SHORE, 4), (SHORE16, 3)])
def test_it_is_one_of_scikit_images_thresholds(image, band):
    labels, result = classify("threshold", image, "--bands", band)
    values, (threshold,) = read(image)[band - 1], result["parameters"]["thresholds"]
    assert int(threshold) in threshold_isodata(values, return_all=True)
    assert np.array_equal(labels, 1 + (values > threshold))


def test_every_pixel_of_any_type_counts():
    values = np.random.default_rng(0).standard_t(3, (800, 700)) * 1e-3 - 7
    labels, result = classify("threshold", write("in.tif", values), "--classes", 5, "--memory", "4M")
    means = np.array([values[labels == label].mean() for label in range(1, 6)])
    assert centroids(result).ravel() == pytest.approx(means, abs=1e-6)
    assert result["parameters"]["thresholds"] == pytest.approx((means[1:] + means[:-1]) / 2, abs=1e-6)


def speckle(means, shares, looks):
    random = np.random.default_rng(0)
    truth = random.choice(len(means), (400, 400), p=shares)
    return write("in.tif", random.gamma(looks, np.array(means)[truth] / looks).astype(np.float32)), truth + 1


@pytest.mark.parametrize(
    ("means", "shares", "looks"),
    [([0.02, 0.2], [0.3, 0.7], 4), ([10, 200], [0.5, 0.5], 1), ([1, 5, 30], [0.2, 0.5, 0.3], 8)],
)
def test_gamma_finds_the_bayes_thresholds_in_speckle(means, shares, looks):
    image, truth = speckle(means, shares, looks)
    labels, result = classify("threshold", image, "--model", "gamma", "--classes", len(means))

    def lead(value, lower):
        logs = np.log(shares) + stats.gamma.logpdf(value, looks, scale=np.divide(means, looks))
        return logs[lower] - logs[lower + 1]

    bayes = [optimize.brentq(lead, means[lower], means[lower + 1], (lower,)) for lower in range(len(means) - 1)]
    assert result["parameters"]["thresholds"] == pytest.approx(bayes, rel=0.03)
    assert result["parameters"]["gamma_shapes"] == pytest.approx([looks] * len(means), rel=0.05)
    assert np.array_equal(labels, 1 + np.searchsorted(result["parameters"]["thresholds"], read(image)[0]))
    by_means, _ = classify("threshold", image, "--classes", len(means))
    assert (labels != truth).mean() < 0.5 * (by_means != truth).mean()


@pytest.mark.parametrize("model", ["mean", "gamma"])
@pytest.mark.parametrize(("values", "expected"), [([0, 7, 7, 90], [1, 2, 2, 3]), ([5, 5], [1, 1])])
def test_fewer_values_than_classes(model, values, expected):
    image = write("in.tif", np.array([values], np.int16))
    labels, result = classify("threshold", image, "--classes", 4, "--model", model)
    assert labels.tolist() == [expected]
    assert f"only {len(set(expected))} distinct value" in result["messages"][0]


def test_refusals():
    assert "choose it with --bands" in refusal("threshold", SHORE, "out.tif", status=2)
    decibels = write("in.tif", np.array([[-20.0, -5, -6]]))
    assert "negative values" in refusal("threshold", decibels, "out.tif", "--model", "gamma", status=3)
