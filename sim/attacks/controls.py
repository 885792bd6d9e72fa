"""Leaks planted in the hardened scheme. An attack that misses its own proves nothing by finding no other."""

import hashlib
import hmac
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch

from channels import Reception
from keygen.ciphers import Cipher, NoCipher, Rotation, keystream, phases
from keygen.sealing import TAG_BYTES, Aead, Sealer
from sim.protocol.conditions import Conditions
from sim.protocol.keys import Handshake, KeyEstimate
from sim.schemes.hardened.scheme import HardenedScheme


class PhaseMask:
    """A `Cipher` that turns each symbol by a keyed phase, and so keeps its magnitude."""

    def encrypt(self, symbols: torch.Tensor, keys: Sequence[bytes]) -> torch.Tensor:
        """Complex symbols [count, n], under one key for each message."""
        return symbols * phases(keystream(keys, symbols.shape[1])).to(symbols.device)

    def decrypt(self, heard: Reception, keys: Sequence[bytes]) -> Reception:
        """The estimate [count, n] of the symbols before encryption."""
        return Reception(self.encrypt(heard.symbols.conj(), keys).conj().resolve_conj(), heard.error_variance)


class RealRotation:
    """A `Cipher` of keyed signs and Hartley transforms. Its matrix is real, so it keeps the sum of the squares."""

    def encrypt(self, symbols: torch.Tensor, keys: Sequence[bytes]) -> torch.Tensor:
        """Complex symbols [count, n], under one key for each message."""
        for signs in self._signs(symbols, keys):
            symbols = self._hartley(symbols * signs)
        return symbols

    def decrypt(self, heard: Reception, keys: Sequence[bytes]) -> Reception:
        """The estimate [count, n] of the symbols before encryption."""
        symbols = heard.symbols
        for signs in self._signs(symbols, keys).flip(0):
            symbols = self._hartley(symbols) * signs
        return Reception(symbols, heard.error_variance.mean(1, keepdim=True).expand(symbols.shape))

    @staticmethod
    def _signs(symbols: torch.Tensor, keys: Sequence[bytes]) -> torch.Tensor:
        words = keystream(keys, 3 * symbols.shape[1]).view(len(keys), 3, -1).transpose(0, 1)
        return (1 - 2 * (words % 2)).to(symbols.device)

    @staticmethod
    def _hartley(symbols: torch.Tensor) -> torch.Tensor:
        return ((1 + 1j) * torch.fft.fft(symbols, norm="ortho") + (1 - 1j) * torch.fft.ifft(symbols, norm="ortho")) / 2


@dataclass(frozen=True)
class ShortKey:
    """A `Cipher`: our rotation, keyed from only so many `bits` of a hash of the key."""

    bits: int = 12

    def encrypt(self, symbols: torch.Tensor, keys: Sequence[bytes]) -> torch.Tensor:
        """Complex symbols [count, n], under one key for each message."""
        return Rotation().encrypt(symbols, self._shortened(keys))

    def decrypt(self, heard: Reception, keys: Sequence[bytes]) -> Reception:
        """The estimate [count, n] of the symbols before encryption."""
        return Rotation().decrypt(heard, self._shortened(keys))

    def _shortened(self, keys: Sequence[bytes]) -> list[bytes]:
        return [(int.from_bytes(hashlib.sha256(key).digest()) % 2**self.bits).to_bytes(32) for key in keys]


class Unencrypted:
    """A `Sealer` that authenticates and hides nothing."""

    def seal(self, content: bytes, subkey: bytes) -> bytes:
        """The content as it is, and a tag."""
        return content + hmac.digest(subkey, content, "sha256")[:TAG_BYTES]

    def open(self, packet: bytes, subkey: bytes) -> bytes | None:
        """The content, or None if its tag is wrong."""
        return packet[:-TAG_BYTES] if self.seal(packet[:-TAG_BYTES], subkey) == packet else None


def _locked_with(
    scheme: HardenedScheme, cipher: Callable[[], Cipher], sealer: Callable[[], Sealer] = Aead
) -> HardenedScheme:
    names = ("device", "server", "eve")
    return replace(scheme, **{name: replace(getattr(scheme, name), cipher=cipher(), sealer=sealer()) for name in names})


def _with_keys(scheme: HardenedScheme, change: Callable[[Handshake], Handshake]) -> HardenedScheme:
    def agree(conditions: Conditions, count: int, sender: int) -> Handshake:
        return change(scheme.agree(conditions, count, sender))

    return replace(scheme, agree=agree)


def _stuck(handshake: Handshake) -> Handshake:
    """One key for every frame, with the frame counter back at zero: Eve does not know it, but it never changes."""
    key = torch.ones_like(handshake.device)
    return replace(handshake, device=key, server=key)


def _handed_over(handshake: Handshake) -> Handshake:
    return replace(handshake, transcript=KeyEstimate(handshake.device, handshake.agreed))


CONTROLS: dict[str, Callable[[HardenedScheme], HardenedScheme]] = {
    "no_cipher": lambda scheme: _locked_with(scheme, NoCipher, Unencrypted),
    "phase_mask": lambda scheme: _locked_with(scheme, PhaseMask),
    "one_round": lambda scheme: _locked_with(scheme, partial(Rotation, rounds=1)),
    "real_rotation": lambda scheme: _locked_with(scheme, RealRotation),
    "short_key": lambda scheme: _locked_with(scheme, ShortKey),
    "reused_nonce": lambda scheme: _with_keys(scheme, _stuck),
    "true_key": lambda scheme: _with_keys(scheme, _handed_over),
}
FAINT_CONTROLS = ("one_round", "real_rotation")
"""They show only in statistics of a whole message, which fading disturbs."""
