"""Moments merged from parts equal those of the whole."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from isoclass.stats.moments import CHUNK_VALUES, Moments, merge_into, moments_by_group


@given(st.integers(0, 1000), st.sampled_from(["uint8", "int16", "uint32", "float32", "float64"]), st.integers(0, 200))
def test_groups_merged_across_blocks(seed, dtype, cut):
    random = np.random.default_rng(seed)
    pixels = (random.uniform(0, 255, (3, 200)) + (1e9 if dtype in ("uint32", "float64") else 0)).astype(dtype)
    groups = random.choice(np.uint8([0, 7, 255]), 200)
    totals = {}
    for part in (np.s_[:cut], np.s_[cut:]):
        merge_into(totals, moments_by_group(pixels[:, part], groups[part]))
    assert set(totals) == {0, 7, 255}
    for group, moments in totals.items():
        own = pixels[:, groups == group].astype(float)
        assert moments.count == own.shape[1] and moments.mean == pytest.approx(own.mean(1), rel=1e-14)
        np.testing.assert_allclose(moments.covariance, np.cov(own), atol=1e-4)
        assert np.array_equal([moments.minimum, moments.maximum], [own.min(1), own.max(1)])


def test_a_constant_band_has_exactly_no_variance_across_chunks():
    pixels = np.stack([np.full(CHUNK_VALUES + 3, 0.1), np.arange(CHUNK_VALUES + 3)])
    moments = Moments.of(pixels)
    assert moments.mean[0] == 0.1 and not moments.covariance[0].any()
    assert moments.covariance[1, 1] == pytest.approx(pixels[1].var(ddof=1))
    assert not Moments.of(pixels[:, :1]).covariance.any()
