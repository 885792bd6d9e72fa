"""What reaches Eve of an exchange, and what she makes of the pilots and public messages."""

from dataclasses import replace
from functools import lru_cache
from typing import Literal

import torch

from channels import Reception
from channels.seeds import derive_seed
from keygen.agreement import collect
from keygen.plan import Plan
from keygen.raw import raw_key
from sim.protocol.agreement import PLANS_KEPT
from sim.protocol.conditions import Conditions
from sim.protocol.exchange import TIMES_S, Exchange
from sim.protocol.intercept import Intercept
from sim.protocol.key_guesser import KeyGuesser
from sim.protocol.keys import Attempts, KeyEstimate, RawProbe, Transcript

Hearing = Literal["usual", "perfect_csi", "noiseless"]
"""How well Eve hears. With perfect CSI her probes are noiseless too, and `noiseless` takes away her channel."""

_NOISELESS_DB = 100.0


@lru_cache(maxsize=PLANS_KEPT)
def _guesser(plan: Plan, eve_snr_db: float | None) -> KeyGuesser:
    return KeyGuesser(plan, eve_snr_db, derive_seed(0, "Eve's rehearsal"))


@lru_cache(maxsize=8)  # The audit asks about each device's keys for several kinds of hearing.
def _attack(attempts: Attempts, eve_snr_db: float | None) -> KeyEstimate:
    count = len(attempts.history[0].rows)
    keys = torch.zeros(count, attempts.key_bits, dtype=torch.bool)
    confirmed = torch.zeros(count, dtype=torch.bool)
    for rows, seed, offer in attempts.history:
        *_, heard = collect(attempts.plan, len(rows), seed, eve_snr_db, with_eve=True)
        keys[rows], confirmed[rows] = _guesser(attempts.plan, eve_snr_db).guess(heard, offer)
    return KeyEstimate(keys, confirmed)


def estimate_key(transcript: Transcript, eve_snr_db: float | None) -> KeyEstimate:
    """Eve's best estimate of each key, from the pilots and public messages alone."""
    match transcript:
        case RawProbe(link, snr_db):
            return KeyEstimate(raw_key(link.probe(snr_db, eve_snr_db).eve), torch.zeros(link.count, dtype=torch.bool))
        case Attempts():
            return _attack(transcript, eve_snr_db)
    return transcript


def overhear(exchange: Exchange, sender: int, conditions: Conditions, hearing: Hearing = "usual") -> Intercept:
    """What reaches Eve from device number `sender`, and from the server's answers to it."""
    link = exchange.air.data if hearing == "usual" else exchange.air.known
    heard = {}
    for name, symbols in exchange.messages.items():
        listen = link.overhear_reply if name == "feedback" else link.overhear
        if hearing == "noiseless":
            heard[name] = Reception(symbols, torch.full(symbols.shape, 1e-3, device=symbols.device))
        else:
            heard[name] = listen(symbols, conditions.snr_db, name, TIMES_S[name], conditions.eve_snr_db)
    probes_snr_db = conditions.eve_snr_db if hearing == "usual" else _NOISELESS_DB
    estimate = estimate_key(exchange.handshake.transcript, probes_snr_db)
    return Intercept(heard, estimate.keys, estimate.confirmed, exchange.size, sender, exchange.handshake.agreed)


def exposed(intercept: Intercept, exchange: Exchange) -> Intercept:
    """The intercept of an Eve who has been handed the device's key."""
    return replace(intercept, key=exchange.handshake.device, confirmed=exchange.handshake.agreed)
