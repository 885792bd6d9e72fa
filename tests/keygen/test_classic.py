import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import ndtri

from keygen import GuardBand, Sign, sign_kdr
from keygen.classic.asbg import Asbg, MultiBitAsbg
from keygen.classic.cells import CellRule, Cqa
from keygen.classic.level_crossing import LevelCrossing
from keygen.classic.rule import extract
from keygen.measured.clues import Clues
from keygen.measured.innovations import Innovations, Trace
from keygen.measured.methods import trace_key

CLASSIC = ["level-crossing", "asbg", "cqa"]


def test_level_crossing_takes_one_bit_at_the_centre_of_each_confirmed_excursion():
    server = np.array([2, 2, 2, 0, -2, -2, 0, -2, -2, -2, -2, 2, 2, 2, 2, 2.0])
    device = np.array([0, 2, 2, 0, -2, -2, 0, -2, -2, 0, -2, 0, 0, -2, -2, 0.0])
    found = extract(LevelCrossing(alpha=1, run=3), device, server)
    assert np.flatnonzero(found.hints).tolist() == [1, 8, 13]
    assert np.flatnonzero(found.kept).tolist() == [1, 13]
    assert (found.labels[found.kept].tolist(), found.guesses[found.kept].tolist()) == ([1, 1], [1, 0])


def test_asbg_sets_its_thresholds_block_by_block():
    readings = np.array([-70, -60, -65, -65, -45, -45, -50, -40.0])
    found = extract(Asbg(alpha=0.5, block=4), readings + 3, readings)
    assert np.flatnonzero(found.kept).tolist() == [0, 1, 6, 7]
    assert found.labels[found.kept].tolist() == found.guesses[found.kept].tolist() == [0, 1, 0, 1]
    steps = np.array([0, 3, 5, 8.0])
    assert extract(MultiBitAsbg(2, block=4), steps, steps).labels.tolist() == [0, 1, 3, 2]


def test_cqa_forgives_any_error_under_a_quarter_of_an_interval():
    shares = np.linspace(0.07, 0.93, 500)
    for shift in (-0.062, 0.062):
        found = extract(Cqa(2), ndtri(shares + shift), ndtri(shares))
        np.testing.assert_array_equal(found.guesses, found.labels)
    assert (extract(Cqa(2), ndtri(shares + 0.069), ndtri(shares)).guesses != found.labels).any()


def test_hard_decisions_on_cells_follow_the_closed_forms():
    channel, first, second = np.random.default_rng(0).standard_normal((3, 100_000))
    device, server = ((channel + noise / 10**0.5) / 1.1**0.5 for noise in (first, second))
    found = extract(CellRule(Sign().cells(0)), device, server)
    assert np.mean(found.labels != found.guesses) == pytest.approx(sign_kdr(10), abs=0.004)
    assert extract(CellRule(GuardBand(1.0).cells(0)), device, server).kept.mean() == pytest.approx(0.3173, abs=0.005)


def walk(eve=None, noise_db=0.5):
    draws = np.random.default_rng(0).standard_normal((3, 3000))
    device, server = (lfilter([5], [1, -0.6], draws[0]) + noise_db * draws[1:] - 60).round()
    return Clues(Innovations(Trace(device, server, eve and eve(server))))


@pytest.mark.parametrize("method", CLASSIC)
def test_a_classic_method_gives_a_key_on_a_trace_but_none_against_a_copy(method):
    found = trace_key(walk(), method)
    assert 50 < len(found.key) == found.ledger.secret_bits < len(found.raw) - found.ledger.syndrome_bits
    assert found.errors[0].sum() < 0.2 * len(found.raw)
    assert not len(trace_key(walk(eve=lambda server: 2 * server + 9), method).key)


@pytest.mark.parametrize("method", CLASSIC)
def test_a_classic_method_gives_no_key_from_noise_or_a_constant(method):
    assert not len(trace_key(walk(noise_db=30), method).key)
    assert not len(trace_key(Clues(Innovations(Trace(np.ones(200), np.ones(200)))), method).key)


@pytest.mark.parametrize("reconciliation", ["cascade", "bch"])
def test_sign_bits_take_any_reconciliation(reconciliation):
    assert len(trace_key(walk(), "sign", reconciliation).key) > 128
