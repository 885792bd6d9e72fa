"""The channel keys of a device's sessions."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import torch

from channels import Radio
from channels.modem import SYMBOLS_PER_BIT
from channels.names import key_channel
from channels.seeds import derive_seed, torch_stream
from keygen.agreement import collect, plan_key
from keygen.capacity import followers_of
from keygen.halves import Offer, exchange
from keygen.ledger import NotEnoughEntropyError
from keygen.plan import Plan
from keygen.quantizers import Quantizer
from keygen.session import CHANNEL_KEY_BYTES
from keygen.source import Source
from keygen.threat import Threat
from sim.protocol.conditions import Conditions, device_channel

KEY_BITS = 8 * CHANNEL_KEY_BYTES
PLANS_KEPT = 4096  # A sweep comes back to the plan of each channel, SNR and device for every batch of scenes.
_MOST_ATTEMPTS = 3


class Attempt(NamedTuple):
    """One try at the keys of some `sessions`: the seed of its probes, the server's offer and the device's answer."""

    sessions: torch.Tensor
    seed: int
    offer: Offer
    accepted: torch.Tensor


@dataclass(frozen=True, eq=False)
class Attempts:
    """Every try at the keys of `count` sessions. With no `plan` there was none, for the `reason` given."""

    count: int
    plan: Plan | None = None
    history: list[Attempt] = field(default_factory=list)
    reason: str = ""

    def _tally(self, sessions: list[torch.Tensor]) -> torch.Tensor:
        return torch.cat([torch.zeros(0, dtype=torch.long), *sessions]).bincount(minlength=self.count)

    @cached_property
    def agreed(self) -> torch.Tensor:
        """Boolean [count]: where a try succeeded."""
        return self._tally([attempt.sessions[attempt.accepted] for attempt in self.history]) > 0

    def public_messages(self, session: int) -> bytes:
        """Every offer and answer of one session."""
        parts = []
        for sessions, _, offer, accepted in self.history:
            for row in (sessions == session).nonzero()[:, 0]:
                parts += [part[row] for part in (offer.hints, *offer.syndromes, offer.diagonals, offer.tag, accepted)]
        return b"".join(part.cpu().numpy().tobytes() for part in parts)

    def channel_uses(self) -> tuple[torch.Tensor, torch.Tensor]:
        """The symbols [count] spent on pilots, and on public messages. Failed tries count."""
        tries = self._tally([attempt.sessions for attempt in self.history]).float()
        if self.plan is None:
            return tries, tries
        ledger = self.plan.ledger
        radio = self.plan.source.radio
        hint_bits = sum(group.count * math.log2(len(set(group.cells.hints))) for group in self.plan.groups)
        public_bits = math.ceil(hint_bits) + ledger.syndrome_bits + ledger.tag_bits + 1
        pilots = ledger.probes * radio.subcarriers * (1 + radio.server_antennas)
        return tries * pilots, tries * public_bits * SYMBOLS_PER_BIT


@lru_cache(maxsize=PLANS_KEPT)
def _plan(
    name: str, radio: Radio, sender: int, place: torch.device, snr_db: float, quantizer: Quantizer, threat: Threat
) -> Plan | str:
    """The plan, or why there is none."""
    try:
        source = Source(device_channel(name, radio, sender, place), snr_db)
        return plan_key(source, KEY_BITS, quantizer, threat.guard_wavelengths, assume_eve=threat.assume_eve)
    except NotEnoughEntropyError as refusal:
        return str(refusal)


def channel_keys(
    conditions: Conditions, count: int, sender: int, quantizer: Quantizer, place: torch.device
) -> tuple[torch.Tensor, Attempts]:
    """The device's and the server's boolean keys [2, count, KEY_BITS], on the CPU; and the tries that made them.

    Each session has probes of its own, drawn and reconciled on `place`. One that fails is tried again on new probes,
    twice at most, while the policy's time lasts. The plan is public, so nobody probes if it shows no key in time.
    """
    keys = torch.zeros(2, count, KEY_BITS, dtype=torch.bool)
    policy = conditions.key_policy
    if not policy.probes:
        return keys, Attempts(count)
    name = key_channel(conditions.channel)
    threat = Threat(conditions.guard_wavelengths, policy.assume_eve)
    plan = _plan(name, replace(conditions.radio, csi="ls"), sender, place, conditions.snr_db, quantizer, threat)  # type: ignore[arg-type]
    if isinstance(plan, str):
        return keys, Attempts(count, reason=plan)
    try_s = plan.rounds * conditions.radio.probe_interval_ms / 1000
    most_tries = math.floor(min(_MOST_ATTEMPTS, policy.key_wait_s / try_s + 1e-9))
    if not most_tries:
        return keys, Attempts(
            count, reason=f"a key takes {try_s:.3g} s of probing, and the limit is {policy.key_wait_s:g} s"
        )
    _, lag = followers_of(plan.source, plan.rounds)  # The server's pilots go on, and a follower hears them.
    history: list[Attempt] = []
    waiting = torch.arange(count)
    while len(waiting) and len(history) < most_tries:
        seed = derive_seed(conditions.seed, "agreement", name, conditions.snr_db, sender, len(history))
        device, server = collect(plan, len(waiting), seed, further_rounds=lag)
        agreement = exchange(plan.reconciler, plan.ledger, device, server, KEY_BITS, torch_stream(seed, "hash"))
        keys[:, waiting] = torch.stack([agreement.device.bits, agreement.server.bits])
        history.append(Attempt(waiting, seed, agreement.offer, agreement.device.accepted))
        waiting = waiting[~agreement.device.accepted]
    return keys, Attempts(count, plan, history, "every try at agreeing it failed" if len(waiting) else "")
