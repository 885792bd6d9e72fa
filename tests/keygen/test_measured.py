import math

import numpy as np
import pytest
from scipy.signal import lfilter

from keygen.measured import guessability
from keygen.measured.agreement import agree_on_trace
from keygen.measured.clues import Clues
from keygen.measured.innovations import Innovations, Trace
from keygen.measured.methods import trace_key
from keygen.measured.predictors import analogy, linear
from keygen.measured.predictors.alignment import align
from keygen.measured.predictors.parity import by_parity
from keygen.measured.repetition import repetitions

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

    class CountingTree(analogy.KDTree):
        def query(self, points, **options):
            searched.append(len(points))
            return super().query(points, **options)

    monkeypatch.setattr(guessability, "_MOST_SAMPLES", 500)
    monkeypatch.setattr(analogy, "KDTree", CountingTree)
    monkeypatch.setattr(guessability, "_hits", lambda clues, bits: guessed.append(len(bits)) or hits(clues, bits))
    sampled = agree_on_trace(trace).ledger
    assert set(guessed) == set(searched) == {500}
    assert 0.75 * whole.entropy_bits < sampled.entropy_bits < whole.entropy_bits


def rays(count, doppler_cycles, times):
    angles, phases = np.random.default_rng(count).uniform(0, 2 * math.pi, (2, count))
    gain = np.exp(1j * (2 * math.pi * doppler_cycles * np.cos(angles) * times[:, None] + phases)).sum(1)
    return 10 * np.log10(np.abs(gain) ** 2 / count)


def test_a_few_rays_are_worth_far_less_than_many():
    few, many = (agree_on_trace(rssi(rays(count, 0.3, TIME))).secret_bits for count in (12, 500))
    assert few < 100 < 500 < many


def test_a_long_filter_reaches_the_noise_of_a_distant_echo():
    values = lfilter([1], np.r_[1, np.zeros(99), -0.9], noise(0, 6000))[:, None]
    forecast = linear.predict(values).forecast
    assert (values - forecast)[1000:].var() == pytest.approx(1, abs=0.1)
    assert linear.unreached_share(values, forecast) == 0
    short = linear.predict(values, 8).forecast
    assert linear.unreached_share(values, short) == pytest.approx(1 - 1 / values.var(), abs=0.05)


@pytest.mark.parametrize(
    "places",
    [1.25 * TIME - 100, 1600 - 1.15 * TIME, TIME + 40 * np.sin(TIME / 130), TIME + 0.3 * noise(4).cumsum()],
    ids=["faster", "backwards", "changing pace", "wandering"],
)
def test_an_eve_on_the_same_track_leaves_no_key(places):
    assert agree_on_trace(rssi(rays(500, 0.2, TIME), eve=rays(500, 0.2, places) + 0.5 * noise(3))).secret_bits == 0


def test_an_independent_eve_cannot_be_bent_to_fit():
    series = Innovations(rssi(FADING, eve=lfilter([5], [1, -0.8], noise(3))))
    assert align(series, series.eves[0]) is None


def test_each_of_eves_readings_counts():
    for order in (1, -1):
        assert agree_on_trace(rssi(FADING, eve=np.c_[noise(3), rssi(FADING).server][:, ::order])).secret_bits == 0


def test_a_walk_there_and_back_gives_little_more_than_the_way_there():
    """A new way back would double it. Each estimate moves by a tenth between versions of the boosted trees."""
    there = agree_on_trace(rssi(rays(500, 0.2, TIME))).secret_bits
    fading = rays(500, 0.2, np.r_[TIME, np.arange(PROBES, 0, -1.2)])
    readings = (fading + 0.5 * noise(1, 2, len(fading)) - 60).round()
    assert agree_on_trace(Trace(*readings)).secret_bits <= 1.3 * there


def test_chance_repeats_are_kept_and_a_loop_is_not():
    readings = (1.2 * noise(0, 30_000, 1)).round()
    assert repetitions(readings)[0].mean() < 0.02
    assert repetitions(np.r_[readings, readings[::-1]])[0][30_000:].all()


def test_the_stand_in_for_a_better_filter_knows_its_share_of_the_error_and_no_more():
    values = noise(0, 20_000, 1)
    forecast = linear.improved(values, np.zeros_like(values), 0.3)
    assert (values - forecast).var() == pytest.approx(0.7, abs=0.02)
    assert np.corrcoef(values.T, forecast.T)[0, 1] ** 2 == pytest.approx(0.3, abs=0.02)


def csi(shapes):
    return Trace(*(shapes + 0.02 * noise(seed, *shapes.shape) for seed in (1, 2)))


def test_hints_of_a_probes_other_modes_give_away_a_channel_of_one_hidden_number():
    phases = np.random.default_rng(0).uniform(0, 2 * math.pi, (400, 1))
    carriers = np.arange(16)
    shapes = 30 * np.abs(1 + 0.8 * np.exp(1j * (phases + 0.35 * carriers)) + 0.5 * np.exp(0.9j * carriers))
    assert agree_on_trace(csi(shapes)).secret_bits == 0


@pytest.mark.parametrize("method", ["default", "cqa"])
def test_a_probe_that_has_one_of_four_shapes_holds_at_most_two_bits(method):
    shapes = 10 * np.abs(np.fft.fft(noise(0, 4, 8, 2) @ [1, 1j], 30))
    trace = csi(shapes[np.random.default_rng(0).integers(4, size=500)])
    assert len(trace_key(Clues(Innovations(trace)), method).key) < 2 * 500


@pytest.mark.parametrize(("lags", "method"), [((14, 15), "asbg"), ((11, 13, 14, 16), "level-crossing")])
def test_a_level_that_a_shift_register_switches_is_no_entropy(lags, method):
    sides = [1, 0] * 8
    for _ in TIME:
        sides.append(sum(sides[-lag] for lag in lags) % 2)
    switched = rssi(12.0 * np.array(sides[16:]), error=0.3)
    assert len(trace_key(Clues(Innovations(switched)), method).key) == 0
    assert (by_parity(switched.server) == 2 * np.array(sides[16:]) - 1)[16:].all()
    assert not by_parity(FADING).any()
