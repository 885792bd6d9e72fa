"""The keys of a frame, and the simple ways to come by them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from channels import Link, Reception
from keygen.halves import Offer
from keygen.keyring import Keyring
from keygen.ledger import Ledger
from keygen.plan import Plan
from keygen.raw import raw_key
from sim.protocol.conditions import Air

KEY_BITS = 128


class KeyEstimate(NamedTuple):
    """What Eve takes the boolean `keys` [scenes, bits] to be, and where [scenes] she knows that she is right."""

    keys: torch.Tensor
    confirmed: torch.Tensor


@dataclass(frozen=True)
class RawProbe:
    """One pilot each way over `link`."""

    link: Link
    snr_db: float


class Attempt(NamedTuple):
    """One try at the keys of these `rows`: the seed of its probes, and the server's public offer."""

    rows: torch.Tensor
    seed: int
    offer: Offer


@dataclass(frozen=True, eq=False)
class Attempts:
    """Every try at agreeing keys under one public `plan`."""

    plan: Plan
    key_bits: int
    history: list[Attempt]


Transcript = RawProbe | Attempts | KeyEstimate
"""What went on the air to make a key. Where nothing did, it is simply what Eve knows of the key."""


@dataclass(frozen=True)
class Handshake:
    """The `device`'s and `server`'s boolean keys [scenes, bits], where they `agreed`, and the channel uses spent."""

    device: torch.Tensor = field(repr=False)
    server: torch.Tensor = field(repr=False)
    agreed: torch.Tensor
    transcript: Transcript = field(repr=False)
    pilot_uses: torch.Tensor
    reconciliation_uses: torch.Tensor
    ledger: Ledger | None = None

    def if_keyed(self, symbols: torch.Tensor) -> torch.Tensor:
        """`symbols` [scenes, n], silent where there is no key."""
        return symbols * self.agreed.to(symbols.device)[:, None]

    def erased_unless_keyed(self, heard: Reception) -> Reception:
        """The server knows which agreements failed, and does not take noise for a picture."""
        return Reception(self.if_keyed(heard.symbols), 1 - self.if_keyed(1 - heard.error_variance))


def keyrings(keys: torch.Tensor, sender: int) -> list[Keyring]:
    """A keyring for each of one party's boolean `keys` [scenes, bits], for use with device number `sender`."""
    return [Keyring(row.tobytes(), sender) for row in np.packbits(keys.cpu().numpy(), axis=1)]


def picture_keys(keys: torch.Tensor, sender: int) -> list[bytes]:
    """The cipher's 32-byte key for each scene's picture."""
    return [ring.next("picture") for ring in keyrings(keys, sender)]


def no_handshake(count: int, agreed: bool = True) -> Handshake:
    """For `count` scenes of a scheme that needs no key or, if not `agreed`, of a channel that gives none."""
    keys = torch.zeros(count, KEY_BITS, dtype=torch.bool)
    nothing_learned = KeyEstimate(keys, torch.zeros(count, dtype=torch.bool))
    return Handshake(keys, keys, torch.full((count,), agreed), nothing_learned, torch.zeros(count), torch.zeros(count))


def raw_handshake(air: Air, snr_db: float) -> Handshake:
    """The paper's: one probe each way, and its sign bits, unreconciled."""
    probes = air.keys.probe(snr_db)
    count = air.keys.count
    return Handshake(
        raw_key(probes.device),
        raw_key(probes.server),
        agreed=torch.ones(count, dtype=torch.bool),
        transcript=RawProbe(air.keys, snr_db),
        pilot_uses=torch.full((count,), 2.0 * air.keys.radio.subcarriers),
        reconciliation_uses=torch.zeros(count),
    )
