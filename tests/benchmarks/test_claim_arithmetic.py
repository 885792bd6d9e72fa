"""The claims' intervals, against draws from the two normal estimates."""

import numpy as np
import pytest

from benchmarks.paper_claims.parts import lower_by, minus
from sim.support.statistics import Estimate


@pytest.mark.parametrize(("combine", "exact"), [(minus, np.subtract), (lower_by, lambda a, b: 1 - a / b)])
def test_an_interval_holds_95_percent_of_the_draws(combine, exact):
    means, errors = (0.25, 0.45), (0.004, 0.009)
    found = combine(*(Estimate(m, m - 1.96 * e, m + 1.96 * e, 30) for m, e in zip(means, errors, strict=True)))
    draws = exact(*np.random.default_rng(0).normal(means, errors, (200_000, 2)).T)
    assert found.value == pytest.approx(exact(*means))
    assert [found.ci_low, found.ci_high] == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=1e-3)
