"""Captions through the `paper` text transceiver, with no pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from channels import Reception
from models.text_codec import TextCodec
from sim.protocol.conditions import Air, Conditions
from sim.protocol.frame import TIMES_S, carry
from sim.protocol.keys import raw_handshake


@dataclass(frozen=True)
class Reports:
    """One device's reports at the server, with the server's keys; and at Eve."""

    heard: Reception
    key: torch.Tensor
    overheard: Reception


def send_captions(
    codec: TextCodec, texts: Sequence[str], sender: int, conditions: Conditions, encrypted: bool = True
) -> Reports:
    """If not `encrypted`, every key is the public all-ones one."""
    place, snr_db = codec.encoder.t5.device, conditions.snr_db
    air = Air.draw(conditions.channel, len(texts), conditions.seed, conditions.radio, sender, place)
    ours, theirs = raw_handshake(air, snr_db).text_keys(place, encrypted)
    symbols = codec.encoder(texts, ours, sender)
    overheard = air.data.overhear(symbols, snr_db, "report", TIMES_S["report"], conditions.eve_snr_db)
    return Reports(carry(air.data, "report", symbols, snr_db), theirs, overheard)
