"""A user's blocks behind checks, so that one which breaks its protocol gives an error and never a wrong number."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch

from channels import Reception
from channels.seeds import numpy_stream, torch_stream
from keygen.ciphers import Cipher
from models.jscc import ImageCodec

if TYPE_CHECKING:  # It would load diffusers, which `enrol` and `jscc` do not need.
    from models.recovery import Recoverer

_LEAST_POWER = 0.9
_MOST_POWER = 1.02
_SILENCE = 1e-3  # A symbol's power.
_MOST_SILENT = 0.02  # The share of a message that may stay below it.
_KEY_BYTES = 32
_TRIED_KEYS = 1024
_TRIED_SYMBOLS = 1024

_passed_ciphers: set[type] = set()


def _kind(value: torch.Tensor) -> str:
    if value.is_complex():
        return "complex"
    if value.is_floating_point():
        return "real"
    return "boolean" if value.dtype == torch.bool else "integer"


def _named(source: Any) -> str:
    """A method of the user's, or already the words for what they gave."""
    return str(getattr(source, "__qualname__", source))


def require(value: Any, method: Any, kind: str, shape: Sequence[int | None]) -> torch.Tensor:
    """`value`, if it is a finite tensor of this `kind` (complex, real or boolean) and shape. None is any length."""
    found = type(value).__name__
    if isinstance(value, torch.Tensor):
        found = f"{_kind(value)} {list(value.shape)}"
        fits = value.ndim == len(shape) and all(
            want in (None, have) for want, have in zip(shape, value.shape, strict=True)
        )
        if not value.sum(dtype=torch.complex64 if value.is_complex() else torch.float32).isfinite():
            found += " with NaN or infinity"
        elif fits and _kind(value) == kind:
            return value
    wanted = ", ".join("n" if length is None else str(length) for length in shape)
    raise ValueError(f"{_named(method)} must give a {kind} torch tensor [{wanted}], not {found}")


def _power_error(method: Any, power: float) -> ValueError:
    return ValueError(f"{_named(method)} must keep each message's mean power at 1, but one has {power:.3g}")


def sendable(symbols: Any, method: Any, shape: Sequence[int | None]) -> torch.Tensor:
    """The SNR is defined at unit power, so a louder message would flatter every curve."""
    symbols = require(symbols, method, "complex", shape).to(torch.complex64)
    if (power := float(symbols.detach().abs().square().mean(1).max())) > _MOST_POWER:
        raise _power_error(method, power)
    return symbols


@dataclass(frozen=True)
class CheckedCodec:
    """An `ImageCodec` whose messages must have unit power, spread over all their symbols."""

    inner: ImageCodec

    def _placed(self, device: torch.device) -> ImageCodec:
        if isinstance(self.inner, torch.nn.Module):
            self.inner.to(device).eval()
        return self.inner

    def _symbols(self, images: torch.Tensor) -> torch.Tensor:
        return sendable(self._placed(images.device).encode(images), self.inner.encode, (len(images), None))

    def encode(self, images: torch.Tensor) -> torch.Tensor:
        """A plain picture may leave symbols idle, so a quiet message is a fault only if a busy picture's is too."""
        symbols = self._symbols(images)
        power = symbols.detach().abs().square()
        if (power < _SILENCE).float().mean() > _MOST_SILENT or power.mean(1).min() < _LEAST_POWER:
            busy = torch.rand(images[:1].shape, generator=torch_stream(0, "busy picture")).to(images)
            busy_power = self._symbols(busy)[0].detach().abs().square()
            if busy_power.mean() < _LEAST_POWER:
                raise _power_error(self.inner.encode, float(busy_power.mean()))
            if (unused := float((busy_power < _SILENCE).float().mean())) > _MOST_SILENT:
                raise ValueError(
                    f"{self.inner.encode.__qualname__} pads {unused:.0%} of a message with silence, which raises the "
                    "SNR of the rest: return only the symbols that are used"
                )
        return symbols

    def decode(self, symbols: torch.Tensor, error_variance: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
        """Images [count, 3, *size], clipped to [0, 1]."""
        images = self._placed(symbols.device).decode(symbols, error_variance, size)
        images = require(images, self.inner.decode, "real", (len(symbols), 3, *size)).float()
        return images if 0 <= images.amin() <= images.amax() <= 1 else images.clamp(0, 1)  # A copy may be large.


@dataclass(frozen=True)
class CheckedCipher:
    """A `Cipher` that must keep a message's length and power, and depend on all of its key."""

    inner: Cipher

    def __post_init__(self) -> None:
        if type(self.inner) not in _passed_ciphers:
            self._try_keys()
            _passed_ciphers.add(type(self.inner))

    def _try_keys(self) -> None:
        """One message under a key, under each key that is one bit from it, and under many others."""
        rng = numpy_stream(0, "tried keys")
        name = self.inner.encrypt.__qualname__
        first = int.from_bytes(rng.bytes(_KEY_BYTES))
        near = [(first ^ (1 << bit)).to_bytes(_KEY_BYTES) for bit in reversed(range(8 * _KEY_BYTES))]
        keys = [first.to_bytes(_KEY_BYTES), *near, *(rng.bytes(_KEY_BYTES) for _ in range(_TRIED_KEYS))]
        message = torch.randn(1, _TRIED_SYMBOLS, dtype=torch.complex64, generator=torch_stream(0, "tried message"))
        message /= message.abs().square().mean().sqrt()
        encrypted = self.encrypt(message.repeat(len(keys), 1), keys).detach().cpu().resolve_conj()
        if (power := float(encrypted.abs().square().mean(1).min())) < _LEAST_POWER:
            raise _power_error(self.inner.encrypt, power)
        ignored = int(((encrypted[1 : 1 + len(near)] - encrypted[0]).abs().amax(1) < 1e-5).sum())
        if ignored:
            raise ValueError(f"{name} ignores {ignored} of its key's {len(near)} bits, so Eve could try all the rest")
        if len({hashlib.sha256(row.numpy().tobytes()).digest() for row in encrypted}) < len(keys):
            raise ValueError(f"{name} encrypts alike under different keys, so it uses only a short part of each")

    def encrypt(self, symbols: torch.Tensor, keys: Sequence[bytes]) -> torch.Tensor:
        """Complex symbols [count, n], under one 32-byte key for each message."""
        return sendable(self.inner.encrypt(symbols, keys), self.inner.encrypt, symbols.shape)

    def decrypt(self, heard: Reception, keys: Sequence[bytes]) -> Reception:
        """The estimate [count, n] of the symbols before encryption."""
        method = self.inner.decrypt
        shape = heard.symbols.shape
        if not isinstance(plain := method(heard, keys), Reception):
            raise ValueError(f"{method.__qualname__} must return a channels.Reception, not {type(plain).__name__}")
        return Reception(
            require(plain.symbols, method, "complex", shape), require(plain.error_variance, method, "real", shape)
        )


@dataclass(frozen=True)
class CheckedRecoverer:
    """A `Recoverer` whose pictures must have the right shape."""

    inner: "Recoverer"

    def recover(
        self,
        images: torch.Tensor,
        masks: torch.Tensor,
        captions: Sequence[str],
        identities: torch.Tensor | None,
        generator: torch.Generator,
    ) -> torch.Tensor:
        """The painted images [count, 3, height, width], clipped to [0, 1]."""
        painted = self.inner.recover(images, masks, captions, identities, generator)
        return require(painted, self.inner.recover, "real", images.shape).to(images).clamp(0, 1)
