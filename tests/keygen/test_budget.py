import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import j0

from channels import FadingChannel, Radio, make_channel
from channels.field.pairs import LINK, Pair
from channels.field.taps import tap_correlation
from channels.listening import plane, rays
from channels.listening.search import descend
from channels.scattering import Scattering
from channels.seeds import torch_stream
from keygen import MultiBit, NotEnoughEntropyError, Source, Threat, agree_key, plan_key
from keygen.agreement import collect, run_plan
from keygen.entropy import TILTS, log_moments
from keygen.exposure.choice import exposure_of
from keygen.exposure.rays import Site, aim_of
from keygen.plan import Plan

STIRRED = Radio(speed_mps=0, scatterer_speed_mps=1.5)


def secret_bits(source, guard=2.0, assume_eve="follows", rounds=64):
    return Plan(source, MultiBit(), guard, rounds, 1, assume_eve).ledger.secret_bits


def test_the_moment_of_the_likelihood_ratio_matches_sampling():
    generator = torch_stream(0, "moment")
    heard, fresh = torch.randn(2, 400_000, dtype=torch.complex128, generator=generator)
    hidden, total = 0.2, 1.3
    sample = math.sqrt(total - hidden) * heard + math.sqrt(hidden) * fresh
    log_ratio = sample.abs().square() - fresh.abs().square() - math.log(hidden)
    small = TILTS < 0.25
    sampled = (TILTS[small, None] * log_ratio).exp().mean(1).log()
    formula = log_moments(*torch.tensor([[hidden], [total]], dtype=torch.float64))[0, small]
    torch.testing.assert_close(formula, sampled, rtol=0.01, atol=0)


@given(st.integers(0, 10**6), st.sampled_from([1, 2]))
def test_no_antennas_outside_the_guard_hear_more_of_the_isotropic_field_than_the_budget_allows(seed, antennas):
    generator = np.random.default_rng(seed)
    guard = generator.choice([0.3, 0.9, 2.0])
    places = plane.from_polar(
        guard + generator.exponential(0.3, (200, antennas)), generator.normal(size=(200, antennas))
    )
    assert max(map(plane.explained_share, places)) <= plane.heard_share(guard, antennas) + 1e-4


def test_one_antenna_at_each_end_is_conditioned_on_jointly():
    radius = float(np.linalg.norm(plane.best_places(0.5, 1)))
    assert plane.heard_share(0.5, 1) == pytest.approx(j0(3.8317) ** 2, abs=1e-4)
    pairs = [Pair((radius, 0, 0)), Pair(server_side=(radius, 0, 0))]
    shared = tap_correlation(Radio(), pairs, [LINK])
    heard = float(shared.T @ torch.linalg.solve(tap_correlation(Radio(), pairs, pairs), shared))
    source = Source(make_channel("flat"), 60)
    assert float(exposure_of(source, Threat(0.5)).hidden_shares(1, 1)) == pytest.approx(1 - heard, abs=1e-4)


@pytest.mark.parametrize(
    ("assume_eve", "scatterer_speed_mps", "place", "follows"),
    [
        ("fixed", 0, (3, 2.1), False),
        ("fixed", 0, (-2, 0), False),
        ("fixed", 1.5, (3, 2.1), False),
        ("follows", 1.5, (-2.1, 0), True),
        ("follows", 1.5, (0, 2.1), True),
        ("follows", 0.3, (1.5, 1.5), True),
    ],
)
def test_the_charge_for_a_moving_device_exceeds_the_exact_information(assume_eve, scatterer_speed_mps, place, follows):
    radio = Radio(speed_mps=2, scatterer_speed_mps=scatterer_speed_mps)
    source = Source(make_channel("flat", radio), 20)
    plan = Plan(source, MultiBit(), 2.0, 96, 1, assume_eve)
    pairs = [Pair((*place, 0), follows=follows), Pair(server_side=(2.12, 0, 0))]
    run_s = torch.arange(96, dtype=torch.float64) * 0.01
    heard_s = torch.arange(-20, 116, dtype=torch.float64) * 0.01
    shapes = source.time_modes(96)[0].real.double()[:, plan.chosen]
    shared = shapes.T @ tap_correlation(radio, [LINK], pairs, run_s, heard_s)
    among = tap_correlation(radio, pairs, pairs, heard_s, heard_s) + 1e-9 * torch.eye(272)
    total = plan.modes.variance[plan.chosen].diag()
    hidden = total - source.scattering.powers[0] * shared @ torch.linalg.solve(among, shared.T)
    assert 0 < float(total.logdet() - hidden.logdet()) / math.log(2) < plan.ledger.eve_bits < plan.ledger.entropy_bits


@pytest.mark.parametrize("name", ["cdl-d", "umi"])
def test_a_much_longer_search_among_rays_stays_within_the_margin(name):
    source = Source(make_channel(name, STIRRED), 15)
    site = Site.of(source, source.field.survey().take(slice(3)))
    loadings = site.aimed(((0, 1, 2, 3), 16.0))

    def left(hidden):
        covariance = (loadings[:, None] * hidden[..., None]).mT @ loadings[:, None].conj()
        return (covariance + torch.eye(4)).logdet().real

    starts = torch.randn(3, 24, 2, 3, generator=torch_stream(0, "starts"))
    best = descend(lambda places: left(rays.hidden_at(site.drops, places)), starts, 2.0, steps=30, stride=0.3)
    assert best.norm(dim=-1).min() > 1.999
    counted = rays.hidden_powers(site.drops, loadings, 2.0, STIRRED)
    assert (left(counted[:, None]) < left(rays.hidden_at(site.drops, best[:, None]))).all()


@pytest.mark.parametrize(
    ("name", "radio", "assume_eve", "cause"),
    [
        ("tdl-c", Radio(speed_mps=2), "follows", "follows the device"),
        ("tdl-a", Radio(eve_antennas=24), "follows", "24 antennas"),
        ("tdl-c", replace(STIRRED, eve_antennas=12), "fixed", "12 antennas"),
        ("umi", Radio(speed_mps=2), "fixed", "tones"),
    ],
)
def test_a_ledger_that_gives_nothing_says_why(name, radio, assume_eve, cause):
    with pytest.raises(NotEnoughEntropyError, match=cause):
        agree_key(make_channel(name, radio), 15, seed=0, assume_eve=assume_eve)


def test_the_ledger_names_its_eve_and_marks_block_fading():
    block = agree_key(make_channel("tdl-a"), 15, seed=0).device.ledger
    assert block.idealized
    assert "Eve follows" in block.assumes
    moving = agree_key(make_channel("tdl-a", Radio(speed_mps=2)), 15, seed=0, assume_eve="fixed").device.ledger
    assert not moving.as_dict()["idealized"]
    assert "Eve is fixed" in moving.as_dict()["assumes"]
    with pytest.raises(ValueError, match="follows or fixed"):
        Threat(2, "still")


@pytest.mark.parametrize(("name", "ceiling"), [("tdl-c", 25.5), ("cdl-c", 13.2)])
def test_moving_scatterers_give_bits_that_grow_with_the_guard_and_stay_under_the_ceiling(name, ceiling):
    source = Source(make_channel(name, STIRRED), 15)
    assert source.capacity_bits(256, 1) / 256 == pytest.approx(26.3, abs=0.4)
    bits = [secret_bits(source, guard, rounds=320) for guard in (0, 2, 10, math.inf)]
    assert bits == sorted(bits)
    assert bits[0] == 0 < bits[1] < 320 * ceiling
    assert bits[-1] < source.capacity_bits(320, 1)


def test_a_cell_refuses_the_drops_that_offer_less_than_the_ledger_counts():
    plan = Plan(Source(make_channel("umi", STIRRED), 25), MultiBit(), 2.0, 128, 16)
    assert aim_of(plan.source, plan.selection)[0][0] == 0
    refused = collect(plan, 20, 0)[1].isnan().any(1)
    assert 4 < refused.sum() < 18
    agreement = run_plan(plan, 20, 0)
    assert not (agreement.device.accepted | agreement.server.accepted)[refused].any()
    assert agreement.device.accepted[~refused].float().mean() > 0.6


def test_samples_stay_white_when_paths_outlast_the_prefix():
    plan = Plan(Source(make_channel("tdl-a", Radio(delay_spread_ns=3000)), 25), MultiBit(), 2.0, 1, 1)
    server = collect(plan, 4000, 0)[1]
    assert (server.T @ server / 4000 - torch.eye(server.shape[1])).abs().max() < 0.09


class OldFading:
    """Written to the protocol alone. It claims that Eve hears nothing, wherever she is."""

    def __init__(self, radio):
        inner = make_channel("rayleigh", radio).fading
        self.layout = inner.layout
        self.draw = inner.draw
        self.draw_overheard = inner.draw_overheard
        self.covariance = inner.covariance

    def scattering(self):
        powers = torch.ones(256, dtype=torch.float64)
        return Scattering(torch.eye(256, dtype=torch.complex64), powers, lambda places, _: 0 * powers[None])


def test_a_fading_that_is_no_field_gets_keys_on_the_cautious_side():
    def source(**settings):
        return Source(FadingChannel(OldFading(Radio(**settings)), Radio(**settings)), 15)

    assert 0 < secret_bits(source(), rounds=1) <= secret_bits(Source(make_channel("rayleigh"), 15), rounds=1)
    assert run_plan(plan_key(source(), 128), 4, 0).device.accepted.any()
    assert secret_bits(source(eve_antennas=24), rounds=1) == 0
    assert secret_bits(source(speed_mps=2), rounds=8) == secret_bits(source(scatterer_speed_mps=1), rounds=8) == 0
    assert secret_bits(source(speed_mps=2), math.inf, rounds=8) > 0


def test_a_follower_in_a_still_world_leaves_the_same_small_capacity_at_any_distance():
    def capacity(**eve):
        return Source(make_channel("tdl-c", Radio(speed_mps=2, **eve)), 15).capacity_bits(128, 1) / 128

    near, far = (capacity(eve_distance_wavelengths=distance, eve_motion="behind") for distance in (2, 20))
    assert near == pytest.approx(far, rel=0.05)
    assert 0 < near < capacity() / 10
