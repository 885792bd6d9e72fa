"""Toeplitz hashing, which both confirms a key and amplifies its privacy."""

import numpy as np
import torch
from scipy.signal import fftconvolve


def toeplitz_hash(bits: torch.Tensor, diagonals: torch.Tensor) -> torch.Tensor:
    """Boolean [count, n] times each row's own Toeplitz matrix, modulo 2.

    `diagonals` [count, n + m - 1] gives m bits. If they are uniform, any two inputs collide with chance 2 ** -m.
    """
    product = fftconvolve(diagonals.double().numpy(), bits.double().numpy(), mode="valid", axes=1)
    return torch.from_numpy(np.rint(product) % 2 == 1)
