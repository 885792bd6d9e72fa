"""The paper's key: raw sign bits of a channel estimate, and how often two such keys disagree."""

import math

import torch

from channels.snr import db_to_linear

RAW_KEY_BITS = 512
_KEYS_AT_ONCE = 2048


def sign_bits(estimates: torch.Tensor) -> torch.Tensor:
    """Boolean [count, 2n]: the signs of the real and imaginary parts of complex estimates [count, ...]."""
    return torch.view_as_real(estimates.resolve_conj()).flatten(1) > 0


def raw_key(estimates: torch.Tensor) -> torch.Tensor:
    """The paper's f_PLK: the first 512 sign bits of each probe. They are not 512 bits of entropy."""
    bits = sign_bits(estimates)
    if bits.shape[1] < RAW_KEY_BITS:
        raise ValueError(f"a raw key needs at least {RAW_KEY_BITS // 2} subcarriers, not {bits.shape[1] // 2}")
    return bits[:, :RAW_KEY_BITS]


def disagreement(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    """The share of differing bits in each pair of keys [count, bits] (eq. 42)."""
    parts = (first ^ second).split(_KEYS_AT_ONCE)  # Summing first widens every bit to four bytes.
    return torch.cat([part.sum(-1, dtype=torch.int32) for part in parts]) / first.shape[-1]


def kdr(first: torch.Tensor, second: torch.Tensor) -> float:
    """The key disagreement rate over all pairs of keys."""
    return float(disagreement(first, second).mean())


def sign_kdr(snr_db: float, correlation: float = 1.0, other_snr_db: float | None = None) -> float:
    """Disagreement of sign bits between noisy looks at two Rayleigh gains with this correlation."""
    snrs = (db_to_linear(snr_db), db_to_linear(snr_db if other_snr_db is None else other_snr_db))
    return math.acos(correlation * math.prod(math.sqrt(snr / (1 + snr)) for snr in snrs)) / math.pi
