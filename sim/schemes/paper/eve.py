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
        """Each scene's caption, by her surrogate; or by the keyed decoder, if she knows every key."""
        report = intercept.heard["report"]
        if self.keyed_decoder and intercept.confirmed.all():
            key = intercept.key.to(report.symbols.device)
            return self.keyed_decoder()(report.symbols, report.error_variance, key, intercept.sender)
        return self.text_decoder(report.symbols, report.error_variance, None, intercept.sender)

    def descriptors(self, intercept: Intercept) -> list[bytes]:
        """Zeros for each scene, since this scheme sends no descriptor."""
        return [bytes(DESCRIPTOR_BYTES)] * len(intercept)

    def feedback(self, intercept: Intercept) -> torch.Tensor:
        """The flag, boolean [scenes, 1], which is sent in the clear."""
        return read_flag(intercept.heard["feedback"])[:, None]

    def unlock(self, intercept: Intercept) -> torch.Tensor:
        """The report's symbols [scenes, n] under her estimate of the key.

        The edge weights show her that each key bit, in turn, flips the sign of one real symbol.
        """
        parts = torch.view_as_real(intercept.heard["report"].symbols).flatten(1)
        signs = (2.0 * intercept.key - 1)[:, torch.arange(parts.shape[1]) % intercept.key.shape[1]]
        return torch.view_as_complex((parts * signs.to(parts.device)).unflatten(1, (-1, 2)))

    def picture(self, intercept: Intercept) -> Reception:
        """The pictures' symbols [scenes, n] as heard, since they are not encrypted."""
        return intercept.heard["picture"]

    def restore(self, intercept: Intercept, captions: Sequence[str], generator: torch.Generator) -> Restoration:
        """Decode the pictures and, where she hears the flag set, paint their holes from `captions` alone."""
        protected = read_flag(intercept.heard["feedback"])
        return self.receiver.restore(self.picture(intercept), intercept.size, protected, captions, None, generator)
