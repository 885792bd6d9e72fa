"""What a scheme is, and the record of what it puts on the air."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import torch

from channels import Link, Reception
from sim.data.scenes import Shots
from sim.protocol.conditions import Air, Conditions
from sim.protocol.intercept import Eavesdropper
from sim.protocol.keys import Handshake
from sim.protocol.receiver import ImageReceiver
from sim.protocol.verdict import Verdict
from sim.protocol.witness import WITNESS

TIMES_S = {"report": 0.5e-3, "feedback": 1.0e-3, "picture": 1.5e-3}
"""The messages that a frame may have, and when each is sent."""


@dataclass(frozen=True)
class Exchange:
    """All that passed between one device and the server, for a batch of scenes. Only the referee sees it whole."""

    air: Air
    handshake: Handshake
    messages: dict[str, torch.Tensor]
    """Complex symbols [scenes, n] on the air, by the names in `TIMES_S`. A device with no key sends zeros."""
    sent: torch.Tensor
    """The pictures [scenes, 3, height, width] that were encoded."""
    removed: torch.Tensor
    """Boolean [scenes, height, width]: their pixels that were cut out or withheld."""
    received: Reception
    """The pictures' symbols at the server, decrypted."""
    maybe_cut: torch.Tensor
    """Boolean [scenes]: where the server looks for a hole."""
    captions: list[str] = field(default_factory=list)
    """What the device wrote of each picture, if anything."""

    @property
    def size(self) -> tuple[int, int]:
        """The pictures' height and width."""
        return self.sent.shape[2], self.sent.shape[3]

    @property
    def transmitted(self) -> torch.Tensor:
        """`sent`, but black where no key was agreed and so nothing left the device."""
        return self.sent * self.handshake.agreed.to(self.sent.device)[:, None, None, None]


@dataclass(frozen=True)
class Frame:
    """One `Exchange` for each device, and the server's verdict if the scheme has one."""

    exchanges: list[Exchange]
    verdict: Verdict | None = None


class Scheme(Protocol):
    """A way to get pictures to the server."""

    @property
    def receiver(self) -> ImageReceiver:
        """The server's image path."""

    @property
    def eve(self) -> Eavesdropper:
        """Eve's means against this scheme, which hold only edge and public models."""

    def exchange(self, shots: Sequence[Shots], conditions: Conditions) -> Frame:
        """Everything that happens on the air. `shots` has one entry for each device."""


@runtime_checkable
class Detecting(Protocol):
    """A scheme whose server decides whether a scene is private."""

    def detect(self, shots: Sequence[Shots], conditions: Conditions) -> list[Verdict]:
        """The first half of a frame: the verdict from the first device, from the first two, and so on up to all."""


def carry(link: Link, name: str, symbols: torch.Tensor, snr_db: float) -> Reception:
    """The message `name`, of complex `symbols` [scenes, n], at its rightful receiver."""
    if name not in TIMES_S:
        raise ValueError(f"a message must be named {', '.join(TIMES_S)}, not {name!r}")
    if witness := WITNESS.get():
        witness.messages.append((link, name, symbols))
    return (link.reply if name == "feedback" else link.send)(symbols, snr_db, name, TIMES_S[name])
