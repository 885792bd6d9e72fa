from functools import cache, partial

import pytest
import torch

from channels import make_channel
from keygen import MultiBit, Source, agree_key, plan_key
from keygen.agreement import collect
from keygen.plan import Plan
from keygen.short_keys import plan_two_tries, run_two_tries


@pytest.fixture(scope="module")
def tries():
    source = Source(make_channel("tdl-a"), 12)
    return plan_two_tries(plan_key(source, 128), cache(partial(Plan, source, MultiBit(), 2.0, pilots=1)), 128, None)


def test_the_second_syndromes_begin_with_the_first(tries):
    labels, _ = tries.reconciler.quantize(torch.randn(200, tries.ledger.samples, generator=torch.Generator()))
    first = torch.cat(tries.first.reconciler.syndromes(labels[:, : tries.first.ledger.samples]), 1)
    second = torch.cat(tries.reconciler.syndromes(labels), 1)
    assert (first[:, :, None] == second[:, None]).all(0).any(1).all()


def test_a_second_try_is_charged_for_the_first_and_held_to_a_wider_margin(tries):
    def spoiled(plan, count, seed):
        device, server = collect(plan, count, seed)
        return [-device if plan is tries.first else device, server]

    agreement = run_two_tries(tries, spoiled, 2, 0, 128)
    ledger = agreement.device.ledger
    assert not agreement.server.accepted.any()
    assert ledger.probes == tries.first.rounds + tries.further.rounds
    assert ledger.syndrome_bits == sum(part.shape[1] for part in agreement.offer.syndromes) + 16 + 1
    assert ledger.margin_bits > 66
    assert ledger.secret_bits >= 128


def test_no_agreement_goes_past_max_probes(tries):
    agreement = agree_key(make_channel("tdl-a"), 12, seed=0, count=50, max_probes=tries.ledger.probes - 1)
    assert agreement.device.ledger.probes == tries.ledger.probes - 1
    assert agreement.device.accepted.all()
