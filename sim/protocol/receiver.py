"""The image path that the server and Eve have in common, each with weights of their own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from channels import Reception
from models.masking import HoleDetector
from models.precision import autocast
from models.recovery import Recoverer
from sim.protocol.verdict import NOBODY


@dataclass(frozen=True)
class Restoration:
    """A receiver's pictures as decoded and as restored, and the mask of the object that it painted in."""

    received: torch.Tensor
    restored: torch.Tensor
    hole: torch.Tensor


def paint(
    recoverer: Recoverer,
    pictures: torch.Tensor,
    holes: torch.Tensor,
    captions: Sequence[str],
    identities: torch.Tensor | None,
    generator: torch.Generator,
) -> torch.Tensor:
    """`pictures` with their holes filled. The recoverer sees only those that have one, and never `NOBODY`."""
    restored = pictures.clone()
    holed = holes.any((1, 2)).cpu()
    identities = torch.full((len(pictures),), NOBODY) if identities is None else identities.cpu()
    for named in (True, False):
        if chosen := (holed & ((identities != NOBODY) == named)).nonzero()[:, 0].tolist():
            texts = [captions[index] for index in chosen]
            who = identities[chosen] if named else None
            restored[chosen] = recoverer.recover(pictures[chosen], holes[chosen], texts, who, generator)
    return restored


@dataclass(frozen=True)
class ImageReceiver:
    """Decodes a picture, finds its hole and paints it in (eqs. 8, 9 and 11). With no recoverer it only decodes."""

    decode: Callable[[torch.Tensor, torch.Tensor, tuple[int, int]], torch.Tensor]
    detector: HoleDetector
    recoverer: Recoverer | None = None

    def look(self, heard: Reception, size: tuple[int, int]) -> tuple[torch.Tensor, torch.Tensor]:
        """The decoded pictures, and their holes."""
        received = self.decode(heard.symbols, heard.error_variance, size)
        with autocast(received.device):
            return received, self.detector(received) > 0

    def restore(
        self,
        heard: Reception,
        size: tuple[int, int],
        maybe_cut: torch.Tensor,
        captions: Sequence[str],
        identities: torch.Tensor | None,
        generator: torch.Generator,
    ) -> Restoration:
        """Only pictures that this receiver believes `maybe_cut`, and that show a hole, are painted."""
        received, hole = self.look(heard, size)
        hole = hole & maybe_cut.to(hole.device)[:, None, None]
        if self.recoverer is None:
            return Restoration(received, received, hole)
        return Restoration(received, paint(self.recoverer, received, hole, captions, identities, generator), hole)
