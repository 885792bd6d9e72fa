"""How a device and the server come by their keys, and what Eve makes of the same pilots."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

import numpy as np
import torch

from channels import Radio
from channels.backend import CPU
from channels.modem import SYMBOLS_PER_BIT
from channels.names import key_channel
from channels.seeds import derive_seed, torch_stream
from keygen.agreement import collect, plan_key
from keygen.halves import Offer, exchange
from keygen.keyring import Keyring
from keygen.ledger import Ledger, NotEnoughEntropyError
from keygen.plan import Plan
from keygen.quantizers import Quantizer
from keygen.raw import raw_key
from keygen.source import Source
from sim.air import Air, Conditions, device_channel
from sim.attacks.guessing import KeyGuesser

KEY_BITS = 128
_ATTEMPTS = 3
_PLANS = 4096  # A sweep comes back to the plan of each channel, SNR and device for every batch of scenes.


@dataclass(frozen=True)
class Handshake:
    """Boolean keys [scenes, bits], and the channel uses spent on each.

    `overheard(eve_snr_db)` gives Eve's estimates, and where the public tag confirms them.
    """

    device: torch.Tensor = field(repr=False)
    server: torch.Tensor = field(repr=False)
    agreed: torch.Tensor
    overheard: Callable[[float | None], tuple[torch.Tensor, torch.Tensor]] = field(repr=False)
    pilot_uses: torch.Tensor
    reconciliation_uses: torch.Tensor
    ledger: Ledger | None = None

    def text_keys(self, place: torch.device, encrypted: bool = True) -> tuple[torch.Tensor, torch.Tensor]:
        """The device's and the server's, for the learned encryptor. If not `encrypted`, both are all ones."""
        return self.device.to(place) | (not encrypted), self.server.to(place) | (not encrypted)


def keyrings(keys: torch.Tensor, device: int) -> list[Keyring]:
    """A keyring for each of one party's keys."""
    return [Keyring(row.tobytes(), device) for row in np.packbits(keys.cpu().numpy(), axis=1)]


def no_handshake(count: int, agreed: bool) -> Handshake:
    """For a scheme that needs no key, or for a channel that can give none."""
    keys, nothing = torch.zeros(count, KEY_BITS, dtype=torch.bool), torch.zeros(count)
    return Handshake(keys, keys, torch.full((count,), agreed), lambda eve_snr_db: (keys, nothing > 0), nothing, nothing)


def raw_handshake(air: Air, snr_db: float) -> Handshake:
    """The paper's: one probe each way, and its sign bits, unreconciled."""
    probes, ones = air.keys.probe(snr_db), torch.ones(air.keys.count)

    def overheard(eve_snr_db: float | None) -> tuple[torch.Tensor, torch.Tensor]:
        return raw_key(air.keys.probe(snr_db, eve_snr_db).eve), ones < 0

    pilots = 2 * air.keys.radio.subcarriers * ones
    return Handshake(raw_key(probes.device), raw_key(probes.server), ones > 0, overheard, pilots, 0 * ones)


@lru_cache(maxsize=_PLANS)
def _plan(
    name: str, radio: Radio, device: int, place: torch.device, snr_db: float, quantizer: Quantizer, guard: float
) -> Plan | None:
    try:
        return plan_key(Source(device_channel(name, radio, device, place), snr_db), KEY_BITS, quantizer, guard)
    except NotEnoughEntropyError:
        return None


@lru_cache(maxsize=_PLANS)
def _guesser(plan: Plan, eve_snr_db: float | None) -> KeyGuesser:
    return KeyGuesser(plan, eve_snr_db, derive_seed(0, "Eve's rehearsal"))


def agreed_handshake(
    conditions: Conditions, count: int, device: int, quantizer: Quantizer, place: torch.device = CPU
) -> Handshake:
    """Budgeted key agreement on probes of its own. One that fails is tried again on new probes, twice at most.

    Probes are drawn and reconciled on `place`; the keys lie on the CPU.
    """
    name, radio = key_channel(conditions.channel), replace(conditions.radio, csi="ls")
    plan = _plan(name, radio, device, place, conditions.snr_db, quantizer, conditions.guard_wavelengths)  # type: ignore[arg-type]
    if plan is None:
        return no_handshake(count, agreed=False)
    keys = torch.zeros(2, count, KEY_BITS, dtype=torch.bool)
    attempts, waiting = torch.zeros(count), torch.arange(count)
    history: list[tuple[torch.Tensor, int, Offer]] = []
    while len(waiting) and len(history) < _ATTEMPTS:
        seed = derive_seed(conditions.seed, "agreement", name, conditions.snr_db, device, len(history))
        ends = collect(plan, len(waiting), seed)
        agreement = exchange(plan.reconciler, plan.ledger, ends[0], ends[1], KEY_BITS, torch_stream(seed, "hash"))
        keys[0, waiting], keys[1, waiting] = agreement.device.bits, agreement.server.bits
        attempts[waiting] += 1
        history.append((waiting, seed, agreement.offer))
        waiting = waiting[~agreement.device.accepted]

    @cache
    def overheard(eve_snr_db: float | None) -> tuple[torch.Tensor, torch.Tensor]:
        guesses, confirmed = torch.zeros_like(keys[0]), torch.zeros(count, dtype=torch.bool)
        for scenes, seed, offer in history:
            heard = collect(plan, len(scenes), seed, eve_snr_db, with_eve=True)[2]
            guesses[scenes], confirmed[scenes] = _guesser(plan, eve_snr_db).guess(heard, offer)
        return guesses, confirmed

    hint_bits = sum(group.count * math.log2(len(set(group.cells.hints))) for group in plan.groups)
    public_bits = math.ceil(hint_bits) + plan.ledger.syndrome_bits + plan.ledger.tag_bits + 1
    pilots = plan.ledger.probes * radio.subcarriers * (1 + radio.server_antennas)
    agreed = ~torch.isin(torch.arange(count), waiting)
    return Handshake(
        keys[0], keys[1], agreed, overheard, attempts * pilots, attempts * public_bits * SYMBOLS_PER_BIT, plan.ledger
    )
