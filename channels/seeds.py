"""Independent random streams, all derived from one seed."""

import hashlib

import numpy as np
import torch


def derive_seed(seed: int, *labels: object) -> int:
    """The 63-bit seed of the stream that `labels` name. Other labels give an unrelated stream."""
    path = "\x1f".join(str(part) for part in (seed, *labels))
    return int.from_bytes(hashlib.blake2b(path.encode(), digest_size=8).digest()) >> 1


def numpy_stream(seed: int, *labels: object) -> np.random.Generator:
    """A NumPy generator for the stream that `labels` name."""
    return np.random.default_rng(derive_seed(seed, *labels))


def torch_stream(seed: int, *labels: object) -> torch.Generator:
    """A CPU generator for the stream that `labels` name."""
    return torch.Generator().manual_seed(derive_seed(seed, *labels))
