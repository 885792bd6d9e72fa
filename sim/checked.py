"""A user's blocks behind checks, so that one which breaks its protocol gives an error and never a wrong number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch

from channels import Reception
from keygen.ciphers import Cipher
from models.jscc import ImageCodec

if TYPE_CHECKING:  # It would load diffusers, which `enrol` and `jscc` do not need.
    from models.recovery import Recoverer

_MOST_POWER = 1.02


def require(value: Any, method: Any, kind: str, shape: Sequence[int | None]) -> torch.Tensor:
    """`value`, if it is a finite tensor of this `kind` (complex, real or boolean) and shape. None is any length."""
    found = type(value).__name__
    if isinstance(value, torch.Tensor):
        given = (
            "complex"
            if value.is_complex()
            else "real"
            if value.is_floating_point()
            else "boolean"
            if value.dtype == torch.bool
            else "integer"
        )
        fits = value.ndim == len(shape) and all(
            want in (None, have) for want, have in zip(shape, value.shape, strict=True)
        )
        if (given, fits) == (kind, True) and value.isfinite().all():
            return value
        found = f"{given} {list(value.shape)}" + " with NaN or infinity" * (not value.isfinite().all())
    wanted = ", ".join("n" if length is None else str(length) for length in shape)
    raise ValueError(f"{method.__qualname__} must return a {kind} torch tensor [{wanted}], not {found}")


def _sendable(symbols: Any, method: Any, shape: Sequence[int | None]) -> torch.Tensor:
    """The SNR is defined at unit power, so a louder message would flatter every curve."""
    symbols = require(symbols, method, "complex", shape).to(torch.complex64)
    if (power := float(symbols.detach().abs().square().mean(1).max())) > _MOST_POWER:
        raise ValueError(f"{method.__qualname__} must keep each message's mean power at 1, but one has {power:.3g}")
    return symbols


@dataclass(frozen=True)
class CheckedCodec:
    inner: ImageCodec

    def _placed(self, device: torch.device) -> ImageCodec:
        if isinstance(self.inner, torch.nn.Module):
            self.inner.to(device).eval()
        return self.inner

    def encode(self, images: torch.Tensor) -> torch.Tensor:
        return _sendable(self._placed(images.device).encode(images), self.inner.encode, (len(images), None))

    def decode(self, symbols: torch.Tensor, error_variance: torch.Tensor, size: tuple[int, int]) -> torch.Tensor:
        images = self._placed(symbols.device).decode(symbols, error_variance, size)
        return require(images, self.inner.decode, "real", (len(symbols), 3, *size)).float().clamp(0, 1)


@dataclass(frozen=True)
class CheckedCipher:
    inner: Cipher

    def encrypt(self, symbols: torch.Tensor, keys: Sequence[bytes]) -> torch.Tensor:
        return _sendable(self.inner.encrypt(symbols, keys), self.inner.encrypt, symbols.shape)

    def decrypt(self, heard: Reception, keys: Sequence[bytes]) -> Reception:
        method, shape = self.inner.decrypt, heard.symbols.shape
        if not isinstance(plain := method(heard, keys), Reception):
            raise ValueError(f"{method.__qualname__} must return a channels.Reception, not {type(plain).__name__}")
        return Reception(
            require(plain.symbols, method, "complex", shape), require(plain.error_variance, method, "real", shape)
        )


@dataclass(frozen=True)
class CheckedRecoverer:
    inner: "Recoverer"

    def recover(
        self,
        images: torch.Tensor,
        masks: torch.Tensor,
        captions: Sequence[str],
        identities: torch.Tensor | None,
        generator: torch.Generator,
    ) -> torch.Tensor:
        painted = self.inner.recover(images, masks, captions, identities, generator)
        return require(painted, self.inner.recover, "real", images.shape).to(images).clamp(0, 1)
