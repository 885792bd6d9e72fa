import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from channels import Hardware, Radio, Reception, make_channel
from channels.backend import build, call, complex_gaussian, phy
from channels.engines.fast import FastEngine
from channels.names import CHANNEL_NAMES
from channels.receiver.belief import Impairments
from channels.seeds import torch_stream
from channels.snr import db_to_linear, noise_variance


def qpsk(count, length, seed=0):
    signs = 2.0 * torch.randint(2, (count, length, 2), generator=torch_stream(seed, "qpsk")) - 1
    return torch.view_as_complex(signs / math.sqrt(2))


def bit_error_rate(sent, heard):
    return float((torch.view_as_real(sent).sign() != torch.view_as_real(heard.symbols).sign()).float().mean())


def measured_snr_db(sent, heard):
    """With perfect CSI the error variance gives each symbol's gain over the noise, and the residue checks the noise."""
    snr = (1 / heard.error_variance.double() - 1).clamp(min=1e-12)
    residue = (heard.symbols / (snr / (1 + snr)) - sent).abs().square() * snr
    return 10 * math.log10(snr.mean() / residue[snr > 0.01].mean())


@pytest.mark.parametrize("way", ["send", "reply", "overhear", "overhear_reply"])
@pytest.mark.parametrize("name", ["awgn", "rayleigh", "flat", "rician", "tdl-a", "tdl-b", "tdl-c", "tdl-d", "tdl-e"])
def test_measured_snr_is_the_requested_one(name, way):
    sent, radio = qpsk(100_000, 4), Radio(csi="perfect", subcarriers=4)
    heard = getattr(make_channel(name, radio).realize(len(sent), seed=1), way)(sent, 7.0)
    assert measured_snr_db(sent, heard) == pytest.approx(7.0, abs=0.05)


@pytest.mark.parametrize("snr_db", [0, 6])
def test_qpsk_on_awgn_follows_theory(snr_db):
    sent = qpsk(500, 2000)
    heard = make_channel("awgn").realize(500, seed=0).send(sent, snr_db)
    assert bit_error_rate(sent, heard) == pytest.approx(math.erfc(math.sqrt(db_to_linear(snr_db) / 2)) / 2, rel=0.02)


@pytest.mark.parametrize("snr_db", [0, 10])
@pytest.mark.parametrize("name", ["rayleigh", "flat", "tdl-a"])
def test_qpsk_on_rayleigh_follows_theory(name, snr_db):
    sent, per_bit = qpsk(60_000, 8), db_to_linear(snr_db) / 2
    heard = make_channel(name, Radio(csi="perfect", subcarriers=8)).realize(60_000, 0).send(sent, snr_db)
    assert bit_error_rate(sent, heard) == pytest.approx((1 - math.sqrt(per_bit / (1 + per_bit))) / 2, rel=0.025)


@pytest.mark.parametrize("way", ["send", "overhear"])
def test_two_antennas_give_second_order_diversity(way):
    sent, single = qpsk(4000, 256), (1 - math.sqrt(2 / 3)) / 2
    link = make_channel("rayleigh", Radio(csi="perfect", server_antennas=2, eve_antennas=2)).realize(4000, 0)
    heard = getattr(link, way)(sent, 10 * math.log10(4))
    assert bit_error_rate(sent, heard) == pytest.approx(single**2 * (3 - 2 * single), rel=0.03)


def test_better_estimates_give_fewer_errors():
    sent = qpsk(1000, 512)
    ls, lmmse, perfect = (
        bit_error_rate(sent, make_channel("tdl-a", Radio(csi=csi)).realize(1000, 0).send(sent, 10))
        for csi in ("ls", "lmmse", "perfect")
    )
    assert ls > 1.5 * lmmse > 1.5 * perfect
    assert lmmse == pytest.approx(perfect, rel=0.06)


def test_the_reported_error_variance_is_the_real_one():
    sent = qpsk(2000, 256)
    heard = make_channel("tdl-a", Radio(csi="lmmse")).realize(2000, 0).send(sent, 5)
    assert (heard.symbols - sent).abs().square().mean() == pytest.approx(float(heard.error_variance.mean()), rel=0.02)


def test_the_equalizer_equals_sionnas():
    received, estimate = torch.randn(2, 5, 3, 7, dtype=torch.complex64, generator=torch_stream(0))
    belief = Impairments(0.3, None, None).belief(estimate, torch.zeros(()))
    heard = Reception(
        FastEngine(Radio(), 0).equalize(received, estimate, belief.disturbance), belief.error_variance[:, 0]
    )
    noise = (0.3 * torch.eye(3, dtype=torch.complex64)).expand(5, 7, 3, 3)
    unbiased, variance = call(phy.mimo.lmmse_equalizer, received.mT, estimate.mT[..., None], noise)
    torch.testing.assert_close(heard.symbols / (1 - heard.error_variance), unbiased[..., 0], atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(
        heard.error_variance / (1 - heard.error_variance), variance[..., 0], atol=1e-4, rtol=1e-3
    )


def test_noise_and_steady_taps_are_the_draws_of_sionnas_blocks():
    ours, awgn = complex_gaussian((5, 7), seed=3), build(phy.channel.AWGN)
    torch.testing.assert_close(call(lambda clean: awgn(clean, 1.0), torch.zeros_like(ours), seed=3), ours)
    taps = build(phy.channel.RayleighBlockFading, 1, 7, 1, 1)
    torch.testing.assert_close(call(lambda: taps(5, 1)[0], seed=3).view(5, 7), ours)


def test_the_ls_shortcut_equals_sionnas_estimator():
    channel = make_channel("tdl-a")
    gains = channel.fading.draw(3, torch.zeros(1), 0)[0]
    noise, pilots = torch.randn(gains.shape, dtype=torch.complex64, generator=torch_stream(0)), qpsk(1, 256)
    pattern = build(phy.ofdm.PilotPattern, torch.ones(1, 1, 1, 256).numpy(), pilots[None].numpy())
    grid = build(phy.ofdm.ResourceGrid, 1, 256, 30e3, pilot_pattern=pattern)
    stock = build(phy.ofdm.LSChannelEstimator, grid, interpolation_type="nn")
    theirs, their_error = call(lambda y: stock(y, 0.25), ((gains + 0.5 * noise) * pilots)[:, None])
    ours, our_error = FastEngine(Radio(), 0).estimate(gains + 0.5 * noise, torch.tensor([0.25]), None)
    torch.testing.assert_close(ours.flatten(), theirs.flatten())
    assert float(their_error.mean()) == pytest.approx(float(our_error))


@pytest.mark.parametrize("speed_mps", [None, 0.001])
@pytest.mark.parametrize("name", ["tdl-a", "cdl-b", "umi"])
def test_probes_and_data_share_one_realization(name, speed_mps):
    link = make_channel(name, Radio(csi="perfect", speed_mps=speed_mps)).realize(4, seed=3)
    probes, sent = link.probe(0.0), qpsk(4, 256)
    torch.testing.assert_close(probes.device, probes.server)
    for heard in (link.send(sent, 0.0), link.reply(sent, 0.0)):
        powers = (1 / heard.error_variance - 1).sort().values
        torch.testing.assert_close(powers, probes.server.abs().square().flatten(1).sort().values, atol=2e-3, rtol=2e-3)


def test_motion_and_frequency_offset_age_the_pilot():
    sent = qpsk(200, 256 * 13)
    still, moving, offset = (
        bit_error_rate(sent, make_channel("flat", radio).realize(200, 0).send(sent, 40))
        for radio in (Radio(), Radio(speed_mps=50), Radio(hardware=Hardware(frequency_offset_hz=600)))
    )
    assert still < 0.002
    assert min(moving, offset) > 0.05


@given(count=st.integers(1, 4), length=st.integers(1, 4000), subcarriers=st.integers(1, 300))
def test_any_batch_comes_through_a_quiet_link(count, length, subcarriers):
    sent = qpsk(count, length)
    heard = make_channel("rician", Radio(subcarriers=subcarriers, rician_k_db=20)).realize(count, 0).send(sent, 80)
    torch.testing.assert_close(heard.symbols, sent, atol=2e-3, rtol=0)


def test_noise_does_not_follow_the_signal_and_differs_between_messages():
    link, silence = make_channel("awgn").realize(100, 0), torch.zeros(100, 1000, dtype=torch.complex64)
    first, second = (link.send(silence, 10, name).symbols * 1.1 for name in ("a", "b"))
    assert first.abs().square().mean() == pytest.approx(0.1, rel=0.02)
    assert (first * second.conj()).mean().abs() < 0.002


def test_a_pytorch_model_trains_through_the_link():
    torch.manual_seed(0)
    layer, target = torch.nn.Linear(8, 8, dtype=torch.complex64), qpsk(64, 8)
    optimizer, link = torch.optim.SGD(layer.parameters(), lr=1.0), make_channel("tdl-a").realize(64, 0)
    losses = []
    for _ in range(15):
        losses.append((link.send(layer(target), 25).symbols - target).abs().square().mean())
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < 0.1 * losses[0]


@pytest.mark.parametrize("name", CHANNEL_NAMES)
def test_one_seed_gives_one_result_and_leaves_pytorch_alone(name):
    channel, state = make_channel(name), torch.get_rng_state()
    first, other, again = (channel.probe(3, 10, seed).server for seed in (5, 5 + 2**32, 5))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("snr_db", [math.nan, math.inf, -1000])
def test_a_bad_snr_is_refused(snr_db):
    with pytest.raises(ValueError, match="SNR"):
        noise_variance(snr_db)


def test_real_symbols_are_refused():
    with pytest.raises(ValueError, match="complex64"):
        make_channel("awgn").realize(2, 0).send(torch.zeros(2, 4), 10)
