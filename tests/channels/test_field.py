import math

import pytest
import torch
from scipy.special import j0

from channels import Radio, make_channel
from channels.backend import CPU
from channels.cluster_models import cluster_model
from channels.field.pairs import LINK, Pair

STIRRED = {"scatterer_speed_mps": 1.5, "moving_share": 0.4}
NARROW = {"subcarriers": 8, "spacing_hz": 1e6}


def seconds(*times_s):
    return torch.tensor(times_s, dtype=torch.float64)


def correlation(first, second):
    return complex((first * second.conj()).mean())


@pytest.mark.parametrize("span_s", [0.03, 0.2], ids=["within a frame", "over a long run"])
def test_the_isotropic_field_follows_its_formula_over_both_ends_and_time(span_s):
    radio = Radio(subcarriers=64, speed_mps=1, **STIRRED)
    pairs = [LINK, Pair((0.3, 0.1, 0), follows=False), Pair((-0.2, 0, 0)), Pair(server_side=(0.1, -0.2, 0))]
    times_s = seconds(0, 0.008, span_s)
    gains = make_channel("rayleigh", radio).fading.paths(pairs, 1000, times_s, 0).response(radio)

    def place(pair, time_s):
        return complex(*pair.device_side[:2]) + pair.follows * time_s / radio.wavelength_m

    for pair, heard in zip(pairs, gains, strict=True):
        for step, time_s in enumerate(times_s.tolist()):
            aging = 0.6 + 0.4 * float(torch.sinc(seconds(4 * 1.5 * (time_s - 0.008) / radio.wavelength_m)))
            apart = abs(place(pair, time_s) - place(LINK, 0.008))
            expected = j0(2 * math.pi * apart) * j0(2 * math.pi * math.hypot(*pair.server_side)) * aging
            assert correlation(heard[:, step], gains[0, :, 1]) == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("name", ["tdl-a", "cdl-c", "umi"])
def test_in_a_still_world_a_follower_meets_the_channel_that_the_device_met(name):
    radio = Radio(speed_mps=2, **NARROW)
    later_s = 3 * radio.wavelength_m / 2
    gains = make_channel(name, radio).fading.paths([LINK, Pair((-3, 0, 0))], 8, seconds(0, later_s), 0).response(radio)
    torch.testing.assert_close(gains[1, :, 1], gains[0, :, 0], atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", ["cdl-b", "cdl-d", "umi", "uma"])
def test_our_rays_add_up_to_sionnas_paths(name):
    radio = Radio()
    clusters, gains, delays_s = cluster_model(name, radio, 16, CPU)(3)
    drops = clusters.drops(radio.wavelength_m)

    def response(path_gains, path_delays_s):
        cycles = path_delays_s.double()[..., None] * seconds(0, 1e6, 3e6)
        return (path_gains[..., None] * torch.exp(-2j * torch.pi * cycles)).sum(1)

    ours = drops.gains.sum(-1)
    sight = response(gains, delays_s) - response(ours[:, :-1], drops.delays_s[:, :-1])
    torch.testing.assert_close(sight, sight[:, :1].expand_as(sight), atol=2e-3, rtol=0)
    # The back ends give a line of sight different fixed phases.
    torch.testing.assert_close(sight[:, 0].abs().float(), ours[:, -1].abs(), atol=2e-3, rtol=0)


@pytest.mark.parametrize("name", ["tdl-d", "cdl-c", "cdl-d", "umi"])
@pytest.mark.parametrize("speed_mps", [0, 2])
def test_each_model_ages_by_its_own_time_correlation(name, speed_mps):
    radio = Radio(speed_mps=speed_mps, **STIRRED, **NARROW)
    fading = make_channel(name, radio).fading
    times_s = seconds(0, 0.005, 0.02)
    gains = fading.draw(1024, times_s, 1)[0]
    power = float(gains.abs().square().mean())
    assert power == pytest.approx(1, abs=0.07)
    for step, expected in enumerate(fading.time_correlation(times_s).tolist()):
        assert correlation(gains[:, step], gains[:, 0]) / power == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize("name", ["tdl-a", "cdl-c"])
@pytest.mark.parametrize("end", ["device", "server"])
def test_eve_beside_either_end_hears_the_link_from_the_other(name, end):
    radio = Radio(eve_near=end, eve_distance_wavelengths=0.001, **STIRRED, **NARROW)
    sounding = make_channel(name, radio).sound(50, 0, rounds=8)
    server = sounding.legitimate(60)[1]
    far, near = (sounding.overheard(60, sender=sender)[0] for sender in sorted(("device", "server"), key=end.__eq__))
    assert (far - server).abs().square().mean() < 1e-3
    assert (near - server).abs().square().mean() > 1
