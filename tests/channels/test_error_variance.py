"""The error variance that a receiver reports is the error that it makes."""

import math
from dataclasses import replace

import pytest
import torch

from channels import Hardware, Radio, make_channel
from channels.backend import complex_gaussian
from channels.estimation import Estimator
from channels.medium import Hop
from channels.receiver.prior import Variance
from channels.seeds import torch_stream

NARROW = Radio(subcarriers=48)


@pytest.mark.parametrize(
    ("name", "way", "settings"),
    [
        ("tdl-a", "send", {"speed_mps": 30}),
        ("tdl-d", "send", {"speed_mps": 30, "delay_spread_ns": 3000}),
        ("tdl-a", "overhear_reply", {"delay_spread_ns": 3000}),
        ("tdl-c", "overhear", {"scatterer_speed_mps": 15, "eve_antennas": 2}),
        ("tdl-b", "reply", {"hardware": Hardware(frequency_offset_hz=100, timing_offset_ns=500)}),
        ("cdl-c", "send", {"speed_mps": 14, "delay_spread_ns": 1000, "server_antennas": 2}),
        ("umi", "send", {"speed_mps": 14}),
    ],
)
def test_the_reported_error_variance_is_the_true_one(name, way, settings):
    sent = complex_gaussian((400, 15 * NARROW.subcarriers), 0)
    link = make_channel(name, replace(NARROW, **settings)).realize(len(sent), 0)
    for csi, snr_db in (("lmmse", 25), ("lmmse", 0), ("perfect", 25), ("ls", 25)):
        heard = getattr(replace(link, estimator=Estimator(csi, link.fading)), way)(sent, snr_db)
        error = float((heard.symbols - sent).abs().square().mean())
        assert heard.error_variance.mean() == pytest.approx(error, rel=0.15), (csi, snr_db)


def test_it_holds_for_each_age_and_for_each_depth_of_fade():
    sent = complex_gaussian((1500, 13 * NARROW.subcarriers), 0)
    heard = make_channel("tdl-a", replace(NARROW, speed_mps=20, csi="lmmse")).realize(len(sent), 0).send(sent, 20)
    pairs = torch.stack([(heard.symbols - sent).abs().square(), heard.error_variance])
    by_age = pairs.unflatten(2, (13, -1)).mean((1, 3))
    by_depth = pairs.flatten(1)[:, heard.error_variance.flatten().argsort()].unflatten(1, (4, -1)).mean(2)
    for error, reported in (by_age, by_depth):
        torch.testing.assert_close(reported, error, rtol=0.12, atol=0)
        assert reported[-1] > 4 * reported[0]


def test_a_short_message_meets_the_interference_that_is_reported():
    sent = complex_gaussian((1000, 8), 0)
    heard = make_channel("tdl-a", Radio(delay_spread_ns=3000, csi="perfect")).realize(len(sent), 0).send(sent, 40)
    assert heard.error_variance.mean() == pytest.approx(float((heard.symbols - sent).abs().square().mean()), rel=0.12)


@pytest.mark.parametrize("name", ["tdl-a", "tdl-d"])
def test_a_pilot_ages_by_the_models_own_correlation_and_the_offsets(name):
    radio = replace(NARROW, speed_mps=30, hardware=Hardware(frequency_offset_hz=100))
    link, lags_s = make_channel(name, radio).realize(1, 0), torch.arange(14) * radio.symbol_s
    wanted = link.fading.time_correlation(lags_s) * torch.exp(-2 * (math.pi * 100 * lags_s) ** 2)
    found = link.survey.prior(Hop.UPLINK).ageing.correlation
    torch.testing.assert_close(found, wanted.to(found.dtype), atol=0.08, rtol=0)


@pytest.mark.parametrize(("floor", "share"), [(0.1, 0.0), (0.0, 0.2), (0.03, 0.05)])
def test_an_error_is_split_into_its_floor_and_its_share(floor, share):
    powers, units = torch.empty(2, 200_000).exponential_(generator=torch_stream(0))
    fitted = Variance.fit(units * (floor + share * powers), powers)
    assert (float(fitted.floor), float(fitted.share)) == pytest.approx((floor, share), abs=0.003)
