"""The two ends of an agreement. Each sees its own samples and the public messages, and nothing else.

The server sends an `Offer`; the device answers whether it could confirm it. Both work on batches of agreements.
"""

from dataclasses import dataclass, field

import numpy as np
import torch

from keygen.hashing import toeplitz_hash
from keygen.ledger import Ledger, NotEnoughEntropyError
from keygen.reconciliation import Reconciler


@dataclass(frozen=True)
class Offer:
    """The server's public message. `diagonals` chooses the hash, whose first bits are the tag and the rest the key."""

    hints: torch.Tensor
    syndromes: tuple[torch.Tensor, ...]
    diagonals: torch.Tensor
    tag: torch.Tensor

    def confirms(self, rows: torch.Tensor, strings: torch.Tensor) -> torch.Tensor:
        """Boolean [rows, list]: which of the bit `strings` [rows, list, bits] have the tag of their agreement."""
        length = strings.shape[2]
        diagonals = self.diagonals[rows.cpu(), : length + self.tag.shape[1] - 1]
        matrices = diagonals.float().unfold(1, length, 1).flip(2)  # The rows of `toeplitz_hash` that give the tag.
        tags = (strings.cpu().float() @ matrices.mT).int() & 1
        return (tags == self.tag[rows.cpu(), None]).all(2).to(rows.device)


@dataclass(frozen=True)
class Keys:
    """One party's keys. `bits` is boolean [agreements, length], and holds zeros where `accepted` is false."""

    bits: torch.Tensor = field(repr=False)
    accepted: torch.Tensor
    ledger: Ledger

    def key(self, index: int = 0) -> bytes:
        """One key, padded with zeros to whole bytes. A failed agreement has none."""
        if not self.accepted[index]:
            raise ValueError("the agreement failed: probe again")
        return np.packbits(self.bits[index].numpy()).tobytes()


def digest(reconciler: Reconciler, labels: torch.Tensor, diagonals: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The tag and the key of these labels. They lie on the CPU, as the ciphers need."""
    hashed = toeplitz_hash(reconciler.bits(labels).cpu(), diagonals)
    return hashed[:, : reconciler.tag_bits], hashed[:, reconciler.tag_bits :]


def _usable(samples: torch.Tensor) -> torch.Tensor:
    return ~samples.isnan().any(1).cpu()


class ServerHalf:
    """Quantizes the server's samples into keys of `length` bits, which the ledger must cover.

    A run whose samples are NaN was refused by the plan. Neither half accepts a key from it.
    """

    def __init__(
        self, reconciler: Reconciler, ledger: Ledger, samples: torch.Tensor, length: int, generator: torch.Generator
    ) -> None:
        if not 0 < length <= ledger.secret_bits:
            raise NotEnoughEntropyError(f"the budget allows {ledger.secret_bits} bits, not {length}", None)
        self._usable = _usable(samples)
        labels, hints = reconciler.quantize(samples.nan_to_num())
        shape = (len(samples), ledger.raw_bits + reconciler.tag_bits + length - 1)
        diagonals = torch.randint(2, shape, generator=generator, dtype=torch.uint8).bool()
        tag, self._bits = digest(reconciler, labels, diagonals)
        self._ledger = ledger
        self.offer = Offer(hints, reconciler.syndromes(labels), diagonals, tag)

    def finish(self, accepted: torch.Tensor) -> Keys:
        """The keys that the device's answer confirms."""
        accepted = accepted & self._usable
        return Keys(self._bits & accepted[:, None], accepted, self._ledger)


class DeviceHalf:
    """Decodes the server's labels from the device's samples."""

    def __init__(self, reconciler: Reconciler, ledger: Ledger, samples: torch.Tensor) -> None:
        self._reconciler = reconciler
        self._ledger = ledger
        self._samples = samples

    def decode(self, offer: Offer) -> torch.Tensor:
        """The labels that it finds. Of the offer's tag, only the first bits need have been sent."""
        return self._reconciler.recover(self._samples.nan_to_num(), offer.hints, offer.syndromes, None, offer.confirms)

    def answer(self, offer: Offer, labels: torch.Tensor | None = None) -> Keys:
        """The device's keys, from the `labels` if it has decoded them. Their `accepted` is its public answer."""
        labels = self.decode(offer) if labels is None else labels
        tag, bits = digest(self._reconciler, labels, offer.diagonals)
        accepted = (tag == offer.tag).all(1) & _usable(self._samples)
        return Keys(bits & accepted[:, None], accepted, self._ledger)


@dataclass(frozen=True)
class Agreement:
    """Both parties' keys, and the offer that everyone heard."""

    device: Keys
    server: Keys
    offer: Offer = field(repr=False)

    @property
    def mismatched(self) -> torch.Tensor:
        """Where different keys were accepted as equal. Only a referee can know."""
        return (self.device.bits != self.server.bits).any(1)


def exchange(
    reconciler: Reconciler,
    ledger: Ledger,
    device: torch.Tensor,
    server: torch.Tensor,
    length: int,
    generator: torch.Generator,
) -> Agreement:
    """Run both halves on their samples [agreements, ledger.samples], over an error-free public channel."""
    server_half = ServerHalf(reconciler, ledger, server, length, generator)
    device_keys = DeviceHalf(reconciler, ledger, device).answer(server_half.offer)
    return Agreement(device_keys, server_half.finish(device_keys.accepted), server_half.offer)
