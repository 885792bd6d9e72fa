"""The baselines, which send the whole picture: `deepjscc` in the clear, and `encrypted` under an agreed key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from keygen.ciphers import Cipher
from sim.data.scenes import Shots
from sim.protocol.conditions import Conditions
from sim.protocol.frame import Exchange, Frame, carry
from sim.protocol.keys import keyrings
from sim.protocol.receiver import ImageReceiver
from sim.schemes.hardened.eve import Eve
from sim.schemes.hardened.scheme import Agree, erased_unless_keyed, if_keyed


@dataclass(frozen=True)
class UnmaskedScheme:
    """The codec is public, so Eve decodes as the server does."""

    encode_image: Callable[[torch.Tensor], torch.Tensor]
    cipher: Cipher
    receiver: ImageReceiver
    eve: Eve
    agree: Agree

    @torch.no_grad()
    def exchange(self, shots: Sequence[Shots], conditions: Conditions) -> Frame:
        exchanges = []
        for index, seen in enumerate(shots):
            air, handshake = conditions.air(seen.images, index), self.agree(conditions, len(seen.images), index)
            ours, theirs = (
                [ring.next("picture") for ring in keyrings(keys, index)]
                for keys in (handshake.device, handshake.server)
            )
            picture = if_keyed(self.cipher.encrypt(self.encode_image(seen.images), ours), handshake)
            heard = self.cipher.decrypt(carry(air.data, "picture", picture, conditions.snr_db), theirs)
            withheld = ~handshake.agreed.to(picture.device)[:, None, None].expand_as(seen.masks)
            received, never = erased_unless_keyed(heard, handshake), torch.zeros_like(handshake.agreed)
            exchanges.append(Exchange(air, handshake, {"picture": picture}, seen.images, withheld, received, never))
        return Frame(exchanges)
