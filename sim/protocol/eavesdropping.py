"""What reaches Eve of an exchange, and what she makes of the pilots and public messages."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import torch

from channels import Reception
from channels.seeds import derive_seed
from keygen.agreement import collect, soundings
from keygen.capacity import followers_of
from keygen.plan import Plan
from keygen.raw import raw_key
from keygen.session import Session
from sim.protocol.agreement import KEY_BITS, PLANS_KEPT, Attempt, Attempts
from sim.protocol.conditions import Conditions
from sim.protocol.exchange import TIMES_S, Exchange
from sim.protocol.intercept import Intercept
from sim.protocol.key_guesser import KeyGuesser
from sim.protocol.keys import KeyEstimate, RawProbe, SessionStarts, Transcript, key_bytes
from sim.protocol.prediction import Prediction, decode_offer, predict_taps
from sim.protocol.sessions import frame_keys

Hearing = Literal["usual", "perfect_csi", "noiseless", "exchange_known"]
"""What Eve has. With perfect CSI her probes are noiseless too. `noiseless` takes away her channel, and
`exchange_known` adds the secret of the key exchange to perfect CSI, which leaves the channel key to hold alone."""

_NOISELESS_DB = 100.0


@lru_cache(maxsize=PLANS_KEPT)
def _guesser(plan: Plan, eve_snr_db: float | None) -> KeyGuesser:
    return KeyGuesser(plan, eve_snr_db, derive_seed(0, "Eve's rehearsal"))


def _guessed(plan: Plan, attempt: Attempt, eve_snr_db: float | None) -> torch.Tensor:
    """Boolean [sessions, bits]. A follower meets the device's channel late, so she predicts over time as well."""
    count = len(attempt.sessions)
    pairs, lag = followers_of(plan.source, plan.rounds)
    if not pairs:
        *_, heard = collect(plan, count, attempt.seed, eve_snr_db, with_eve=True)
        return _guesser(plan, eve_snr_db).guess(heard, attempt.offer)[0]
    snr_db = plan.source.channel.fading.layout.eve_snr_db(plan.source.snr_db, eve_snr_db)
    parts = [predict_taps(plan, sounding, pairs, snr_db) for sounding in soundings(plan, count, attempt.seed, lag)]
    prediction = Prediction(*(torch.cat(column) for column in zip(*parts, strict=True)))
    return decode_offer(plan, prediction, attempt.offer, torch.ones(count, dtype=torch.bool))


@lru_cache(maxsize=8)  # The audit asks about each device's keys for several kinds of hearing.
def _guessed_channel_keys(attempts: Attempts, eve_snr_db: float | None) -> list[bytes]:
    keys = torch.zeros(attempts.count, KEY_BITS, dtype=torch.bool)
    if plan := attempts.plan:
        for attempt in attempts.history:
            keys[attempt.sessions] = _guessed(plan, attempt, eve_snr_db)
    return key_bytes(keys)


def _attack(starts: SessionStarts, eve_snr_db: float | None, exchange_secrets: Sequence[bytes | None]) -> KeyEstimate:
    """She derives each session as its ends do, and checks it against the server's confirmation.

    She cannot break X25519. Without its secret, no channel key would help her, so she does not attack that.
    """
    sessions: list[Session | None] = []
    for number, opening in enumerate(starts.openings):
        secret = exchange_secrets[number] if exchange_secrets else None
        if opening is None or (opening.public_keys and secret is None):
            sessions.append(None)
        else:
            guess = _guessed_channel_keys(starts.attempts, eve_snr_db)[number] if opening.has_channel_key else None
            sessions.append(Session(opening, secret, guess))
    pairs = zip(sessions, starts.confirmations, strict=True)
    confirmed = torch.tensor([bool(session and session.accepts("server", tag)) for session, tag in pairs])
    return KeyEstimate(
        frame_keys(sessions, starts.frames, starts.count), confirmed[torch.arange(starts.count) // starts.frames]
    )


def estimate_key(
    transcript: Transcript, eve_snr_db: float | None, exchange_secrets: Sequence[bytes | None] = ()
) -> KeyEstimate:
    """Eve's best estimate of each frame's key, from the pilots and public messages, and any secrets handed to her."""
    match transcript:
        case RawProbe(link, snr_db):
            return KeyEstimate(raw_key(link.probe(snr_db, eve_snr_db).eve), torch.zeros(link.count, dtype=torch.bool))
        case SessionStarts():
            return _attack(transcript, eve_snr_db, exchange_secrets)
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
    handed_over = exchange.handshake.exchange_secrets if hearing == "exchange_known" else ()
    estimate = estimate_key(exchange.handshake.transcript, probes_snr_db, handed_over)
    return Intercept(heard, estimate.keys, estimate.confirmed, exchange.size, sender)


def exposed(intercept: Intercept, exchange: Exchange) -> Intercept:
    """The intercept of an Eve who has been handed the key of each frame, and not its session's."""
    return replace(intercept, key=exchange.handshake.device, confirmed=exchange.handshake.agreed)
