"""Toeplitz hashing, which both confirms a key and amplifies its privacy."""

import numpy as np
import torch
from scipy import fft


def toeplitz_hash(bits: torch.Tensor, diagonals: torch.Tensor) -> torch.Tensor:
    """Boolean [count, n] times each row's own Toeplitz matrix, modulo 2.

    `diagonals` [count, n + m - 1] gives m bits. If they are uniform, any two inputs collide with chance 2 ** -m.
    """
    size = fft.next_fast_len(diagonals.shape[1], real=True)  # What wraps around lands outside the m bits wanted.
    first, second = (fft.rfft(part.double().numpy(), size) for part in (diagonals, bits))
    product = fft.irfft(first * second, size)[:, bits.shape[1] - 1 : diagonals.shape[1]]
    return torch.from_numpy(np.rint(product).astype(np.int64) & 1 == 1)
