"""Eve against pictures, encrypted or not. She knows every algorithm, and tries the key that she estimated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch

from channels import Reception
from channels.seeds import torch_stream
from keygen.ciphers import Cipher
from models.descriptor import DESCRIPTOR_BYTES
from sim.protocol.intercept import Intercept
from sim.protocol.keys import picture_keys
from sim.protocol.receiver import ImageReceiver, Restoration

_REHEARSALS = 256


def _either(first: torch.Tensor, one: Reception, other: Reception) -> Reception:
    first = first.to(one.symbols.device)[:, None]
    return Reception(one.symbols.where(first, other.symbols), one.error_variance.where(first, other.error_variance))


@dataclass(frozen=True)
class PictureEve:
    """An `Eavesdropper` who reads no report and no feedback. Derive from her if your scheme sends them."""

    receiver: ImageReceiver
    encode_image: Callable[[torch.Tensor], torch.Tensor]
    cipher: Cipher

    def read(self, intercept: Intercept) -> list[str]:
        """An empty caption for each scene."""
        return [""] * len(intercept)

    def descriptors(self, intercept: Intercept) -> list[bytes]:
        """A descriptor of zeros for each scene."""
        return [bytes(DESCRIPTOR_BYTES)] * len(intercept)

    def feedback(self, intercept: Intercept) -> torch.Tensor:
        """Boolean [scenes, 1], all false."""
        return torch.zeros(len(intercept), 1, dtype=torch.bool)

    def unlock(self, intercept: Intercept) -> torch.Tensor:
        """The pictures' symbols [scenes, n], decrypted under her key, right or wrong."""
        return self._decrypted(intercept).symbols

    def picture(self, intercept: Intercept) -> Reception:
        """The pictures' symbols: decrypted where she knows that she has the key, and otherwise as heard."""
        return _either(intercept.confirmed, self._decrypted(intercept), intercept.heard["picture"])

    def restore(self, intercept: Intercept, captions: Sequence[str], generator: torch.Generator) -> Restoration:
        """Without the key she takes the best linear estimate of the symbols. Decoding noise would score her worse."""
        heard = intercept.heard["picture"]
        blind = Reception(self._clear_share * heard.symbols, 1 - self._clear_share**2 * (1 - heard.error_variance))
        best = _either(intercept.confirmed, self._decrypted(intercept), blind)
        everywhere = torch.ones(len(intercept), dtype=torch.bool)
        return self.receiver.restore(best, intercept.size, everywhere, captions, None, generator)

    def _decrypted(self, intercept: Intercept) -> Reception:
        return self.cipher.decrypt(intercept.heard["picture"], picture_keys(intercept.key, intercept.sender))

    @cached_property
    def _clear_share(self) -> float:
        """How much of a symbol comes through the cipher on average, as she finds by trying it with keys of her own."""
        rng = torch_stream(0, "Eve's rehearsal")
        plain = torch.randn(_REHEARSALS, 1024, dtype=torch.complex64, generator=rng)
        keys = picture_keys(torch.rand(_REHEARSALS, 128, generator=rng) < 0.5, 0)
        return float((self.cipher.encrypt(plain, keys) * plain.conj()).real.mean() / plain.abs().square().mean())
