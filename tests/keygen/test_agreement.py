import math
from dataclasses import replace

import pytest
import torch

from channels import Hardware, Radio, make_channel
from channels.seeds import torch_stream
from keygen import DeviceHalf, GuardBand, MultiBit, NotEnoughEntropyError, ServerHalf, Sign, Source, agree_key, plan_key
from keygen.agreement import collect
from keygen.plan import Plan


def test_both_ends_hold_the_same_balanced_keys_and_the_ledger_counts_all_that_was_sent():
    agreement = agree_key(make_channel("tdl-a"), 12, seed=0, count=1000)
    ledger, accepted = agreement.device.ledger, agreement.device.accepted
    assert accepted.float().mean() >= 0.98
    assert not agreement.mismatched.any()
    assert len(agreement.device.key(int(accepted.nonzero()[0]))) == 16
    assert agreement.server.bits[accepted].float().mean(0).sub(0.5).abs().max() < 0.07
    assert ledger.syndrome_bits == sum(part.shape[1] for part in agreement.offer.syndromes)
    assert (ledger.tag_bits, ledger.margin_bits) == (agreement.offer.tag.shape[1], 64) == (39, 64)
    assert ledger.probes / accepted.float().mean() <= 7.5
    assert 128 <= ledger.secret_bits <= ledger.raw_bits - ledger.syndrome_bits - ledger.eve_bits - 103
    assert "tensor([[" not in repr(agreement)


@pytest.mark.parametrize(
    ("name", "radio", "quantizer"),
    [
        ("flat", Radio(), MultiBit()),
        ("tdl-d", Radio(), MultiBit()),
        ("tdl-a", Radio(), GuardBand()),
        ("tdl-a", Radio(), Sign()),
        ("tdl-b", Radio(server_antennas=2), MultiBit()),
        ("tdl-a", Radio(speed_mps=2, probe_gap_us=500), MultiBit()),
        ("tdl-a", Radio(hardware=Hardware(0.3, 2, 50, 1)), MultiBit()),
        ("cdl-c", Radio(), MultiBit()),
    ],
)
def test_agreement_across_channels_and_radios(name, radio, quantizer):
    agreement = agree_key(
        make_channel(name, radio), 15, seed=1, count=100, quantizer=quantizer, guard_wavelengths=math.inf
    )
    assert agreement.device.accepted.sum() >= 97
    assert not agreement.mismatched.any()


@pytest.mark.parametrize(
    ("name", "radio"), [("tdl-a", Radio()), ("tdl-d", Radio()), ("tdl-a", Radio(speed_mps=1, server_antennas=2))]
)
def test_samples_are_white_and_unit_variance_as_the_budget_assumes(name, radio):
    plan = Plan(Source(make_channel(name, radio), 15), MultiBit(), math.inf, rounds=4, pilots=1)
    _, server, eve = collect(plan, 4000, 0, with_eve=True)
    assert (server.T @ server / 4000 - torch.eye(server.shape[1])).abs().max() < 0.09
    assert (server.T @ eve[:, 0] / 4000).abs().max() < 0.09


@pytest.mark.parametrize(
    ("name", "radio", "cause"),
    [
        ("awgn", Radio(), "does not fade"),
        ("rayleigh", Radio(speed_mps=0), "frozen"),
        ("cdl-a", Radio(speed_mps=3), "same few rays"),
    ],
)
def test_a_predictable_channel_gives_no_key(name, radio, cause):
    with pytest.raises(NotEnoughEntropyError, match=cause) as refusal:
        agree_key(make_channel(name, radio), 30, seed=0)
    assert refusal.value.more_probes is None


def test_a_line_of_sight_adds_nothing():
    weak, strong = (
        Source(make_channel("rician", Radio(rician_k_db=k_db)), 10 + 10 * math.log10(1 + 10 ** (k_db / 10)))
        for k_db in (0, 20)
    )
    assert strong.capacity_bits(1, 1) == pytest.approx(weak.capacity_bits(1, 1), rel=1e-4)
    plan = Plan(Source(make_channel("tdl-d"), 20), MultiBit(), math.inf, rounds=1, pilots=1)
    assert plan.samples(torch.ones(1, 1, 1, 256, dtype=torch.complex64)).abs().max() < 1e-3


def test_a_refusal_says_exactly_how_many_more_probes_are_needed():
    source = Source(make_channel("tdl-a"), 12)
    with pytest.raises(NotEnoughEntropyError, match="more are needed") as refusal:
        plan_key(source, 128, max_probes=2)
    needed = 2 + refusal.value.more_probes
    assert plan_key(source, 128, max_probes=needed).ledger.probes == needed
    assert Plan(source, MultiBit(), 2.0, needed - 1, 1).ledger.secret_bits < 128


def test_a_nearer_or_better_equipped_eve_costs_more():
    def secret_bits(guard, antennas=1):
        source = Source(make_channel("rayleigh", Radio(eve_antennas=antennas)), 20)
        return Plan(source, MultiBit(), guard, rounds=1, pilots=1).ledger.secret_bits

    assert secret_bits(math.inf) > secret_bits(2) > secret_bits(0.5) > secret_bits(0.2) > secret_bits(0) == 0
    assert secret_bits(0.5, antennas=4) < secret_bits(0.5)
    assert secret_bits(2, antennas=16) < secret_bits(2) / 2  # A ring of them all but surrounds the field.
    assert secret_bits(0.38) <= secret_bits(0.61)  # J0 is zero at 0.38, but Eve may stand further off.


def test_low_snr_spends_and_counts_more_pilots():
    plan = plan_key(Source(make_channel("rayleigh"), -5), 128)
    assert plan.pilots > 4
    assert plan.ledger.probes == plan.rounds * plan.pilots


@pytest.mark.parametrize(("name", "snr_db", "expected"), [("rayleigh", 12, 798), ("tdl-a", 12, 40), ("flat", 12, 11)])
def test_capacity_matches_the_eigenvalue_calculation(name, snr_db, expected):
    assert Source(make_channel(name), snr_db).capacity_bits(1, 1) == pytest.approx(expected, abs=0.7)


def test_no_wrong_key_is_accepted_in_ten_thousand_and_none_is_released():
    plan = plan_key(Source(make_channel("rayleigh", Radio(subcarriers=32)), 25), 16, guard_wavelengths=math.inf)
    device, server = collect(plan, 10_000, 0)
    half = ServerHalf(plan.reconciler, plan.ledger, server, 16, torch_stream(0))
    keys = DeviceHalf(plan.reconciler, plan.ledger, device.roll(1, 0)).answer(half.offer)
    assert not keys.accepted.any()
    assert not half.finish(keys.accepted).bits.any()
    with pytest.raises(ValueError, match="failed"):
        keys.key()
    forged = replace(half.offer, tag=~half.offer.tag)
    assert not DeviceHalf(plan.reconciler, plan.ledger, device).answer(forged).accepted.any()
    with pytest.raises(NotEnoughEntropyError):
        ServerHalf(plan.reconciler, plan.ledger, server, plan.ledger.secret_bits + 1, torch_stream(0))
