"""The sessions of one device. The scenes of a batch are the successive frames of as many sessions as they need."""

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from channels.backend import CPU
from channels.modem import SYMBOLS_PER_BIT
from keygen.quantizers import Quantizer
from keygen.session import CONFIRMATION_BYTES, PUBLIC_KEY_BYTES, End, ExchangeHalf, Opening, Session
from sim.protocol.agreement import Attempts, channel_keys
from sim.protocol.conditions import Conditions
from sim.protocol.keys import FRAME_KEY_BITS, Handshake, SessionStarts, key_bytes
from sim.protocol.witness import WITNESS

Agree = Callable[[Conditions, int, int], Handshake]
"""Gives keys for the conditions, the number of scenes and the device's number."""


class _Start(NamedTuple):
    """How one session began. Both ends are None unless each accepted the other's confirmation."""

    opening: Opening | None = None
    device: Session | None = None
    server: Session | None = None
    exchange_secret: bytes | None = None


def _exchange_half(conditions: Conditions, sender: int, number: int, end: End) -> ExchangeHalf:
    """Its private key is a hash, since a random generator's state holds fewer bits than a key."""
    label = ("exchange", end, conditions.seed, conditions.channel, float(conditions.snr_db), sender, number)
    return ExchangeHalf(hashlib.sha256(repr(label).encode()).digest())


def _start(
    conditions: Conditions, sender: int, number: int, keys: torch.Tensor, attempts: Attempts, scheme: str
) -> _Start:
    """Session `number`, from the device's and the server's channel `keys` [2, bits]."""
    policy = conditions.key_policy
    has_channel_key = bool(attempts.agreed[number])
    if policy.needs_channel_key and not has_channel_key:
        return _Start()
    device_key, server_key = key_bytes(keys) if has_channel_key else (None, None)
    public_keys = device_secret = server_secret = None
    if policy.exchanges:
        device_half = _exchange_half(conditions, sender, number, "device")
        server_half = _exchange_half(conditions, sender, number, "server")
        public_keys = (device_half.public, server_half.public)
        device_secret = device_half.secret(server_half.public)
        server_secret = server_half.secret(device_half.public)
    opening = Opening(sender, public_keys, has_channel_key, attempts.public_messages(number), scheme)
    device = Session(opening, device_secret, device_key)
    server = Session(opening, server_secret, server_key)
    if server.accepts("device", device.confirmation("device")) and device.accepts(
        "server", server.confirmation("server")
    ):
        return _Start(opening, device, server, server_secret)
    return _Start(opening)


def frame_keys(sessions: Sequence[Session | None], frames: int, count: int) -> torch.Tensor:
    """Boolean [count, bits]: the keys of `frames` successive frames of each session, and zeros where it is None."""
    owners = (sessions[scene // frames] for scene in range(count))
    keys = b"".join(session.chain.next_frame() if session else bytes(FRAME_KEY_BITS // 8) for session in owners)
    return torch.from_numpy(np.unpackbits(np.frombuffer(keys, np.uint8))).view(count, -1).bool()


def _opening_uses(opening: Opening | None) -> float:
    """The symbols of both ends' public keys and confirmations."""
    if opening is None:
        return 0.0
    return 2 * 8 * (CONFIRMATION_BYTES + (PUBLIC_KEY_BYTES if opening.public_keys else 0)) * SYMBOLS_PER_BIT


def session_handshake(
    conditions: Conditions, count: int, sender: int, quantizer: Quantizer, place: torch.device = CPU, scheme: str = ""
) -> Handshake:
    """A key for each of `count` frames of device number `sender`. Each pays its share of a whole session."""
    policy = conditions.key_policy
    frames = policy.session_frames
    keys, attempts = channel_keys(conditions, math.ceil(count / frames), sender, quantizer, place)
    starts = [_start(conditions, sender, number, keys[:, number], attempts, scheme) for number in range(attempts.count)]
    openings = [start.opening for start in starts]
    confirmations = [start.server.confirmation("server") if start.server else b"" for start in starts]
    session_of = torch.arange(count) // frames
    running = torch.tensor([start.device is not None for start in starts])
    layers = [start.opening.layers if start.opening and start.device else () for start in starts]
    pilots, reconciliation = attempts.channel_uses()
    uses = {
        "key_pilots": pilots,
        "reconciliation": reconciliation,
        "key_exchange": torch.tensor([_opening_uses(opening) for opening in openings]),
    }
    handshake = Handshake(
        frame_keys([start.device for start in starts], frames, count),
        frame_keys([start.server for start in starts], frames, count),
        agreed=running[session_of],
        transcript=SessionStarts(count, frames, attempts, openings, confirmations),
        uses={name: spent[session_of] / frames for name, spent in uses.items()},
        ledger=replace(attempts.plan.ledger, idealized=conditions.idealizes_keys) if attempts.plan else None,
        layers=[layers[number] for number in session_of.tolist()],
        fell_back=(running & ~attempts.agreed & policy.probes)[session_of],
        no_channel_key=attempts.reason,
        exchange_secrets=[start.exchange_secret for start in starts],
    )
    if witness := WITNESS.get():
        witness.handshakes[sender] = handshake
    return handshake
