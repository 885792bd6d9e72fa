"""The keys of a frame, and the simple ways to come by them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from channels import Link, Reception
from keygen.keyring import Keyring
from keygen.ledger import Ledger
from keygen.raw import raw_key
from keygen.session import Opening
from sim.protocol.agreement import Attempts
from sim.protocol.conditions import Air

FRAME_KEY_BITS = 256
KEY_COSTS = ("key_pilots", "reconciliation", "key_exchange")
_DIRECTIONS = {"report": "up", "feedback": "down", "picture": "up"}


class KeyEstimate(NamedTuple):
    """What Eve takes the boolean `keys` [scenes, bits] to be, and where [scenes] she knows that she is right."""

    keys: torch.Tensor
    confirmed: torch.Tensor


@dataclass(frozen=True)
class RawProbe:
    """One pilot each way over `link`."""

    link: Link
    snr_db: float


@dataclass(frozen=True)
class SessionStarts:
    """What is public of the sessions that carry `count` scenes, `frames` to a session."""

    count: int
    frames: int
    attempts: Attempts
    openings: list[Opening | None]
    """None where there was no session."""
    confirmations: list[bytes]
    """The server's."""


Transcript = RawProbe | SessionStarts | KeyEstimate
"""What went on the air to make a key. Where nothing did, it is simply what Eve knows of the key."""


@dataclass(frozen=True)
class Handshake:
    """The `device`'s and `server`'s boolean keys [scenes, bits], and where [scenes] they `agreed`."""

    device: torch.Tensor = field(repr=False)
    server: torch.Tensor = field(repr=False)
    agreed: torch.Tensor
    transcript: Transcript = field(repr=False)
    uses: dict[str, torch.Tensor] = field(default_factory=dict)
    """Each scene's share of the symbols spent on keys, under names from `KEY_COSTS`."""
    ledger: Ledger | None = None
    layers: Sequence[tuple[str, ...]] = ()
    """For each scene of a session, which of `exchange` and `channel` its key rests on."""
    fell_back: torch.Tensor | None = None
    """Boolean [scenes]: where a channel key was wanted, and the session ran on the exchange alone."""
    no_channel_key: str = ""
    """Why some session has no channel key."""
    exchange_secrets: Sequence[bytes | None] = field(default=(), repr=False)
    """By session. Only the audit hands them to Eve."""

    @property
    def shortfalls(self) -> dict[str, torch.Tensor]:
        """By the name of its metric, each way in which the scenes' keys fell short."""
        return {"unsent_rate": ~self.agreed} | ({} if self.fell_back is None else {"fallback_rate": self.fell_back})

    def if_keyed(self, symbols: torch.Tensor) -> torch.Tensor:
        """`symbols` [scenes, n], silent where there is no key."""
        return symbols * self.agreed.to(symbols.device)[:, None]

    def erased_unless_keyed(self, heard: Reception) -> Reception:
        """The server knows which agreements failed, and does not take noise for a picture."""
        return Reception(self.if_keyed(heard.symbols), 1 - self.if_keyed(1 - heard.error_variance))


def mean_shortfalls(handshakes: Sequence[Handshake]) -> dict[str, torch.Tensor]:
    """For each shortfall, the share [scenes] of these devices that met it."""
    each = [handshake.shortfalls for handshake in handshakes]
    return {name: torch.stack([one[name] for one in each]).float().mean(0) for name in each[0]}


class _FrameKeyring(Keyring):
    def next(self, purpose: str) -> bytes:
        return super().next(f"{_DIRECTIONS[purpose]} {purpose}")


def key_bytes(keys: torch.Tensor) -> list[bytes]:
    """Each row of boolean `keys` [count, bits]."""
    return [row.tobytes() for row in np.packbits(keys.cpu().numpy(), axis=1)]


def keyrings(keys: torch.Tensor, sender: int) -> list[Keyring]:
    """For each of one party's frame `keys` [scenes, bits], the subkeys of its report, feedback and picture."""
    return [_FrameKeyring(key, sender) for key in key_bytes(keys)]


def picture_keys(keys: torch.Tensor, sender: int) -> list[bytes]:
    """The cipher's 32-byte key for each scene's picture."""
    return [ring.next("picture") for ring in keyrings(keys, sender)]


def no_handshake(count: int) -> Handshake:
    """For `count` scenes of a scheme that needs no key."""
    keys = torch.zeros(count, FRAME_KEY_BITS, dtype=torch.bool)
    nothing_learned = KeyEstimate(keys, torch.zeros(count, dtype=torch.bool))
    return Handshake(keys, keys, torch.ones(count, dtype=torch.bool), nothing_learned)


def raw_handshake(air: Air, snr_db: float) -> Handshake:
    """The paper's: one probe each way, and its sign bits, unreconciled."""
    probes = air.keys.probe(snr_db)
    count = air.keys.count
    return Handshake(
        raw_key(probes.device),
        raw_key(probes.server),
        agreed=torch.ones(count, dtype=torch.bool),
        transcript=RawProbe(air.keys, snr_db),
        uses={"key_pilots": torch.full((count,), 2.0 * air.keys.radio.subcarriers)},
    )
