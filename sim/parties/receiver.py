"""The image path that the server and Eve have in common, each with weights of their own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from channels import Reception
from models.masking import HoleDetector
from models.recovery import Recoverer


@dataclass(frozen=True)
class Restoration:
    """A receiver's pictures as decoded and as restored, and the mask of the object that it painted in."""

    received: torch.Tensor
    restored: torch.Tensor
    hole: torch.Tensor


@dataclass(frozen=True)
class ImageReceiver:
    """Decodes a picture, finds its hole and paints it in (eqs. 8, 9 and 11)."""

    decode: Callable[[torch.Tensor, torch.Tensor, tuple[int, int]], torch.Tensor]
    detector: HoleDetector
    recoverer: Recoverer

    def restore(
        self,
        heard: Reception,
        size: tuple[int, int],
        protected: torch.Tensor,
        captions: Sequence[str],
        identities: torch.Tensor | None,
        generator: torch.Generator,
    ) -> Restoration:
        """Pictures that this receiver does not believe `protected`, or that show no hole, stay as decoded."""
        received = self.decode(heard.symbols, heard.error_variance, size)
        hole = (self.detector(received) > 0) & protected[:, None, None]
        painted = self.recoverer.recover(received, hole, captions, identities, generator)
        return Restoration(received, torch.where(hole.any((1, 2))[:, None, None, None], painted, received), hole)
