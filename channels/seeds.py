"""Independent random streams, all derived from one seed."""

import hashlib

import numpy as np
import torch

_TWISTER_START, _TWISTER_WORDS = 24, 624  # Where a CPU generator's saved state holds its Mersenne Twister.


def derive_seed(seed: int, *labels: object) -> int:
    """The 63-bit seed of the stream that `labels` name. Other labels give an unrelated stream."""
    path = "\x1f".join(str(part) for part in (seed, *labels))
    return int.from_bytes(hashlib.blake2b(path.encode(), digest_size=8).digest()) >> 1


def numpy_stream(seed: int, *labels: object) -> np.random.Generator:
    """A NumPy generator for the stream that `labels` name."""
    return np.random.default_rng(derive_seed(seed, *labels))


def reseed(generator: torch.Generator, seed: int) -> torch.Generator:
    """`generator`, set by every bit of `seed`. On a CPU, `manual_seed` alone keeps only the lowest 32."""
    generator.manual_seed(seed)
    if generator.device.type != "cpu":
        return generator
    state = generator.get_state()
    words = state.numpy()[_TWISTER_START:].view(np.uint64)[:_TWISTER_WORDS]
    if words[0] != seed % 2**32:
        raise OSError(f"PyTorch {torch.__version__} saves a generator in an unknown layout: install an earlier one")
    words[:] = np.frombuffer(hashlib.shake_128(str(seed).encode()).digest(4 * _TWISTER_WORDS), "<u4")
    return generator.set_state(state)


def seed_torch(seed: int) -> None:
    """Set PyTorch's global generators, which initialize and train networks."""
    torch.manual_seed(seed)
    reseed(torch.default_generator, seed)


def torch_stream(seed: int, *labels: object) -> torch.Generator:
    """A CPU generator for the stream that `labels` name."""
    return reseed(torch.Generator(), derive_seed(seed, *labels))
