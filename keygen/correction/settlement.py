"""From corrected bits to a confirmed key, by the same ledger and the same hash as the default method."""

from dataclasses import dataclass, field

import numpy as np
import torch

from keygen.hashing import toeplitz_hash
from keygen.ledger import TAG_BITS, Ledger


@dataclass(frozen=True)
class Settlement:
    """The server's `key` as boolean [bits], which is empty if the ledger allowed none or the tags differed."""

    ledger: Ledger
    key: np.ndarray = field(repr=False)
    mismatched: bool = False
    """Whether different keys were accepted as equal. Only a referee can know."""


def settle(ledger: Ledger, server: np.ndarray, device: np.ndarray, generator: np.random.Generator) -> Settlement:
    """Hash both parties' boolean [bits] to a public tag and a key of all that the ledger allows."""
    nothing = Settlement(ledger, np.zeros(0, dtype=bool))
    if not ledger.secret_bits:
        return nothing
    diagonals = torch.from_numpy(generator.random((1, len(server) + TAG_BITS + ledger.secret_bits - 1)) < 0.5)
    ours, theirs = (toeplitz_hash(torch.from_numpy(bits)[None], diagonals)[0].numpy() for bits in (server, device))
    if (ours[:TAG_BITS] != theirs[:TAG_BITS]).any():
        return nothing
    return Settlement(ledger, ours[TAG_BITS:], bool((ours != theirs).any()))
