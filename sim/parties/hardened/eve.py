"""Eve against encrypted pictures. She knows every algorithm, and tries the key that she estimated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from channels import Reception
from channels.modem import demodulate
from channels.seeds import torch_stream
from keygen.ciphers import Cipher
from keygen.sealing import Sealer
from sim.handshake import keyrings
from sim.parties.hardened.packets import NO_REPORT, Report
from sim.parties.intercept import Intercept
from sim.parties.receiver import ImageReceiver, Restoration

_REHEARSALS = 256


def _either(first: torch.Tensor, one: Reception, other: Reception) -> Reception:
    first = first.to(one.symbols.device)[:, None]
    return Reception(one.symbols.where(first, other.symbols), one.error_variance.where(first, other.error_variance))


@dataclass(frozen=True)
class Eve:
    """An `Eavesdropper`. With no `sealer` the scheme sends pictures alone."""

    receiver: ImageReceiver
    encode_image: Callable[[torch.Tensor], torch.Tensor]
    cipher: Cipher
    sealer: Sealer | None = None

    def read(self, intercept: Intercept) -> list[str]:
        return ["".join(filter(str.isprintable, report.caption)) for report in self._reports(intercept)]

    def descriptors(self, intercept: Intercept) -> list[bytes]:
        return [report.descriptor for report in self._reports(intercept)]

    def feedback(self, intercept: Intercept) -> torch.Tensor:
        packets = demodulate(intercept.heard["feedback"]) if self.sealer else [b"\0"] * len(intercept)
        return torch.from_numpy(np.unpackbits(np.array([list(packet) for packet in packets], np.uint8), axis=1)) > 0

    def unlock(self, intercept: Intercept) -> torch.Tensor:
        return self._decrypted(intercept).symbols

    def picture(self, intercept: Intercept) -> Reception:
        return _either(intercept.confirmed, self._decrypted(intercept), intercept.heard["picture"])

    def restore(self, intercept: Intercept, captions: Sequence[str], generator: torch.Generator) -> Restoration:
        """Without the key she takes the best linear estimate of the symbols. Decoding noise would score her worse."""
        heard = intercept.heard["picture"]
        blind = Reception(self._clear_share * heard.symbols, 1 - self._clear_share**2 * (1 - heard.error_variance))
        best = _either(intercept.confirmed, self._decrypted(intercept), blind)
        return self.receiver.restore(best, intercept.size, torch.ones(len(intercept)) > 0, captions, None, generator)

    def _reports(self, intercept: Intercept) -> list[Report]:
        """One that her key does not open is read as if it were not encrypted."""
        if self.sealer is None:
            return [NO_REPORT] * len(intercept)
        pairs = zip(demodulate(intercept.heard["report"]), keyrings(intercept.key, intercept.sender), strict=True)
        return [Report.unpack(self.sealer.open(packet, ring.next("report")) or packet) for packet, ring in pairs]

    def _decrypted(self, intercept: Intercept) -> Reception:
        keys = [ring.next("picture") for ring in keyrings(intercept.key, intercept.sender)]
        return self.cipher.decrypt(intercept.heard["picture"], keys)

    @cached_property
    def _clear_share(self) -> float:
        """How much of a symbol comes through the cipher on average, as she finds by trying it with keys of her own."""
        rng = torch_stream(0, "Eve's rehearsal")
        plain = torch.randn(_REHEARSALS, 1024, dtype=torch.complex64, generator=rng)
        keys = [ring.next("picture") for ring in keyrings(torch.rand(_REHEARSALS, 128, generator=rng) < 0.5, 0)]
        return float((self.cipher.encrypt(plain, keys) * plain.conj()).real.mean() / plain.abs().square().mean())
