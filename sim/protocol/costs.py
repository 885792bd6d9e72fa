"""What a frame cost in channel uses."""

import math

import torch

from channels.grid import SYMBOLS_PER_PILOT
from sim.protocol.exchange import TIMES_S, Exchange
from sim.protocol.keys import KEY_COSTS


def channel_uses(exchange: Exchange) -> dict[str, torch.Tensor]:
    """Complex symbols spent on each scene by one device and the server, by purpose, with their `total`."""
    handshake = exchange.handshake
    link = exchange.air.data
    sent = handshake.agreed.float()
    subcarriers = link.radio.subcarriers
    lengths = {name: exchange.messages[name].shape[1] if name in exchange.messages else 0 for name in TIMES_S}
    slots = sum(math.ceil(length / (subcarriers * SYMBOLS_PER_PILOT)) for length in lengths.values())
    uses = {
        **{name: handshake.uses.get(name, torch.zeros_like(sent)) for name in KEY_COSTS},
        "data_pilots": sent * slots * subcarriers * (link.estimator.method != "perfect"),
        **{name: sent * length for name, length in lengths.items()},
    }
    return {**uses, "total": torch.stack(list(uses.values())).sum(0)}
