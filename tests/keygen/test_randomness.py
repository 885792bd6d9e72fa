from functools import cache

import numpy as np
import pytest

from keygen.randomness import counts, structure
from keygen.randomness.suite import LEVEL, nist_p_values


@cache
def bits_of_e(count=1_000_000):
    def terms(low, high):
        if high - low == 1:
            return 1, high
        (first, below), (second, above) = terms(low, (low + high) // 2), terms((low + high) // 2, high)
        return first * above + second, below * above

    total, factorial = terms(0, 72_000)
    return np.array(list(bin(((total + factorial) << count - 2) // factorial)[2:])) == "1"


# The standard's own results for the first million bits of e, from its appendix B.
@pytest.mark.parametrize(
    ("test", "place", "expected"),
    [
        (counts.frequency, 0, 0.953749),
        (lambda bits: counts.block_frequency(bits, 128), 0, 0.211072),
        (counts.runs, 0, 0.561917),
        (counts.longest_run, 0, 0.718945),
        (counts.non_overlapping_templates, 0, 0.078790),
        (counts.serial, 0, 0.766182),
        (counts.approximate_entropy, 0, 0.700073),
        (structure.cumulative_sums, 0, 0.669887),
        (structure.cumulative_sums, 1, 0.724266),
        (structure.spectral, 0, 0.847187),
        (structure.matrix_rank, 0, 0.306156),
        (structure.universal, 0, 0.282568),
        (structure.linear_complexity, 0, 0.826335),
        (structure.random_excursions, 4, 0.786868),
        (structure.random_excursions_variant, 8, 0.826009),
    ],
)
def test_the_standards_results_for_e(test, place, expected):
    assert test(bits_of_e())[place] == pytest.approx(expected, abs=2e-4)


def test_overlapping_templates_notice_clumps_of_ones():
    assert counts.overlapping_template(bits_of_e())[0] > LEVEL
    assert counts.overlapping_template(bits_of_e() | (np.arange(1_000_000) % 3000 < 9))[0] < 1e-6


@pytest.mark.parametrize("length", [128, 3000])
def test_random_bits_fail_at_about_the_level(length):
    draws = np.random.default_rng(0).random((400, length)) < 0.5
    failed = np.mean([[value < LEVEL for value in nist_p_values(bits).values()] for bits in draws], 0)
    assert failed.max() < 3.5 * LEVEL


def test_only_tests_that_fit_are_run_and_a_pattern_fails_them():
    assert nist_p_values(np.ones(99)) == {}
    assert len(nist_p_values(bits_of_e()[:1000])) == 8
    assert nist_p_values(np.arange(1000) % 2)["runs"] < 1e-9
