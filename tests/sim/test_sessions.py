"""Sessions over a radio: their layers, their costs, and what Eve gets of them."""

from dataclasses import replace

import pytest
import torch

import sim.protocol.agreement
from channels import Radio
from keygen.quantizers import MultiBit
from sim import Conditions, KeyPolicy
from sim.protocol.eavesdropping import estimate_key
from sim.protocol.sessions import session_handshake

FROZEN = Conditions("tdl-a", 15, radio=Radio(speed_mps=0))
BESIDE = Conditions("tdl-a", 20, radio=Radio(eve_distance_wavelengths=0))
OPENING_USES = 2 * 8 * (32 + 16)  # Each end's public key and confirmation, at a symbol a bit.


def handshake(conditions, count=12, sender=0, **policy):
    return session_handshake(replace(conditions, key_policy=KeyPolicy(**policy)), count, sender, MultiBit())


@pytest.mark.parametrize(("conditions", "keys", "layers", "falls_back"), [
    (Conditions(), "best", ("exchange", "channel"), False),
    (Conditions(), "both", ("exchange", "channel"), False),
    (Conditions(), "channel", ("channel",), False),
    (Conditions(), "exchange", ("exchange",), False),
    (FROZEN, "best", ("exchange",), True),
    (FROZEN, "both", (), False),
    (FROZEN, "channel", (), False),
])  # fmt: skip
def test_the_layers_follow_the_policy_and_the_channel(conditions, keys, layers, falls_back):
    found = handshake(conditions, keys=keys)
    assert set(found.layers) == {layers}
    assert found.agreed.tolist() == [bool(layers)] * 12
    assert found.fell_back.tolist() == [falls_back] * 12
    assert bool(found.no_channel_key) == (conditions is FROZEN)
    assert torch.equal(found.device, found.server)
    assert len(found.device.unique(dim=0)) == (12 if layers else 1)


def test_a_session_is_paid_for_once():
    lone, shared = (handshake(Conditions(snr_db=20), count=1, session_frames=frames).uses for frames in (1, 10))
    assert lone["key_exchange"] == OPENING_USES
    assert lone["key_pilots"] == 512 * handshake(Conditions(snr_db=20)).ledger.probes
    assert {name: 10 * float(uses) for name, uses in shared.items()} == pytest.approx(
        {n: float(u) for n, u in lone.items()}
    )


def test_a_key_that_takes_too_long_is_not_waited_for():
    found = handshake(Conditions("flat"), key_wait_s=0.05)
    assert found.fell_back.all()
    assert "the limit is 0.05 s" in found.no_channel_key
    assert not handshake(Conditions("flat"), key_wait_s=60).fell_back.any()


@pytest.mark.parametrize(("key_wait_s", "tries"), [(2, 3), (0.02, 2)])
def test_a_fall_back_is_charged_for_its_wasted_probes(monkeypatch, key_wait_s, tries):
    def unrelated(plan, count, seed, further_rounds):
        return torch.randn(2, count, plan.ledger.samples, generator=torch.Generator().manual_seed(0))

    monkeypatch.setattr(sim.protocol.agreement, "collect", unrelated)
    found = handshake(Conditions(snr_db=20), count=2, session_frames=1, key_wait_s=key_wait_s)
    assert found.fell_back.all()
    assert found.uses["key_pilots"].tolist() == [tries * 512 * found.ledger.probes] * 2


def test_sessions_on_the_exchange_alone_never_share_a_key():
    others = [
        (FROZEN, 0),
        (FROZEN, 1),
        (FROZEN.frame(1), 0),
        (replace(FROZEN, snr_db=16), 0),
        (replace(FROZEN, seed=2**32), 0),
    ]
    keys = torch.cat([handshake(conditions, 20, sender).device for conditions, sender in others])
    assert len(keys.unique(dim=0)) == 100


@pytest.mark.parametrize(("conditions", "keys", "handed_over", "opened"), [
    (BESIDE, "channel", False, True),
    (BESIDE, "best", False, False),
    (BESIDE, "best", True, True),
    (Conditions("tdl-a", 20), "best", True, False),
    (FROZEN, "best", False, False),
    (FROZEN, "best", True, True),
])  # fmt: skip
def test_eve_needs_every_layer(conditions, keys, handed_over, opened):
    found = handshake(conditions, keys=keys)
    estimate = estimate_key(found.transcript, 40.0, found.exchange_secrets if handed_over else ())
    assert estimate.confirmed.tolist() == (estimate.keys == found.device).all(1).tolist() == [opened] * 12


def test_a_follower_gets_a_channel_key_that_was_budgeted_for_a_fixed_eve():
    radio = Radio(speed_mps=2, eve_distance_wavelengths=2, eve_motion="behind")
    found = handshake(Conditions("tdl-c", 12, radio=radio), keys="channel", assume_eve="fixed", session_frames=1)
    assert estimate_key(found.transcript, 32.0).confirmed.sum() >= 11


def test_two_schemes_on_one_radio_share_no_key():
    first, second = (session_handshake(Conditions(), 12, 0, MultiBit(), scheme=name).device for name in "ab")
    assert len(torch.cat([first, second]).unique(dim=0)) == 24
