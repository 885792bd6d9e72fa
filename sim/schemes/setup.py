"""What a scheme is built from. Each call makes fresh parts, so that no two parties share one."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch

from keygen.ciphers import Cipher, NoCipher
from models.jscc import ImageDecoder
from models.latent_diffusion import LatentDiffusion, LatentRecoverer
from models.masking import HoleDetector
from models.recovery import DiffusionRecoverer, Recoverer
from sim.blocks.choices import OUR_RECOVERER
from sim.blocks.toolkit import Toolkit
from sim.data.database import Database, likenesses_in
from sim.protocol.receiver import ImageReceiver
from sim.protocol.sessions import Agree, session_handshake
from sim.schemes.picture_eve import PictureEve

SAMPLING_STEPS = 1  # One step paints the mean guess, with which the server and Eve each score best in PSNR and LPIPS.


def eve_receiver(toolkit: Toolkit, paints: bool, model: str = OUR_RECOVERER) -> ImageReceiver:
    """Her surrogate image path, with the public diffusion `model`. Against a user's codec she has its decoder."""
    blocks = toolkit.blocks
    networks = toolkit.networks
    decode = (
        blocks.image_codec().decode
        if blocks.is_users("codec")
        else networks.trained("eve_image_decoder", ImageDecoder())
    )
    painter: Recoverer | None = None
    if paints and (model == OUR_RECOVERER or blocks.is_users("recoverer")):
        painter = DiffusionRecoverer(networks.denoiser(), networks.eve_prompts, SAMPLING_STEPS)
    elif paints:
        painter = LatentRecoverer(LatentDiffusion(model).to(toolkit.device).eval())
    return ImageReceiver(decode, networks.trained("eve_hole_detector", HoleDetector()), painter)


@dataclass(frozen=True)
class Setup:
    """The run's models, and the `database`, which only a server may be given."""

    toolkit: Toolkit
    database: Database
    seed: int = 0
    paints: bool = True
    """False where nothing will be painted, so that no diffusion model need be loaded."""
    fine_tuning_steps: int | None = None
    name: str = ""
    """The scheme's, which its sessions' keys depend on."""

    def encoder(self, weights: str = "image_codec") -> Callable[[torch.Tensor], torch.Tensor]:
        """A device's image encoder, from [scenes, 3, height, width] to complex [scenes, n] at unit power."""
        return self.toolkit.blocks.image_codec(weights).encode

    def recoverer(self) -> Recoverer | None:
        """A server's painter: the user's, or the public model shown the references of the identity that was named."""
        if not self.paints:
            return None
        networks = self.toolkit.networks
        return self.toolkit.blocks.users_recoverer(self.database) or DiffusionRecoverer(
            networks.denoiser(), networks.prompts, SAMPLING_STEPS, likenesses_in(self.database)
        )

    def receiver(self, recoverer: Recoverer | None = None, weights: str = "image_codec") -> ImageReceiver:
        """A server's image path. It fills holes only if it has a `recoverer`."""
        detector = self.toolkit.networks.trained("hole_detector", HoleDetector())
        return ImageReceiver(self.toolkit.blocks.image_codec(weights).decode, detector, recoverer)

    def eve(self, cipher: Cipher | None = None) -> PictureEve:
        """An Eve who attacks the pictures, which are under `cipher` or in the clear."""
        return PictureEve(eve_receiver(self.toolkit, self.paints), self.encoder(), cipher or NoCipher())

    def key_agreement(self) -> Agree:
        """A function from the conditions, a number of scenes and a device's number to their `Handshake`."""
        return partial(
            session_handshake, quantizer=self.toolkit.blocks.quantizer, place=self.toolkit.device, scheme=self.name
        )
