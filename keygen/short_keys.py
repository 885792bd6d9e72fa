"""Fewer probes for a short key: list decoding, and a first try that goes on with more probes if it fails."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import torch

from channels.seeds import derive_seed, torch_stream
from keygen.entropy import SMOOTHING_BITS
from keygen.exposure.choice import exposure_of
from keygen.halves import Agreement, DeviceHalf, Keys, ServerHalf, exchange
from keygen.ledger import Ledger
from keygen.list_reconciliation import ListReconciler, failure_estimate
from keygen.plan import Plan

MOST_LISTED_SAMPLES = 1024  # On more, a list saves little and takes long.
_CHECK_BITS = 16  # Of the first tag, only these are sent until the device has found a match for them.
_MOST_FURTHER_ROUNDS = 4
_MOST_FIRST_FAILURES = 0.5
_MOST_FAILURES = 0.004
# Two tries are two chances for the bounds to fail. The second is held to a third of the first one's chance.
_FURTHER_SMOOTHING_BITS = 2
_FURTHER_MARGIN_BITS = 2


def _with_codes(ledger: Ledger, reconciler: ListReconciler) -> Ledger:
    return replace(ledger, syndrome_bits=reconciler.syndrome_bits, tag_bits=reconciler.tag_bits)


def _spare_bits(ledger: Ledger, bits: int) -> int:
    """How long the syndromes of a list decoder may be, for a key of `bits`."""
    return replace(ledger, syndrome_bits=0, tag_bits=ListReconciler.tag_bits).secret_bits - bits


def listed(plan: Plan, most_bits: int | None = None) -> Plan:
    """The plan with a `ListReconciler`."""
    changed = copy.copy(plan)
    changed.reconciler = ListReconciler(plan.groups, plan.reconciler.soft, most_bits=most_bits)
    changed.ledger = _with_codes(plan.ledger, changed.reconciler)
    return changed


@dataclass(frozen=True)
class TwoTries:
    """The `first` plan discloses all that its budget allows. Where that is too little, the `further` probes follow.

    They pay for longer syndromes of the first samples, which begin with those already sent. `reconciler` and `ledger`
    are those of the second try, over all the samples.
    """

    first: Plan
    further: Plan
    reconciler: ListReconciler
    ledger: Ledger
    expected_probes: float


def _two_tries(plan: Callable[[int], Plan], first: Plan, more: int, bits: int) -> TwoTries | None:
    rounds = first.rounds
    whole = plan(rounds + more).ledger
    # All that the smoothing costs lies between the raw bits and what is left of them.
    smoothing_bits = (whole.raw_bits - whole.entropy_bits + whole.eve_bits) * _FURTHER_SMOOTHING_BITS / SMOOTHING_BITS
    whole = replace(whole, margin_bits=whole.margin_bits + _FURTHER_MARGIN_BITS + math.ceil(smoothing_bits))
    sent_bits = _CHECK_BITS + 1  # The device's "no" counts as one.
    further = listed(plan(more))
    if (longer := _spare_bits(whole, bits) - sent_bits - further.ledger.syndrome_bits) <= first.ledger.syndrome_bits:
        return None
    second = ListReconciler(first.groups, first.reconciler.soft, most_bits=longer).followed_by(further.reconciler)
    if failure_estimate(second) > _MOST_FAILURES:
        return None
    ledger = replace(_with_codes(whole, second), syndrome_bits=second.syndrome_bits + sent_bits)
    probes = first.ledger.probes + failure_estimate(first.reconciler) * further.ledger.probes
    return TwoTries(first, further, second, ledger, probes)


def plan_two_tries(safe: Plan, plan: Callable[[int], Plan], bits: int, max_probes: int | None) -> TwoTries | None:
    """The two tries that take fewest probes on average, if that is fewer than the `safe` plan of one try takes.

    `plan` gives the plan of some rounds. Rounds can only be added where each is independent, for Eve too.
    """
    exposure = exposure_of(safe.source, safe.threat)
    if (
        not (safe.source.radio.block_fading and exposure and exposure.separate)
        or safe.ledger.samples > MOST_LISTED_SAMPLES
    ):
        return None
    best = None
    for rounds in range(safe.rounds - 1, 0, -1):
        if (spare := _spare_bits(plan(rounds).ledger, bits)) < 0:
            break
        first = listed(plan(rounds), spare)
        if failure_estimate(first.reconciler) > _MOST_FIRST_FAILURES:
            break
        most = min(_MOST_FURTHER_ROUNDS, max_probes // safe.pilots - rounds) if max_probes else _MOST_FURTHER_ROUNDS
        tries = next(filter(None, (_two_tries(plan, first, more, bits) for more in range(1, most + 1))), None)
        if tries and tries.expected_probes < (best.expected_probes if best else safe.ledger.probes):
            best = tries
    return best


def _merged(first: Keys, second: Keys, again: torch.Tensor, ledger: Ledger) -> Keys:
    return Keys(
        first.bits.index_put((again,), second.bits), first.accepted.index_put((again,), second.accepted), ledger
    )


def run_two_tries(
    tries: TwoTries, collect: Callable[[Plan, int, int], list[torch.Tensor]], count: int, seed: int, bits: int
) -> Agreement:
    """`count` agreements, on the samples that `collect(plan, count, seed)` probes.

    Unless all went on, the offer and the ledger are the first try's, with the mean number of probes.
    """
    plan = tries.first
    device, server = collect(plan, count, seed)
    server_half = ServerHalf(plan.reconciler, plan.ledger, server, bits, torch_stream(seed, "hash"))
    device_half = DeviceHalf(plan.reconciler, plan.ledger, device)
    opening = replace(server_half.offer, tag=server_half.offer.tag[:, :_CHECK_BITS])
    labels = device_half.decode(opening)
    again = ~opening.confirms(torch.arange(count), plan.reconciler.bits(labels)[:, None])[:, 0]
    unsent = again[:, None] & (torch.arange(plan.ledger.tag_bits) >= _CHECK_BITS)
    offer = replace(server_half.offer, tag=server_half.offer.tag & ~unsent)
    keys = device_half.answer(offer, labels)
    first = Agreement(keys, server_half.finish(keys.accepted), offer)
    if not again.any():
        return first
    later = collect(tries.further, int(again.sum()), derive_seed(seed, "further"))
    both = (torch.cat([part[again], rest], 1) for part, rest in zip((device, server), later, strict=True))
    second = exchange(tries.reconciler, tries.ledger, next(both), next(both), bits, torch_stream(seed, "second hash"))
    if again.all():
        return second
    ledger = replace(plan.ledger, probes=plan.ledger.probes + tries.further.ledger.probes * int(again.sum()) / count)
    return Agreement(
        _merged(first.device, second.device, again, ledger), _merged(first.server, second.server, again, ledger), offer
    )
