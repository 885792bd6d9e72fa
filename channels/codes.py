"""Sionna's polar codes, used by coset: one side discloses a syndrome and the other decodes towards it."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch

from channels.backend import build, call, phy


@lru_cache
def _full_rate_encoder(length: int) -> Any:
    return build(phy.fec.polar.PolarEncoder, np.empty(0, dtype=int), length)


def polar_transform(bits: torch.Tensor) -> torch.Tensor:
    """The polar transform of boolean [count, length]. It is its own inverse."""
    return call(_full_rate_encoder(bits.shape[1]), bits.float()) > 0.5


class PolarCode:
    """A polar code of any power-of-two length, whose boolean `frozen` positions make up the syndrome."""

    def __init__(self, frozen: torch.Tensor) -> None:
        self.frozen = frozen

    def syndrome(self, bits: torch.Tensor) -> torch.Tensor:
        """[count, frozen positions] for words [count, length]."""
        return polar_transform(bits)[:, self.frozen]

    def decode(self, logits: torch.Tensor, syndrome: torch.Tensor) -> torch.Tensor:
        """The word with this syndrome that successive cancellation finds from `logits`, log P(1) / P(0)."""
        if not self.frozen.any():
            return logits > 0
        inputs = torch.zeros(logits.shape, dtype=torch.bool)
        inputs[:, self.frozen] = syndrome
        if not self.frozen.all():
            decoder = build(phy.fec.polar.PolarSCDecoder, self.frozen.nonzero()[:, 0].numpy(), len(self.frozen))
            inputs[:, ~self.frozen] = call(decoder, torch.where(polar_transform(inputs), -logits, logits)) > 0.5
        return polar_transform(inputs)
