"""Budgeted key agreement between a device and the server."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import torch

from channels import Radio
from channels.backend import CPU
from channels.modem import SYMBOLS_PER_BIT
from channels.names import key_channel
from channels.seeds import derive_seed, torch_stream
from keygen.agreement import collect, plan_key
from keygen.halves import exchange
from keygen.ledger import NotEnoughEntropyError
from keygen.plan import Plan
from keygen.quantizers import Quantizer
from keygen.source import Source
from sim.protocol.conditions import Conditions, device_channel
from sim.protocol.keys import KEY_BITS, Attempt, Attempts, Handshake, no_handshake

PLANS_KEPT = 4096  # A sweep comes back to the plan of each channel, SNR and device for every batch of scenes.
_MOST_ATTEMPTS = 3

Agree = Callable[[Conditions, int, int], Handshake]
"""Gives keys for the conditions, the number of scenes and the device's number."""


@lru_cache(maxsize=PLANS_KEPT)
def _plan(
    name: str, radio: Radio, sender: int, place: torch.device, snr_db: float, quantizer: Quantizer, guard: float
) -> Plan | None:
    try:
        return plan_key(Source(device_channel(name, radio, sender, place), snr_db), KEY_BITS, quantizer, guard)
    except NotEnoughEntropyError:
        return None


def agreed_handshake(
    conditions: Conditions, count: int, sender: int, quantizer: Quantizer, place: torch.device = CPU
) -> Handshake:
    """Budgeted key agreement on probes of its own. One that fails is tried again on new probes, twice at most.

    Probes are drawn and reconciled on `place`; the keys lie on the CPU.
    """
    name = key_channel(conditions.channel)
    radio = replace(conditions.radio, csi="ls")
    plan = _plan(name, radio, sender, place, conditions.snr_db, quantizer, conditions.guard_wavelengths)  # type: ignore[arg-type]
    if plan is None:
        return no_handshake(count, agreed=False)
    device_keys, server_keys = torch.zeros(2, count, KEY_BITS, dtype=torch.bool)
    tries = torch.zeros(count)
    waiting = torch.arange(count)
    history: list[Attempt] = []
    while len(waiting) and len(history) < _MOST_ATTEMPTS:
        seed = derive_seed(conditions.seed, "agreement", name, conditions.snr_db, sender, len(history))
        ends = collect(plan, len(waiting), seed)
        agreement = exchange(plan.reconciler, plan.ledger, ends[0], ends[1], KEY_BITS, torch_stream(seed, "hash"))
        device_keys[waiting] = agreement.device.bits
        server_keys[waiting] = agreement.server.bits
        tries[waiting] += 1
        history.append(Attempt(waiting, seed, agreement.offer))
        waiting = waiting[~agreement.device.accepted]
    hint_bits = sum(group.count * math.log2(len(set(group.cells.hints))) for group in plan.groups)
    public_bits = math.ceil(hint_bits) + plan.ledger.syndrome_bits + plan.ledger.tag_bits + 1
    return Handshake(
        device_keys,
        server_keys,
        agreed=~torch.isin(torch.arange(count), waiting),
        transcript=Attempts(plan, KEY_BITS, history),
        pilot_uses=tries * plan.ledger.probes * radio.subcarriers * (1 + radio.server_antennas),
        reconciliation_uses=tries * public_bits * SYMBOLS_PER_BIT,
        ledger=plan.ledger,
    )
