import math

import numpy as np
import pytest
from scipy.signal import lfilter

from keygen.measured import guessability
from keygen.measured.agreement import agree_on_trace
from keygen.measured.innovations import Trace

PROBES = 1500
TIME = np.arange(PROBES)


def noise(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape or PROBES)


def rssi(fading, error=0.5, eve=None):
    return Trace(*((fading + error * noise(seed) - 60).round() for seed in (1, 2)), eve)


FADING = lfilter([5], [1, -0.8], noise(0))


def test_fading_gives_a_key_within_its_capacity():
    outcome = agree_on_trace(rssi(FADING))
    assert 300 < outcome.secret_bits < PROBES * math.log2(1 + 25 / 0.66) / 2
    assert not outcome.agreement.mismatched.any()


@pytest.mark.parametrize(
    "trace",
    [
        rssi(0 * TIME, error=0),
        rssi(0 * TIME, error=3),
        rssi(TIME / 20),
        rssi(TIME * 1.0, error=0),
        rssi(20 * np.sin(0.7 * TIME)),
        rssi(np.tile(FADING[:75], 20)),
        rssi(np.repeat(FADING[:30], 50), error=0),
        rssi(4 * np.sin(TIME[:, None] * np.linspace(0.3, 2.9, 12) ** 1.05).sum(1), error=0.2),
    ],
    ids=["constant", "noise", "drift", "ramp", "periodic", "repeated", "ties", "many tones"],
)
def test_ties_drift_and_repetition_are_no_entropy(trace):
    assert agree_on_trace(trace).secret_bits == 0


def test_a_trace_pasted_twice_gives_no_more():
    once = rssi(FADING)
    twice = Trace(np.tile(once.device, 2), np.tile(once.server, 2))
    assert agree_on_trace(twice).secret_bits <= 1.1 * agree_on_trace(once).secret_bits


@pytest.mark.parametrize(
    "view",
    [lambda x: x, lambda x: 7 - 2 * x, lambda x: np.roll(x, 40), lambda x: np.resize(x[TIME % 150 > 0], PROBES)],
    ids=["copy", "scaled", "late", "drifting"],
)
def test_an_eve_who_has_the_servers_readings_leaves_no_key(view):
    assert agree_on_trace(rssi(FADING, eve=view(rssi(FADING).server))).secret_bits == 0


def test_a_partly_informed_eve_costs_bits():
    assert (
        0
        < agree_on_trace(rssi(FADING, eve=FADING + 15 * noise(3))).secret_bits
        < agree_on_trace(rssi(FADING)).secret_bits
    )


def test_csi_survives_a_random_phase_and_gain_on_every_packet():
    taps = noise(0, 400, 6, 2) @ [1, 1j]
    channel = np.fft.fft(taps, 30)

    def measured(seed):
        packet = np.exp(noise(seed, 400, 1) + 3j * noise(seed + 10, 400, 1))
        return (channel + 0.1 * noise(seed + 20, 400, 30, 2) @ [1, 1j]) * packet

    assert agree_on_trace(Trace(measured(1), measured(2))).secret_bits >= 128
    assert agree_on_trace(Trace(measured(1), measured(2), 3 * np.abs(measured(2)))).secret_bits == 0
    assert agree_on_trace(Trace(measured(1)[::-1], measured(2))).secret_bits == 0


def test_the_predictors_of_a_long_trace_do_a_bounded_amount_of_guessing(monkeypatch):
    trace = rssi(FADING, eve=noise(3))
    whole = agree_on_trace(trace).ledger
    guessed, searched = [], []
    hits = guessability._hits

    class CountingTree(guessability.KDTree):
        def query(self, points, **options):
            searched.append(len(points))
            return super().query(points, **options)

    monkeypatch.setattr(guessability, "_MOST_BITS", 500)
    monkeypatch.setattr(guessability, "KDTree", CountingTree)
    monkeypatch.setattr(guessability, "_hits", lambda clues, bits: guessed.append(len(bits)) or hits(clues, bits))
    sampled = agree_on_trace(trace).ledger
    assert set(guessed) == set(searched) == {500}
    assert 0.75 * whole.entropy_bits < sampled.entropy_bits < whole.entropy_bits
