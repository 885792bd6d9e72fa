"""What Eve hears, and what she can do with it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import torch

from channels import Reception
from sim.protocol.receiver import ImageReceiver, Restoration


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

    def __len__(self) -> int:
        return len(self.key)

    def take(self, scenes: torch.Tensor) -> "Intercept":
        """Only these scenes."""
        heard = {name: Reception(one.symbols[scenes], one.error_variance[scenes]) for name, one in self.heard.items()}
        return Intercept(heard, self.key[scenes], self.confirmed[scenes], self.size, self.sender)


class Eavesdropper(Protocol):
    """Eve's means against one scheme. They hold edge, public and surrogate models, and nothing of the server's."""

    @property
    def receiver(self) -> ImageReceiver:
        """Her decoder, hole detector and painter."""

    def read(self, intercept: Intercept) -> list[str]:
        """Her reading of the caption of each of the intercept's scenes."""

    def descriptors(self, intercept: Intercept) -> list[bytes]:
        """`DESCRIPTOR_BYTES` bytes for each scene: its visual descriptor, or zeros where the scheme sends none."""

    def feedback(self, intercept: Intercept) -> torch.Tensor:
        """The bits [scenes, n] of the server's feedback, decoded but not decrypted."""

    def unlock(self, intercept: Intercept) -> torch.Tensor:
        """The encrypted symbols [scenes, n], with the encryption undone under her key, right or wrong."""

    def picture(self, intercept: Intercept) -> Reception:
        """The pictures' symbols and error variances [scenes, n]: decrypted where she has the key, else as heard."""

    def restore(self, intercept: Intercept, captions: Sequence[str], generator: torch.Generator) -> Restoration:
        """Her best estimate of the pictures [scenes, 3, height, width] in [0, 1], given one caption for each scene."""
