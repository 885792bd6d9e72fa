import math

import pytest
import torch
from scipy.special import j0

from channels import Hardware, Radio, make_channel
from channels.backend import call, phy
from channels.cluster_models import sionna_tdl
from channels.fading import steering

NOW = torch.zeros(1)


def correlation(first, second):
    return complex((first * second.conj()).mean())


def test_steering_equals_sionnas_frequency_response():
    radio = Radio()
    gains, delays_s = call(lambda: sionna_tdl("C", radio)(5, 1, 1.0), seed=0)
    theirs = call(phy.channel.cir_to_ofdm_channel, torch.tensor(radio.frequencies_hz), gains, delays_s)
    ours = gains.reshape(5, -1) @ steering(delays_s[0, 0, 0], radio)
    torch.testing.assert_close(ours, theirs.reshape(5, -1), atol=1e-4, rtol=0)


@pytest.mark.parametrize("model", "ABCDE")
def test_frequency_correlation_is_that_of_sionnas_tdl(model):
    radio = Radio(subcarriers=8, spacing_hz=1e6)
    gains, delays_s = call(lambda: sionna_tdl(model, radio)(5000, 1, 1.0), seed=0)
    stock = gains.reshape(5000, -1) @ steering(delays_s[0, 0, 0], radio)
    fading = make_channel(f"tdl-{model.lower()}", radio).fading
    for draws, tolerance in ((stock, 0.05), (fading.draw(50_000, NOW, 0).reshape(-1, 8), 0.02)):
        assert (draws.mT @ draws.conj() / len(draws) - fading.covariance()).abs().max() < tolerance


@pytest.mark.parametrize("span_s", [0.01, 1.0], ids=["within a frame", "over a long run"])
@pytest.mark.parametrize("name", ["rayleigh", "tdl-a"])
def test_time_correlation_is_jakes(name, span_s):
    radio = Radio(speed_mps=5, subcarriers=16, spacing_hz=2e6)
    times_s = torch.tensor([0, 0.002, 0.005, 0.0065, span_s], dtype=torch.float64)
    gains = make_channel(name, radio).fading.draw(3000, times_s, 0)[0]
    for index, time_s in enumerate(times_s.tolist()):
        expected = j0(2 * math.pi * 5 / radio.wavelength_m * time_s)
        assert correlation(gains[:, index], gains[:, 0]) == pytest.approx(expected, abs=0.035)


def test_space_correlation_is_j0_between_all_antennas():
    places = (0.0, 0.1, 0.6, 1.1)
    gains = make_channel("rayleigh").fading.draw(1000, NOW, 0, places[1:])
    for a, first in zip(places, gains, strict=True):
        for b, second in zip(places, gains, strict=True):
            assert correlation(first, second) == pytest.approx(j0(2 * math.pi * (a - b)), abs=0.01)


@pytest.mark.parametrize(("name", "k_db"), [("rician", 6.0), ("tdl-d", 8.98)])
def test_a_line_of_sight_reaches_eve_at_any_distance(name, k_db):
    link, eve = make_channel(name).fading.draw(4000, NOW, 0, (math.inf,))
    assert correlation(link, eve) == pytest.approx(1 / (1 + 10 ** (-k_db / 10)), abs=0.015)


@pytest.mark.parametrize("name", ["cdl-a", "cdl-b", "cdl-c", "cdl-d", "cdl-e", "umi", "uma"])
def test_clustered_channels_have_unit_power_and_a_near_eve(name):
    link, beside, near = make_channel(name, Radio(subcarriers=16, spacing_hz=2e6)).fading.draw(
        2048, NOW, 0, (0.0, 0.05)
    )
    assert link.abs().square().mean() == pytest.approx(1, abs=0.05)
    torch.testing.assert_close(beside, link)
    assert 0.9 < abs(correlation(link, near)) / link.abs().square().mean() < 0.9999


@pytest.mark.parametrize("name", ["rayleigh", "tdl-d", "cdl-c", "umi"])
def test_eve_changes_nothing_at_the_server(name):
    radios = [Radio(), Radio(eve_distance_wavelengths=0.3, eve_antennas=3), Radio(eve_position_m=(70, 5, 1.5))]
    links = [make_channel(name, radio).realize(4, 7) for radio in radios]
    sent = torch.ones(4, 300, dtype=torch.complex64)
    for link in links[1:]:
        assert torch.equal(link.probe(10).server, links[0].probe(10).server)
        assert torch.equal(link.send(sent, 10).symbols, links[0].send(sent, 10).symbols)
        assert not torch.equal(link.probe(10).eve, links[0].probe(10).eve)


def test_path_loss_can_favour_eve():
    radio = Radio(server_position_m=(0, 0, 0), device_position_m=(100, 0, 0), eve_position_m=(90, 0, 0))
    channel = make_channel("awgn", radio)
    heard = channel.realize(1, 0).overhear(torch.ones(1, 4, dtype=torch.complex64), 0.0)
    assert float(1 / heard.error_variance.mean() - 1) == pytest.approx(1000, rel=1e-3)
    assert channel.fading.layout.eve_from_server_db == pytest.approx(30 * math.log10(100 / 90))


def test_bands_lie_side_by_side():
    wide = make_channel("tdl-a", Radio(subcarriers=768)).fading.draw(2, NOW, 0)
    torch.testing.assert_close(make_channel("tdl-a", Radio(band=1)).fading.draw(2, NOW, 0), wide[..., 512:])


@pytest.mark.parametrize(
    ("hardware", "expected"),
    [
        (Hardware(phase_mismatch_deg=30), math.exp(-(math.radians(30) ** 2) / 2)),
        (Hardware(gain_mismatch_db=3), math.exp((3 * math.log(10) / 20) ** 2 / 2)),
        (Hardware(frequency_offset_hz=100), math.exp(-((2 * math.pi * 100 * 1e-3) ** 2) / 2)),
        (Hardware(timing_offset_ns=50), math.exp(-((2 * math.pi * 1e6 * 100e-9) ** 2) / 2)),
    ],
)
def test_each_hardware_fault_breaks_reciprocity_by_its_closed_form(hardware, expected):
    radio = Radio(subcarriers=2, spacing_hz=1e6, speed_mps=0, probe_gap_us=1000, hardware=hardware)
    probes = make_channel("awgn", radio).probe(40_000, 60, 0)
    assert correlation(probes.device[..., 0], probes.server[..., 0]) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    "settings",
    [{"speed_mps": -1}, {"eve_distance_wavelengths": math.nan}, {"subcarriers": 0}, {"probe_gap_us": 5}, {"csi": "x"}],
)
def test_bad_radio_settings_are_refused(settings):
    with pytest.raises(ValueError, match=r"must be|needs a speed"):
        Radio(**settings)
