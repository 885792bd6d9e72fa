"""What a server decides about a batch of scenes."""

from dataclasses import dataclass, field

import torch

DECISIONS = ("clear", "uncertain", "protect")
CLEAR, UNCERTAIN, PROTECT = range(len(DECISIONS))
NOBODY = -1


@dataclass(frozen=True)
class Verdict:
    """What the server made of the devices' reports."""

    captions: list[list[str]]
    """By device and scene, as decoded. It is empty for a scheme that sends none."""
    identities: torch.Tensor
    """Integer [scenes]: the best match's place in the database, or `NOBODY`, which is -1."""
    scores: torch.Tensor
    """Real [scenes]: how good that match is."""
    decisions: torch.Tensor
    """Integer [scenes]: `CLEAR`, `UNCERTAIN` or `PROTECT`."""
    shortfalls: dict[str, torch.Tensor] = field(default_factory=dict)
    """For each of `Handshake.shortfalls`, the share [scenes] of these devices that met it."""

    @property
    def protect(self) -> torch.Tensor:
        """Anything but `clear` has the object cut out."""
        return self.decisions != CLEAR

    @property
    def named(self) -> torch.Tensor:
        """The identity to paint back. A doubtful match restores `NOBODY`, lest another private object appear."""
        return torch.where(self.decisions == PROTECT, self.identities, NOBODY)
