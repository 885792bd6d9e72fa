"""Sentences through the paper's text transceiver, with no pictures: for training, calibration and Fig. 9."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from channels import Reception
from models.text_codec import TextCodec
from sim.protocol.conditions import Air, Conditions
from sim.protocol.exchange import TIMES_S, carry
from sim.protocol.keys import raw_handshake


def encrypted_text(
    encode: Callable[[torch.Tensor], torch.Tensor], air: Air, snr_db: float, place: torch.device, encrypted: bool = True
) -> tuple[torch.Tensor, torch.Tensor]:
    """Probe, then `encode` under the device's keys. It returns those symbols and the server's keys [scenes, bits].

    If not `encrypted`, every key is the public one of all ones.
    """
    handshake = raw_handshake(air, snr_db)
    keys = torch.stack([handshake.device, handshake.server]).to(place)
    device_key, server_key = keys if encrypted else torch.ones_like(keys)
    return encode(device_key), server_key


@dataclass(frozen=True)
class SentCaptions:
    """One device's captions as `heard` at the server, with the server's `key`; and as `overheard` by Eve."""

    heard: Reception
    key: torch.Tensor
    overheard: Reception


def send_captions(
    codec: TextCodec, texts: Sequence[str], sender: int, conditions: Conditions, encrypted: bool = True
) -> SentCaptions:
    """Send `texts` from device number `sender`, as the reports of a frame."""
    place = codec.encoder.t5.device
    snr_db = conditions.snr_db
    air = Air.draw(conditions.channel, len(texts), conditions.seed, conditions.radio, sender, place)
    symbols, key = encrypted_text(lambda key: codec.encoder(texts, key, sender), air, snr_db, place, encrypted)
    overheard = air.data.overhear(symbols, snr_db, "report", TIMES_S["report"], conditions.eve_snr_db)
    return SentCaptions(carry(air.data, "report", symbols, snr_db), key, overheard)
