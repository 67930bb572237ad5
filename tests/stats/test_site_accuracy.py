"""The uncertainty of an accuracy on sites."""

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

from isoclass.stats.site_accuracy import SiteTally


def random_tally(random, site_count):
    """Sites of very unequal sizes, most of them nearly all right or all wrong. On average 75% are right."""
    sizes = np.ceil(random.lognormal(3, 1, site_count))
    right = sizes * random.beta(0.6, 0.2, site_count)
    members = np.arange(site_count) % 2
    pixels = np.zeros((site_count, 3))
    pixels[np.arange(site_count), members] = right
    pixels[np.arange(site_count), 1 - members] = sizes - right
    return SiteTally(pixels, members)


@pytest.mark.parametrize(("site_count", "widest"), [(8, 0.8), (40, 0.4), (400, 0.13)])
def test_the_interval_holds_the_truth_as_often_as_it_says(site_count, widest):
    random = np.random.default_rng(0)
    lows, highs = np.transpose([random_tally(random, site_count).interval() for _ in range(300)])
    assert ((lows < 0.75) & (highs > 0.75)).mean() > 0.92 and (highs - lows).mean() < widest


def test_a_few_faultless_sites_leave_doubt():
    low, high = SiteTally(np.array([[500.0, 0, 0], [0, 500, 0]] * 3), np.array([0, 1] * 3)).interval()
    assert 0.5 < low < 0.85 and high == pytest.approx(1)


def test_the_merit_without_a_site():
    tally = random_tally(np.random.default_rng(0), 6)
    truth = np.repeat(tally.members[1:], 2)
    labels = np.tile([0, 1], 5)
    weights = tally.pixels[1:, :2].ravel()
    overall = accuracy_score(truth, labels, sample_weight=weights)
    mean_f1 = f1_score(truth, labels, sample_weight=weights, average="macro")
    assert tally.merits_without_each()[0] == pytest.approx(overall + mean_f1)
