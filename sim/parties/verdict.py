"""What a server decides about a batch of scenes."""

from dataclasses import dataclass

import torch

DECISIONS = ("clear", "uncertain", "protect")
CLEAR, UNCERTAIN, PROTECT = range(len(DECISIONS))
NOBODY = -1


@dataclass(frozen=True)
class Verdict:
    """Each device's captions as decoded; and for each scene its best match, that match's score, and the decision."""

    captions: list[list[str]]
    identities: torch.Tensor
    scores: torch.Tensor
    decisions: torch.Tensor
    keyed: torch.Tensor | None = None
    """[devices, scenes]: where a device had a key to report under. None means everywhere."""

    @property
    def unsent_share(self) -> torch.Tensor:
        """For each scene, the share of its devices that sent nothing."""
        return torch.zeros(len(self.decisions)) if self.keyed is None else (~self.keyed).float().mean(0)

    @property
    def protect(self) -> torch.Tensor:
        """Anything but `clear` has the object cut out."""
        return self.decisions != CLEAR

    @property
    def named(self) -> torch.Tensor:
        """The identity to paint back. A doubtful match restores `NOBODY`, lest another private object appear."""
        return torch.where(self.decisions == PROTECT, self.identities, NOBODY)
