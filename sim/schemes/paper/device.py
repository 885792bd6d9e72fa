"""A camera at the edge."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from channels import Reception
from models.captioner import Captioner
from models.masking import cut_out
from models.text_codec import TextEncoder
from sim.data.scenes import Shots
from sim.schemes.paper.flag import read_flag


@dataclass(frozen=True)
class Device:
    """Captions what it sees, and sends its picture with the object cut out if the server asks for that."""

    captioner: Captioner
    text_encoder: TextEncoder
    encode_image: Callable[[torch.Tensor], torch.Tensor]

    def report(self, shots: Shots, key: torch.Tensor, sender: int) -> tuple[list[str], torch.Tensor]:
        """Its captions, and their symbols [scenes, n] under its boolean `key` [scenes, bits] (eqs. 1 and 2)."""
        captions = self.captioner.caption(list(shots.images))
        return captions, self.text_encoder(captions, key.to(shots.images.device), sender)

    def transmit(self, shots: Shots, feedback: Reception) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """What it cuts out [scenes, height, width], the pictures, and their symbols [scenes, n] (eqs. 5 and 6)."""
        removed = shots.masks & read_flag(feedback)[:, None, None]
        pictures = cut_out(shots.images, removed)
        return removed, pictures, self.encode_image(pictures)
