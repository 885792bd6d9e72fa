import numpy as np
import pytest
import scipy.stats
import torch
from hypothesis import given
from hypothesis import strategies as st

from sim.metrics import psnr_db
from sim.support.statistics import RunningMean, clustered_mean, proportion


def test_psnr_is_per_image_and_per_region():
    originals, masks = torch.zeros(2, 3, 10, 10), torch.zeros(2, 10, 10, dtype=torch.bool)
    masks[:, 0] = True
    images = masks[:, None] * torch.tensor([0.1, 0.01]).view(2, 1, 1, 1) + originals
    assert psnr_db(images, originals, masks).tolist() == pytest.approx([20, 40])
    assert psnr_db(images, originals).tolist() == pytest.approx([30, 50])


def test_a_running_mean_gives_students_interval():
    values, mean = np.random.default_rng(0).uniform(size=30), RunningMean()
    for part in np.split(values, 3):
        mean.add(part)
    expected = scipy.stats.ttest_1samp(values, 0).confidence_interval()
    assert (mean.estimate().ci_low, mean.estimate().ci_high) == pytest.approx(expected)


@given(hits=st.integers(0, 40))
def test_a_proportion_gives_the_exact_binomial_interval(hits):
    estimate = proportion(hits / 40, 40)
    assert (estimate.ci_low, estimate.ci_high) == pytest.approx(scipy.stats.binomtest(hits, 40).proportion_ci())


def test_repeating_a_unit_does_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=30)
    once, repeated = clustered_mean(values, range(30)), clustered_mean(values.repeat(9), np.arange(30).repeat(9))
    assert vars(repeated) == pytest.approx(vars(once))
    assert once.ci_high - once.ci_low == pytest.approx(2 * 1.96 * values.std() / 30**0.5, rel=0.1)
