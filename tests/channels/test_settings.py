"""Settings that are impossible or have no effect, channels that mislabel the SNR, and seeds."""

from dataclasses import replace

import pytest
import torch

from channels import FadingChannel, Radio, make_channel
from channels.backend import complex_gaussian
from channels.cluster_models import cluster_model
from channels.effects import Use, idle_settings
from channels.isotropic import IsotropicFading, Profile
from channels.probing import probes_at_once
from channels.seeds import derive_seed, torch_stream


@pytest.mark.parametrize(("name", "settings", "cause"), [
    ("tdl-a", {"probe_interval_ms": 0.01}, "one probe take 0.0714 ms"),
    ("tdl-a", {"probe_interval_ms": 0.5, "server_antennas": 16}, "one probe take 0.607 ms"),
    ("tdl-a", {"probe_gap_us": 20_000, "speed_mps": 1}, "one probe take 20 ms"),
    ("tdl-a", {"carrier_hz": 1e8, "spacing_hz": 1e6}, "below zero"),
    ("tdl-a", {"eve_position_m": (0, 0, -1)}, "Eve is 1 m under the ground"),
    ("tdl-a", {"device_position_m": (1, 2, 3), "server_position_m": (1, 2, 3)}, "same place"),
    ("umi", {"carrier_hz": 1e8}, "carrier in GHz of 0.5 to 100"),
    ("umi", {"device_position_m": (80, 0, -5)}, "5 m under the ground"),
    ("umi", {"device_position_m": (1e9, 0, 1.5)}, "10 to 5000"),
    ("uma", {"device_position_m": (80, 0, 300)}, "1 to 22.5"),
])  # fmt: skip
def test_an_impossible_setting_is_refused(name, settings, cause):
    with pytest.raises(ValueError, match=cause):
        make_channel(name, Radio(**settings))


CHANGES = {
    "carrier_hz": 28e9,
    "spacing_hz": 120e3,
    "band": 3,
    "delay_spread_ns": 300,
    "rician_k_db": 0,
    "csi": "perfect",
    "speed_mps": 30,
    "scatterer_speed_mps": 3,
    "moving_share": 0.5,
    "probe_interval_ms": 3,
    "server_antennas": 2,
    "eve_antennas": 2,
    "eve_distance_wavelengths": 0.1,
    "device_position_m": (30, 5, 1.5),
    "path_loss_exponent": 2,
}


@pytest.mark.parametrize("name", ["awgn", "rayleigh", "flat", "rician", "tdl-a", "umi"])
def test_a_setting_is_idle_exactly_where_it_changes_no_symbol(name):
    symbols = torch.ones(2, 600, dtype=torch.complex64)

    def heard(radio):
        return make_channel(name, radio).realize(2, seed=0).send(symbols, 10).symbols

    usual = heard(Radio())
    for setting, value in CHANGES.items():
        radio = replace(Radio(), **{setting: value})
        unchanged = torch.allclose(heard(radio), usual, atol=1e-5)
        assert idle_settings(radio, [Use(name, sends=True)]) == [setting] * unchanged


def test_one_channel_that_feels_a_setting_is_enough():
    uses = [Use("flat", probes=True), Use("tdl-a", probes=True)]
    assert idle_settings(Radio(delay_spread_ns=300, rician_k_db=0), uses) == ["rician_k_db"]
    assert idle_settings(Radio(speed_mps=1, probe_gap_us=20_000, probe_interval_ms=30), uses) == []


@pytest.mark.parametrize("power", [1e-8, 0.9, 2.0])
def test_a_fading_whose_mean_power_is_not_one_is_refused(power):
    fading = IsotropicFading(Profile(torch.tensor([power]), torch.zeros(1)), Radio())
    with pytest.raises(ValueError, match=r"mean power of .* not 1"):
        FadingChannel(fading, Radio())


def test_a_fading_of_unit_power_is_accepted():
    fading = IsotropicFading(Profile(torch.ones(1), torch.zeros(1)), Radio())
    assert FadingChannel(fading, Radio()).probe(4, 10, seed=0).server.shape == (4, 1, 1, 256)


def test_every_bit_of_a_seed_counts():
    assert not torch.equal(complex_gaussian((8,), 5), complex_gaussian((8,), 5 + 2**32))
    by_low_bits = {}
    for label in range(10**6):
        if (twin := by_low_bits.setdefault(derive_seed(0, label) % 2**32, label)) != label:
            break
    first, second = (torch.rand(8, generator=torch_stream(0, one)) for one in (label, twin))
    assert label != twin
    assert not torch.equal(first, second)


def test_a_sionna_that_hides_its_rays_is_an_error(monkeypatch):
    monkeypatch.setattr("channels.cluster_models._GENERATORS", ("_renamed",))
    with pytest.raises(OSError, match="shows its rays"):
        cluster_model("cdl-c", Radio(delay_spread_ns=77), 1, torch.device("cpu"))


def test_fewer_probes_are_drawn_at_once_on_a_large_radio():
    assert probes_at_once(Radio(), 256) == 256
    assert probes_at_once(Radio(subcarriers=4096, server_antennas=16, eve_antennas=16), 256) == 1
