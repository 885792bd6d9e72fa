"""The baselines, which send the whole picture: `deepjscc` in the clear, and `encrypted` under an agreed key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from keygen.ciphers import Cipher, NoCipher
from sim.data.scenes import Shots
from sim.protocol.conditions import Conditions
from sim.protocol.exchange import Exchange, Frame, carry
from sim.protocol.keys import no_handshake, picture_keys
from sim.protocol.receiver import ImageReceiver
from sim.protocol.sessions import Agree
from sim.schemes.picture_eve import PictureEve
from sim.schemes.setup import Setup

_WEIGHTS = "baseline_codec"


@dataclass(frozen=True)
class UnmaskedScheme:
    """A `Scheme`. The device has `encode_image` and `cipher`; the server has `server_cipher` and the `receiver`."""

    encode_image: Callable[[torch.Tensor], torch.Tensor]
    cipher: Cipher
    server_cipher: Cipher
    receiver: ImageReceiver
    eve: PictureEve
    agree: Agree

    def _send_picture(self, seen: Shots, sender: int, conditions: Conditions) -> Exchange:
        air = conditions.air(seen.images, sender)
        handshake = self.agree(conditions, len(seen.images), sender)
        picture = self.cipher.encrypt(self.encode_image(seen.images), picture_keys(handshake.device, sender))
        picture = handshake.if_keyed(picture)
        heard = carry(air.data, "picture", picture, conditions.snr_db)
        received = handshake.erased_unless_keyed(
            self.server_cipher.decrypt(heard, picture_keys(handshake.server, sender))
        )
        withheld = ~handshake.agreed.to(picture.device)[:, None, None].expand_as(seen.masks)
        never_cut = torch.zeros_like(handshake.agreed)
        return Exchange(air, handshake, {"picture": picture}, seen.images, withheld, received, never_cut)

    @torch.no_grad()
    def exchange(self, shots: Sequence[Shots], conditions: Conditions) -> Frame:
        """Each device sends its picture, and nothing else."""
        return Frame([self._send_picture(seen, sender, conditions) for sender, seen in enumerate(shots)])


def _build(setup: Setup, cipher: Callable[[], Cipher], agree: Agree) -> UnmaskedScheme:
    """The codec is public, so Eve decodes as the server does."""
    eve = PictureEve(setup.receiver(weights=_WEIGHTS), setup.encoder(_WEIGHTS), cipher())
    return UnmaskedScheme(setup.encoder(_WEIGHTS), cipher(), cipher(), setup.receiver(weights=_WEIGHTS), eve, agree)


def build_clear(setup: Setup) -> UnmaskedScheme:
    """`deepjscc`."""
    return _build(setup, NoCipher, lambda conditions, count, sender: no_handshake(count))


def build_encrypted(setup: Setup) -> UnmaskedScheme:
    """`encrypted`."""
    return _build(setup, setup.toolkit.blocks.cipher, setup.key_agreement())
