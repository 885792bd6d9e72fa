"""The paper's eavesdropper. She holds surrogate decoders and the public diffusion model, and only listens."""

from dataclasses import dataclass

import torch

from channels import Reception
from models.text_codec import TextDecoder
from sim.parties.flag import read_flag
from sim.parties.receiver import ImageReceiver, Restoration


@dataclass(frozen=True)
class Intercept:
    """All that Eve hears of one device: its report, the server's feedback, and its picture, whose size is public."""

    report: Reception
    feedback: Reception
    picture: Reception
    size: tuple[int, int]


@dataclass(frozen=True)
class Eve:
    """Eqs. 10 and 11."""

    text_decoder: TextDecoder
    receiver: ImageReceiver

    def attack(self, intercept: Intercept, generator: torch.Generator) -> tuple[list[str], Restoration]:
        """Her reading of the captions, and her restoration of the pictures."""
        captions = self.text_decoder(intercept.report.symbols, intercept.report.error_variance)
        protected = read_flag(intercept.feedback)
        return captions, self.receiver.restore(intercept.picture, intercept.size, protected, captions, None, generator)
