"""What Eve hears, and what she can do with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import torch

from channels import Reception
from sim.parties.receiver import ImageReceiver, Restoration


@dataclass(frozen=True)
class Intercept:
    """All that Eve has of one device in a batch of scenes. The pictures' size and the device's band are public."""

    heard: dict[str, Reception]
    """The `picture`, and the `report` and `feedback` where the scheme has them."""
    key: torch.Tensor = field(repr=False)
    """Her estimate of each key, from the pilots and public messages that she overheard."""
    confirmed: torch.Tensor
    """Where she knows that estimate to be right, because it matches the agreement's public tag."""
    size: tuple[int, int]
    sender: int
    sent: torch.Tensor
    """Where the device transmitted at all. It stays silent if it has no key."""

    def __len__(self) -> int:
        return len(self.key)

    def take(self, scenes: torch.Tensor) -> "Intercept":
        """Only these scenes."""
        heard = {name: Reception(one.symbols[scenes], one.error_variance[scenes]) for name, one in self.heard.items()}
        return Intercept(heard, self.key[scenes], self.confirmed[scenes], self.size, self.sender, self.sent[scenes])


class Eavesdropper(Protocol):
    """Eve's means against one scheme. They hold edge, public and surrogate models, and nothing of the server's."""

    @property
    def receiver(self) -> ImageReceiver: ...

    def read(self, intercept: Intercept) -> list[str]:
        """The captions."""

    def descriptors(self, intercept: Intercept) -> list[bytes]:
        """The visual descriptors; all zeros where the scheme sends none."""

    def feedback(self, intercept: Intercept) -> torch.Tensor:
        """The bits [scenes, n] of the server's feedback, decoded but not decrypted."""

    def unlock(self, intercept: Intercept) -> torch.Tensor:
        """The encrypted symbols [scenes, n], with the encryption undone under her key, right or wrong."""

    def picture(self, intercept: Intercept) -> Reception:
        """The pictures' symbols: decrypted where she has the key, and otherwise as heard."""

    def restore(self, intercept: Intercept, captions: Sequence[str], generator: torch.Generator) -> Restoration:
        """Her best estimate of the pictures."""
