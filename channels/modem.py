"""Bytes over a link: Sionna's 5G LDPC code at rate 1/2 on QPSK, which makes one symbol for each bit."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from channels.backend import build, call, phy
from channels.estimation import Reception

SYMBOLS_PER_BIT = 1
_QUICK, _THOROUGH = 3, 20  # Decoder iterations: a few for all words, and more for those left in doubt.
_BATCH = 32


@lru_cache
def _encoder(bits: int) -> Any:
    return build(phy.fec.ldpc.LDPC5GEncoder, bits, 2 * SYMBOLS_PER_BIT * bits)


@lru_cache
def _decoder(bits: int, iterations: int) -> Any:
    return build(phy.fec.ldpc.LDPC5GDecoder, _encoder(bits), num_iter=iterations, hard_out=False)


def modulate(packets: Sequence[bytes]) -> torch.Tensor:
    """Equally long packets as unit-power symbols [count, 8 * length]."""
    bits = torch.from_numpy(np.unpackbits(np.array([list(packet) for packet in packets], np.uint8), axis=1))
    coded = call(_encoder(bits.shape[1]), bits.float())
    return torch.view_as_complex((1 - 2 * coded).view(len(coded), -1, 2) * 0.5**0.5)


def demodulate(heard: Reception) -> list[bytes]:
    """The likeliest packets. Nothing here says whether they are right."""
    logits = (
        (-(8**0.5) * torch.view_as_real(heard.symbols) / heard.error_variance.clamp(min=1e-6)[..., None])
        .flatten(1)
        .cpu()
    )
    bits = logits.shape[1] // (2 * SYMBOLS_PER_BIT)

    def decoded(words: torch.Tensor, iterations: int) -> torch.Tensor:
        return torch.cat([call(_decoder(bits, iterations), part) for part in words.split(_BATCH)])

    beliefs = decoded(logits, _QUICK)
    if (doubtful := beliefs.abs().amin(1) < 6).any():
        beliefs[doubtful] = decoded(logits[doubtful], _THOROUGH)
    return [row.tobytes() for row in np.packbits((beliefs > 0).numpy(), axis=1)]
