"""Ciphers for analogue symbols, which must survive noise and so cannot be sealed as bytes are."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from cryptography.hazmat.primitives import ciphers

from channels.estimation import Reception

_BATCH_SYMBOLS = 2**17  # The keystream of this many stays in the processor's cache.


class Cipher(Protocol):
    """Hides complex symbols [count, n]. Each message has a fresh 32-byte key."""

    def encrypt(self, symbols: torch.Tensor, keys: Sequence[bytes]) -> torch.Tensor:
        """As many symbols, at the same power."""

    def decrypt(self, heard: Reception, keys: Sequence[bytes]) -> Reception:
        """The estimate of the original symbols, and its error variance."""


def keystream(keys: Sequence[bytes], words: int) -> torch.Tensor:
    """Uniform integers below 2 ** 32, [len(keys), words], from ChaCha20."""
    zeros = bytes(4 * words)
    streams = (
        ciphers.Cipher(ciphers.algorithms.ChaCha20(key, bytes(16)), None).encryptor().update(zeros) for key in keys
    )
    return torch.from_numpy(np.frombuffer(b"".join(streams), "<u4").astype(np.int64)).view(len(keys), words)


def phases(words: torch.Tensor) -> torch.Tensor:
    """Keystream words as points on the unit circle."""
    angle = words * (2 * math.pi / 2**32)
    return torch.complex(angle.cos(), angle.sin())


def _rounds(keys: Sequence[bytes], like: torch.Tensor, count: int) -> list[tuple[torch.Tensor, torch.Tensor]]:
    turns, ranks = keystream(keys, 2 * count * like.shape[1]).view(len(keys), 2, count, -1).permute(1, 2, 0, 3)
    # With its index in the low bits every rank is distinct, so any sorting algorithm gives the same order.
    orders = torch.from_numpy(np.sort((ranks << 31 | torch.arange(like.shape[1])).numpy()) % 2**31)
    return list(zip(phases(turns.to(like.device)), orders.to(like.device), strict=True))


def _batches(symbols: torch.Tensor, keys: Sequence[bytes]) -> Iterator[tuple[torch.Tensor, Sequence[bytes]]]:
    if len(keys) != len(symbols):
        raise ValueError(f"{len(symbols)} messages need as many keys, not {len(keys)}")
    count = max(1, _BATCH_SYMBOLS // symbols.shape[1])
    return ((symbols[start : start + count], keys[start : start + count]) for start in range(0, len(keys), count))


@dataclass(frozen=True)
class Rotation:
    """A keyed unitary map of the whole message: rounds of phases, a permutation and an FFT, at a cost of n log n.

    White noise stays white, so a codec needs no retraining. A fade is spread evenly over the message.
    """

    rounds: int = 4

    def encrypt(self, symbols: torch.Tensor, keys: Sequence[bytes]) -> torch.Tensor:
        return torch.cat([self._forward(*part) for part in _batches(symbols, keys)])

    def decrypt(self, heard: Reception, keys: Sequence[bytes]) -> Reception:
        symbols = torch.cat([self._backward(*part) for part in _batches(heard.symbols, keys)])
        return Reception(symbols, heard.error_variance.mean(1, keepdim=True).expand(symbols.shape))

    def _forward(self, symbols: torch.Tensor, keys: Sequence[bytes]) -> torch.Tensor:
        for turn, order in _rounds(keys, symbols, self.rounds):
            symbols = torch.fft.fft((symbols * turn).gather(1, order), norm="ortho")
        return symbols

    def _backward(self, symbols: torch.Tensor, keys: Sequence[bytes]) -> torch.Tensor:
        for turn, order in reversed(_rounds(keys, symbols, self.rounds)):
            symbols = torch.empty_like(symbols).scatter(1, order, torch.fft.ifft(symbols, norm="ortho")) * turn.conj()
        return symbols


class NoCipher:
    """Leaves the symbols as they are."""

    def encrypt(self, symbols: torch.Tensor, keys: Sequence[bytes]) -> torch.Tensor:
        return symbols

    def decrypt(self, heard: Reception, keys: Sequence[bytes]) -> Reception:
        return heard
