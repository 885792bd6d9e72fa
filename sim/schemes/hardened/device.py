"""A camera that fails closed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from channels import Reception
from keygen.ciphers import Cipher
from keygen.keyring import Keyring
from keygen.sealing import Sealer
from models.captioner import Captioner
from models.masking import cut_out
from sim.blocks.perception import CachedDescriber
from sim.data.scenes import Shots
from sim.schemes.hardened.packets import CLEAR_WORD, NO_REPORT, Report, open_sealed, send_sealed

_DUMMY_GREY = 0.5


@dataclass(frozen=True)
class Device:
    """Whatever it sees and hears, it sends the same number of encrypted symbols. `cover` widens a mask."""

    captioner: Captioner
    describer: CachedDescriber
    cover: Callable[[torch.Tensor], torch.Tensor]
    encode_image: Callable[[torch.Tensor], torch.Tensor]
    sealer: Sealer
    cipher: Cipher

    def report(self, shots: Shots, rings: Sequence[Keyring]) -> tuple[list[str], torch.Tensor]:
        """Its caption of each scene, and the symbols [scenes, n] of its reports, under each scene's keyring."""
        images = list(shots.images)
        found = shots.masks.any((1, 2)).tolist()
        captions = self.captioner.caption(images)
        descriptors = self.describer.describe(images, list(shots.masks))
        reports = [
            Report(caption, descriptor if seen else NO_REPORT.descriptor).pack()
            for caption, descriptor, seen in zip(captions, descriptors, found, strict=True)
        ]
        return captions, send_sealed(reports, rings, "report", self.sealer).to(shots.images.device)

    def transmit(
        self, shots: Shots, feedback: Reception, rings: Sequence[Keyring]
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """What it holds back [scenes, height, width], the pictures that it sends, and their symbols [scenes, n].

        Only an authentic "clear" leaves the object in. With no mask to trust, a dummy takes the picture's place.
        """
        answers = open_sealed(feedback, rings, "feedback", self.sealer)
        protect = shots.masks.new_tensor([answer != CLEAR_WORD for answer in answers])[:, None, None]
        removed = self.cover(shots.masks) & protect
        failed = ~shots.masks.any((1, 2), keepdim=True)
        pictures = torch.where(failed[:, None], _DUMMY_GREY, cut_out(shots.images, removed))
        symbols = self.cipher.encrypt(self.encode_image(pictures), [ring.next("picture") for ring in rings])
        return removed | failed, pictures, symbols
