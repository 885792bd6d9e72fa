"""The paper's eavesdropper. She holds surrogate decoders and the public diffusion model, and only listens."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from channels import Reception
from models.descriptor import DESCRIPTOR_BYTES
from models.text_codec import TextDecoder
from sim.protocol.intercept import Intercept
from sim.protocol.receiver import ImageReceiver, Restoration
from sim.schemes.paper.flag import read_flag


@dataclass(frozen=True)
class Eve:
    """Eqs. 10 and 11, as an `Eavesdropper`. `keyed_decoder` gives what she reads with if she is handed the key."""

    text_decoder: TextDecoder
    receiver: ImageReceiver
    keyed_decoder: Callable[[], TextDecoder] | None = None

    def read(self, intercept: Intercept) -> list[str]:
        report = intercept.heard["report"]
        if self.keyed_decoder and intercept.confirmed.all():
            key = intercept.key.to(report.symbols.device)
            return self.keyed_decoder()(report.symbols, report.error_variance, key, intercept.sender)
        return self.text_decoder(report.symbols, report.error_variance, None, intercept.sender)

    def descriptors(self, intercept: Intercept) -> list[bytes]:
        return [bytes(DESCRIPTOR_BYTES)] * len(intercept)

    def feedback(self, intercept: Intercept) -> torch.Tensor:
        return read_flag(intercept.heard["feedback"])[:, None]

    def unlock(self, intercept: Intercept) -> torch.Tensor:
        """The edge weights show her that each key bit, in turn, flips the sign of one real symbol."""
        parts = torch.view_as_real(intercept.heard["report"].symbols).flatten(1)
        signs = (2.0 * intercept.key - 1)[:, torch.arange(parts.shape[1]) % intercept.key.shape[1]]
        return torch.view_as_complex((parts * signs.to(parts.device)).unflatten(1, (-1, 2)))

    def picture(self, intercept: Intercept) -> Reception:
        return intercept.heard["picture"]

    def restore(self, intercept: Intercept, captions: Sequence[str], generator: torch.Generator) -> Restoration:
        protected = read_flag(intercept.heard["feedback"])
        return self.receiver.restore(self.picture(intercept), intercept.size, protected, captions, None, generator)
