import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy

from keygen import Ledger
from keygen.correction.bch import BchCode
from keygen.correction.correctors import correct
from keygen.correction.settlement import settle


@pytest.mark.parametrize(("degree", "errors", "message_bits"), [(5, 3, 16), (7, 10, 64), (8, 18, 131), (10, 10, 923)])
def test_sketches_have_the_sizes_of_the_tabled_codes(degree, errors, message_bits):
    assert BchCode(degree, errors).sketch_bits == 2**degree - 1 - message_bits


@settings(max_examples=40, deadline=None, derandomize=True)
@given(degree=st.integers(5, 12), wrong=st.sets(st.integers(0, 29), max_size=6), seed=st.integers(0, 99))
def test_a_sketch_corrects_any_errors_within_its_reach(degree, wrong, seed):
    word = np.random.default_rng(seed).random(2**degree - 2) < 0.5
    heard = word ^ np.isin(np.arange(len(word)), [place * (len(word) // 30) for place in wrong])
    code = BchCode(degree, 6)
    np.testing.assert_array_equal(code.recover(heard, code.sketch(word)), word)


@pytest.mark.parametrize(("name", "worst_efficiency"), [("cascade", 1.12), ("polar", 2.2), ("bch", 2.3)])
@pytest.mark.parametrize("rate", [0.02, 0.08])
def test_errors_are_corrected_for_no_less_than_shannons_limit(name, worst_efficiency, rate):
    generator = np.random.default_rng(0)
    server = generator.random(8000) < 0.5
    device = server ^ (generator.permutation(8000) < rate * 8000)
    corrected, disclosed = correct(name, server, device, np.full(8000, rate), generator)
    np.testing.assert_array_equal(corrected, server)
    assert 1 < disclosed / (8000 * entropy([rate, 1 - rate], base=2)) < worst_efficiency


@pytest.mark.parametrize("name", ["cascade", "polar", "bch"])
@pytest.mark.parametrize("count", [0, 1, 2, 5])
def test_a_handful_of_bits(name, count):
    server = np.ones(count, dtype=bool)
    corrected, disclosed = correct(name, server, np.arange(count) > 0, np.full(count, 0.3), np.random.default_rng(0))
    assert corrected.all()
    assert disclosed >= min(count, 1)


def test_a_key_is_as_long_as_the_ledger_allows_and_none_follows_from_a_wrong_bit():
    generator = np.random.default_rng(0)
    bits = generator.random(400) < 0.5
    ledger = Ledger(1, 400, 400, 400, 4, 100)
    assert len(settle(ledger, bits, bits, generator).key) == 200
    assert not len(settle(ledger, bits, bits ^ (np.arange(400) == 7), generator).key)
