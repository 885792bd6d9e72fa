"""Bytes over a link: Sionna's 5G LDPC code at rate 1/2 on QPSK, which makes one symbol for each bit."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from channels.backend import build, call, phy
from channels.estimation import Reception
from channels.ldpc import ParityChecks

SYMBOLS_PER_BIT = 1
_ITERATIONS = 20


@lru_cache
def _encoder(bits: int) -> Any:
    return build(phy.fec.ldpc.LDPC5GEncoder, bits, 2 * SYMBOLS_PER_BIT * bits)


@lru_cache
def _checks(bits: int, device: torch.device) -> ParityChecks:
    """The code over the data and the parity that is sent. The standard's filler bits are zeros, and so drop out."""
    code = _encoder(bits)
    parity = code.n + 2 * code.z - bits
    return ParityChecks(code.pcm.tocsc()[:parity, np.r_[:bits, code.k_ldpc : code.k_ldpc + parity]], device)


def modulate(packets: Sequence[bytes]) -> torch.Tensor:
    """Equally long packets as unit-power symbols [count, 8 * length]."""
    bits = torch.from_numpy(np.unpackbits(np.frombuffer(b"".join(packets), np.uint8)).reshape(len(packets), -1))
    coded = call(_encoder(bits.shape[1]), bits.float())
    return torch.view_as_complex((1 - 2 * coded).view(len(coded), -1, 2) * 0.5**0.5)


def demodulate(heard: Reception) -> list[bytes]:
    """The likeliest packets. Nothing here says whether they are right."""
    logits = -(8**0.5) * torch.view_as_real(heard.symbols) / heard.error_variance.clamp(min=1e-6)[..., None]
    bits = logits.shape[1] // SYMBOLS_PER_BIT
    unsent = 2 * _encoder(bits).z  # The standard leaves out the first data bits.
    words = _checks(bits, logits.device).decode(F.pad(logits.flatten(1), (unsent, 0)), _ITERATIONS)
    return [row.tobytes() for row in np.packbits(words[:, :bits].cpu().numpy(), axis=1)]
