import itertools

import torch
import torch.nn.functional as F

from channels.polar import CosetCode
from channels.polar_list import decode_list
from channels.seeds import torch_stream
from keygen import Ledger, MultiBit
from keygen.halves import exchange
from keygen.list_reconciliation import ListReconciler, failure_estimate
from keygen.reconciliation import Group, Reconciler

GROUPS = [Group(30, correlation, MultiBit().cells(correlation)) for correlation in (0.9, 0.995)]


def test_a_long_enough_list_holds_the_whole_coset_with_its_probabilities():
    code = CosetCode(torch.tensor([True, True, True, False, True, False, False, False]))
    words = torch.tensor(list(itertools.product([False, True], repeat=8)))
    logits = 2 * torch.randn(8, generator=torch_stream(0))
    syndrome = code.syndrome(words[[77]])
    found = decode_list(code, logits[None, None], syndrome, torch.zeros(1, 1), 16)
    coset = words[(code.syndrome(words) == syndrome).all(1)]
    assert sorted(found.words[0].tolist()) == coset.tolist()
    exact = F.softplus(torch.where(found.words[0], -logits, logits)).sum(1)
    torch.testing.assert_close(found.costs[0], exact, atol=1e-4, rtol=0)


def agree(reconciler, count, shift=0):
    server, noise = torch.randn(2, count, 60, generator=torch_stream(1))
    correlation = torch.tensor([group.correlation for group in GROUPS]).repeat_interleave(30)
    device = correlation * server + (1 - correlation**2).sqrt() * noise
    raw_bits = sum(group.count * group.cells.bits for group in GROUPS)
    ledger = Ledger(1, 60, raw_bits, 1000, 0, reconciler.syndrome_bits)
    return exchange(reconciler, ledger, device.roll(shift, 0), server, 16, torch_stream(2))


def test_the_list_discloses_less_fails_no_more_and_is_charged_for_its_longer_tag():
    listed = ListReconciler(GROUPS, True)
    assert listed.syndrome_bits < Reconciler(GROUPS, True).syndrome_bits - 17
    agreement = agree(listed, 2000)
    assert (~agreement.device.accepted).sum() <= 8
    assert not agreement.mismatched.any()
    offer = agreement.offer
    assert sum(part.shape[1] for part in (*offer.syndromes, offer.tag)) == listed.syndrome_bits + listed.tag_bits
    assert offer.tag.shape[1] == 32 + 7


def test_a_limit_on_disclosure_is_kept_at_about_the_estimated_cost():
    most = ListReconciler(GROUPS, True).syndrome_bits - 14
    hasty = ListReconciler(GROUPS, True, most_bits=most)
    assert hasty.syndrome_bits == most
    failures = 1 - agree(hasty, 600).device.accepted.float().mean()
    assert failure_estimate(hasty) / 3 < failures < 3 * failure_estimate(hasty)


def test_a_stranger_is_never_confirmed():
    assert not agree(ListReconciler(GROUPS, True), 50, shift=1).device.accepted.any()
