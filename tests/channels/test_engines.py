"""Both engines against Sionna's time-domain blocks, composed by hand, against closed forms, and against each other."""

import math
from dataclasses import replace
from functools import partial

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from channels import FadingChannel, Hardware, Link, Radio, make_channel
from channels.backend import build, call, complex_gaussian, phy
from channels.engines import pieces, time_channel
from channels.engines.fast import FastEngine
from channels.engines.nodes import Nodes
from channels.engines.passage import Passage
from channels.engines.reference import SionnaEngine
from channels.estimation import Estimator
from channels.geometry import open_ground
from channels.grid import with_pilots
from channels.medium import Hop, Medium
from channels.probing import Sounding
from channels.scattering import Scattering

RATE_HZ = 256 * 30e3


def ratio_db(signal, error):
    return 10 * math.log10(signal.abs().square().mean() / error.abs().square().mean())


def by_hand(rows, gains_at, delays_s):
    """Rows [1, rows, 256] through Sionna, with each path's exact gain at every sample."""
    last = math.ceil(float(delays_s.max()) * RATE_HZ) + 6
    stream = call(build(phy.ofdm.OFDMModulator, 18), rows[:, None, None])
    samples = stream.shape[-1]
    gains = gains_at(torch.arange(samples + last + 6)).T[None, None, None, None, None]
    sample = partial(phy.channel.cir_to_time_channel, RATE_HZ, l_min=-6, l_max=last)
    taps = call(sample, gains, delays_s.float()[None, None, None])
    heard = call(build(phy.channel.ApplyTimeChannel, samples, last + 7), stream, taps)
    return call(build(phy.ofdm.OFDMDemodulator, 256, -6, 18), heard[..., :samples])[:, 0, 0]


@pytest.mark.parametrize(("kind", "least_db"), [(SionnaEngine, 70), (FastEngine, 45)])
@pytest.mark.parametrize("doppler_hz", [0, 2500])
def test_late_and_moving_paths_arrive_as_through_sionnas_blocks(kind, least_db, doppler_hz, monkeypatch):
    monkeypatch.setattr(time_channel, "MOST_VALUES", 1)  # One symbol in each piece.
    delays_s = torch.tensor([0.0, 5.0, 14.3, 61.7, 300.4], dtype=torch.float64) / RATE_HZ
    shifts_hz = doppler_hz * torch.tensor([0.3, -1.0, 1.0, 0.6, -0.2])

    def gains_at(samples):
        return complex_gaussian((5,), 0) * torch.exp(2j * torch.pi * shifts_hz * samples.float()[..., None] / RATE_HZ)

    engine, data = kind(Radio(), doppler_hz), complex_gaussian((1, 3, 256), 1)
    nodes = 274 * torch.arange(4)[:, None] + 18 + 127.5 + 256 * engine.nodes.times
    heard = engine.propagate(Passage(gains_at(nodes)[None, :, :, None], delays_s[None]), data)[:, :, 0]
    wanted = by_hand(with_pilots(data, engine.framing.pilot), gains_at, delays_s)
    assert ratio_db(wanted, heard - wanted) > least_db


def signal_to_interference_db(name, radio, count):
    medium, data = Medium(make_channel(name, radio).fading, radio), complex_gaussian((count, 2, radio.subcarriers), 1)
    times_s = torch.arange(3, dtype=torch.float64) * radio.symbol_s
    arrival = medium.arrive(Hop.UPLINK, medium.draw(Hop.UPLINK, count, times_s, 0), times_s, data, None)
    wanted = arrival.gains[:, 1:, 0] * data
    return ratio_db(wanted, arrival.rows[:, 1:, 0] - wanted)


@pytest.mark.parametrize("engine", ["fast", "sionna"])
@pytest.mark.parametrize(("delay_spread_ns", "spacing_hz"), [(1000, 30e3), (3000, 30e3), (300, 120e3)])
def test_a_late_path_loses_the_share_that_misses_the_window(engine, delay_spread_ns, spacing_hz):
    radio = Radio(engine=engine, delay_spread_ns=delay_spread_ns, spacing_hz=spacing_hz)
    profile = make_channel("tdl-a", radio).fading.profile
    kept = (1 - (profile.delays_s * 256 * spacing_hz - 12) / 256).clamp(max=1).square() @ profile.powers
    wanted_db = 10 * math.log10(kept / (1 - kept))
    assert signal_to_interference_db("tdl-a", radio, 1000) == pytest.approx(wanted_db, abs=0.7)


def test_what_the_fast_engine_leaves_out_within_the_prefix_is_50_db_down():
    assert signal_to_interference_db("tdl-a", Radio(engine="sionna"), 600) == pytest.approx(50, abs=1.5)


def test_doppler_leaks_as_in_theory():
    radio = Radio(speed_mps=60)
    leaked = (math.pi * radio.doppler_hz / radio.spacing_hz) ** 2 / 6
    assert signal_to_interference_db("tdl-a", radio, 600) == pytest.approx(-10 * math.log10(leaked), abs=0.3)


def test_a_frequency_offset_leaks_as_in_theory():
    sent, radio = complex_gaussian((8000, 256), 0), Radio(hardware=Hardware(frequency_offset_hz=600))
    heard = make_channel("awgn", radio).realize(len(sent), 0).send(sent, 80)
    assert (heard.symbols - sent).abs().square().mean() == pytest.approx((math.pi * 600 / 30e3) ** 2 / 3, rel=0.06)


@given(doppler=st.floats(0, 4), tolerance=st.sampled_from([1e-4, 1e-8]))
def test_the_nodes_follow_a_tone_within_their_tolerance(doppler, tolerance):
    nodes, times = Nodes(doppler, tolerance), torch.linspace(-0.5, 0.5, 1001, dtype=torch.float64)
    joined = torch.exp(2j * torch.pi * doppler * nodes.times) @ nodes.interpolation(times).to(torch.complex128)
    assert (joined - torch.exp(2j * torch.pi * doppler * times)).abs().square().mean() < 1.1 * tolerance


def test_a_doppler_shift_of_many_subcarriers_is_refused():
    with pytest.raises(ValueError, match="widen the spacing"):
        make_channel("tdl-a", Radio(speed_mps=500, carrier_hz=1e11)).probe(1, 10, 0)


def disagreement(probes):
    return float((torch.view_as_real(probes.device).sign() != torch.view_as_real(probes.server).sign()).float().mean())


@pytest.mark.parametrize("settings", [{}, {"speed_mps": 30, "probe_gap_us": 100, "delay_spread_ns": 3000}])
def test_the_engines_give_the_same_key_disagreement(settings):
    fast, sionna = (make_channel("tdl-a", Radio(engine=name, **settings)).sound(500, 0) for name in ("fast", "sionna"))
    for snr_db in (5, 25):
        assert disagreement(sionna.at(snr_db)) == pytest.approx(disagreement(fast.at(snr_db)), abs=0.005)


def test_both_ends_of_a_probe_meet_the_same_interference():
    radio = Radio(delay_spread_ns=3000)
    fast, sionna, perfect = (
        make_channel("tdl-a", replace(radio, **change)).probe(60, 20, 0)
        for change in ({}, {"engine": "sionna"}, {"csi": "perfect"})
    )
    assert disagreement(fast) == pytest.approx(0.046, abs=0.004)
    assert disagreement(sionna) == pytest.approx(disagreement(fast), abs=0.002)
    assert ratio_db(perfect.server, fast.server - perfect.server) < 15
    assert ratio_db(sionna.server, fast.server - sionna.server) > 20


@pytest.mark.parametrize(
    ("name", "way", "radio"),
    [
        ("tdl-a", "send", Radio(csi="lmmse", delay_spread_ns=500, speed_mps=10, server_antennas=2, subcarriers=64)),
        ("tdl-d", "send", Radio(csi="lmmse", delay_spread_ns=3000, speed_mps=30)),
        ("cdl-c", "overhear", Radio(csi="perfect", delay_spread_ns=500, band=2, subcarriers=64)),
        ("rician", "reply", Radio(subcarriers=33, hardware=Hardware(frequency_offset_hz=200, gain_mismatch_db=1))),
    ],
)
def test_the_engines_give_the_same_symbols_and_gradients(name, way, radio, monkeypatch):
    monkeypatch.setattr("channels.receiver.survey._DROPS", 128)
    monkeypatch.setattr("channels.receiver.survey._COVARIANCE_DROPS", 256)
    sent, results = complex_gaussian((6, 15 * radio.subcarriers - 5), 0).requires_grad_(), []
    for engine in ("fast", "sionna"):
        heard = getattr(make_channel(name, replace(radio, engine=engine)).realize(len(sent), 0), way)(sent, 25)
        (gradient,) = torch.autograd.grad(heard.symbols.abs().square().sum(), sent)
        results.append((heard.symbols.detach() - sent.detach(), heard.error_variance.detach().mean(), gradient))
    (error, variance, gradient), (their_error, their_variance, their_gradient) = results
    assert ratio_db(error, their_error) == pytest.approx(0, abs=0.5)
    assert variance == pytest.approx(float(their_variance), rel=0.1)
    assert ratio_db(gradient, gradient - their_gradient) > 20


def test_sionnas_chain_has_the_true_gradient_and_keeps_no_taps_for_it(monkeypatch):
    monkeypatch.setattr("channels.receiver.survey._DROPS", 8)
    monkeypatch.setattr(pieces, "MOST_VALUES", 2**16)
    link = make_channel("tdl-a", Radio(engine="sionna", csi="perfect", delay_spread_ns=1000)).realize(2, 0)
    sent, step, aim = complex_gaussian((3, 2, 1024), 0)
    link.send(sent, 20)
    kept = []
    with torch.autograd.graph.saved_tensors_hooks(lambda saved: kept.append(saved.numel()) or saved, lambda x: x):
        heard = link.send(sent.requires_grad_(), 20).symbols
    (gradient,) = torch.autograd.grad((heard * aim.conj()).real.sum(), sent)
    change = link.send(sent.detach() + step, 20).symbols - heard.detach()
    assert (gradient * step.conj()).real.sum() == pytest.approx(float((change * aim.conj()).real.sum()), rel=1e-3)
    assert 0 < sum(kept) < 30 * sent.numel()  # The channel has 87 taps at each sample.


@settings(max_examples=5)
@given(length=st.integers(1, 900), subcarriers=st.integers(1, 300), antennas=st.integers(1, 2))
def test_any_message_comes_through_sionnas_chain_on_a_quiet_link(length, subcarriers, antennas):
    radio = Radio(engine="sionna", subcarriers=subcarriers, server_antennas=antennas)
    sent = complex_gaussian((2, length), 0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("channels.receiver.survey._DROPS", 4)
        heard = make_channel("flat", radio).realize(2, 0).send(sent, 90)
    torch.testing.assert_close(heard.symbols, sent, atol=5e-3, rtol=0)


class Turning:
    """A user's fading with no paths and no time correlation: one tone at 200 Hz."""

    layout = open_ground(Radio())

    def draw(self, count, times_s, seed, offsets=()):
        start = complex_gaussian((1 + len(offsets), count, 1, 1, 256), seed)
        return start * torch.exp(2j * torch.pi * 200 * times_s.float())[:, None, None]

    def draw_overheard(self, count, times_s, seed):
        return self.draw(count, times_s, seed)[0]

    def covariance(self):
        return torch.eye(256, dtype=torch.complex128)

    def scattering(self):
        return Scattering.none(256, "a test")


@pytest.mark.parametrize("engine", ["fast", "sionna"])
def test_a_users_fading_ages_its_pilots_in_a_link_that_the_user_built(engine):
    sent, fading = complex_gaussian((20, 13 * 256), 0), Turning()
    radio = Radio(speed_mps=20, csi="lmmse", engine=engine)
    link = Link(fading, radio, Estimator("lmmse", fading), len(sent), 0)
    for heard in (link.send(sent, 30), link.overhear(sent, 30)):
        error = float((heard.symbols - sent).abs().square().mean())
        assert error < 0.02  # A pilot that was not turned with the tone would give 0.12.
        assert heard.error_variance.mean() == pytest.approx(error, rel=0.15)
    channel = FadingChannel(fading, radio)
    assert torch.equal(channel.realize(len(sent), 0).send(sent, 30).symbols, link.send(sent, 30).symbols)
    assert torch.equal(channel.probe(3, 10, 0).eve, Sounding(fading, radio, link.estimator, 3, 0).at(10).eve)
