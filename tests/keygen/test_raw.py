import math

import pytest
from scipy.special import j0

from channels import Radio, make_channel
from keygen import kdr, raw_key, sign_bits, sign_kdr


@pytest.mark.parametrize(("snr_db", "expected"), [(0, 1 / 3), (10, 0.137), (20, 0.045), (30, 0.014)])
def test_the_closed_form(snr_db, expected):
    assert sign_kdr(snr_db) == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize("name", ["rayleigh", "flat", "tdl-a"])
def test_kdr_follows_theory_and_an_independent_eve_gets_a_half(name):
    sounding = make_channel(name, Radio(subcarriers=32, spacing_hz=60e3)).sound(count=80_000, seed=0)
    for snr_db in (-10, 0, 10, 20, 30):
        probes = sounding.at(snr_db)
        assert kdr(sign_bits(probes.device), sign_bits(probes.server)) == pytest.approx(sign_kdr(snr_db), abs=3e-3)
        assert kdr(sign_bits(probes.eve), sign_bits(probes.server)) == pytest.approx(0.5, abs=5e-3)


@pytest.mark.parametrize("distance", [0.0, 0.1, 0.25, 0.61])
def test_a_near_eve_follows_j0(distance):
    probes = make_channel("rayleigh", Radio(eve_distance_wavelengths=distance)).sound(2000, 0).at(10, eve_snr_db=30)
    expected = math.acos(j0(2 * math.pi * distance) * math.sqrt(10 / 11 * 1000 / 1001)) / math.pi
    assert kdr(sign_bits(probes.eve), sign_bits(probes.server)) == pytest.approx(expected, abs=2e-3)


def test_a_probe_gap_ages_the_channel():
    radio = Radio(speed_mps=10, probe_gap_us=1000)
    probes = make_channel("rayleigh", radio).probe(500, 20, 0)
    expected = sign_kdr(20, j0(2 * math.pi * radio.doppler_hz * 1e-3))
    assert kdr(sign_bits(probes.device), sign_bits(probes.server)) == pytest.approx(expected, abs=3e-3)


def test_ten_pilots_are_ten_decibels():
    probes = make_channel("rayleigh").probe(1000, 0, 0, pilots=10)
    assert kdr(sign_bits(probes.device), sign_bits(probes.server)) == pytest.approx(sign_kdr(10), abs=2e-3)


def test_a_raw_key_is_512_bits_or_refused():
    assert raw_key(make_channel("flat", Radio(subcarriers=300)).probe(2, 10, 0).device).shape == (2, 512)
    with pytest.raises(ValueError, match="256 subcarriers"):
        raw_key(make_channel("flat", Radio(subcarriers=64)).probe(2, 10, 0).device)
