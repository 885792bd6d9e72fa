"""What a frame cost in channel uses, and which of the paper's constraints it broke."""

import math

import torch

from channels.grid import SYMBOLS_PER_PILOT
from sim.protocol.conditions import Conditions
from sim.protocol.frame import TIMES_S, Exchange

_SLACK = 1e-3  # Rounding must not turn a frame that meets a limit exactly into an outage.


def channel_uses(exchange: Exchange) -> dict[str, torch.Tensor]:
    """Complex symbols spent on each scene by one device and the server, by purpose, with their `total`."""
    handshake, link = exchange.handshake, exchange.air.data
    sent, subcarriers = handshake.agreed.float(), link.radio.subcarriers
    lengths = {name: exchange.messages[name].shape[1] if name in exchange.messages else 0 for name in TIMES_S}
    slots = sum(math.ceil(length / (subcarriers * SYMBOLS_PER_PILOT)) for length in lengths.values())
    uses = {
        "key_pilots": handshake.pilot_uses,
        "reconciliation": handshake.reconciliation_uses,
        "data_pilots": sent * slots * subcarriers * (link.estimator.method != "perfect"),
        **{name: sent * length for name, length in lengths.items()},
    }
    return {**uses, "total": torch.stack(list(uses.values())).sum(0)}


def violations(exchange: Exchange, conditions: Conditions) -> dict[str, torch.Tensor]:
    """For each constraint that applies, the scenes that broke it. It takes the true channel and both keys."""
    limits, found = conditions.constraints, {}
    for name, labels, least_db, most_power in (
        ("report", ("16b", "16c"), limits.min_text_snr_db, limits.max_text_power),
        ("picture", ("16d", "16e"), limits.min_image_snr_db, limits.max_image_power),
    ):
        if (symbols := exchange.messages.get(name)) is not None:
            doubt = exchange.air.known.send(symbols, conditions.snr_db, name, TIMES_S[name]).error_variance
            power = symbols.abs().square()
            snr = (power * (1 / doubt - 1)).mean(1)  # With perfect CSI, 1 / doubt - 1 is each symbol's own SNR.
            found[labels[0]] = (snr < (1 - _SLACK) * 10 ** (least_db / 10)).cpu()
            found[labels[1]] = (power.mean(1) > (1 + _SLACK) * most_power).cpu()
    keys = exchange.handshake
    found["16f"] = ((keys.device != keys.server).sum(1).cpu() > limits.max_key_mismatch_bits) | ~keys.agreed
    return found
