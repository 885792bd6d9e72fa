"""Which of the paper's constraints a frame broke."""

import torch

from sim.protocol.conditions import Conditions
from sim.protocol.exchange import TIMES_S, Exchange

_SLACK = 1e-3  # Rounding must not turn a frame that meets a limit exactly into an outage.


def below_snr(error_variance: torch.Tensor, least_db: float, power: torch.Tensor | float = 1.0) -> torch.Tensor:
    """Constraints 16b and 16d: whether a message's mean received SNR is under `least_db`. Its last axis is symbols.

    >>> below_snr(torch.tensor([[0.5, 0.5], [0.6, 0.6]]), least_db=0).tolist()
    [False, True]
    """
    return (power * (1 / error_variance - 1)).mean(-1) < (1 - _SLACK) * 10 ** (least_db / 10)


def violations(exchange: Exchange, conditions: Conditions) -> dict[str, torch.Tensor]:
    """For each constraint that applies, boolean [scenes] where it broke. It takes the true channel and both keys."""
    limits = conditions.constraints
    found = {}
    for name, snr_label, least_db, power_label, most_power in (
        ("report", "16b", limits.min_text_snr_db, "16c", limits.max_text_power),
        ("picture", "16d", limits.min_image_snr_db, "16e", limits.max_image_power),
    ):
        if (symbols := exchange.messages.get(name)) is not None:
            heard = exchange.air.known.send(symbols, conditions.snr_db, name, TIMES_S[name])
            power = symbols.abs().square()
            found[snr_label] = below_snr(heard.error_variance, least_db, power).cpu()
            found[power_label] = (power.mean(1) > (1 + _SLACK) * most_power).cpu()
    keys = exchange.handshake
    found["16f"] = ((keys.device != keys.server).sum(1).cpu() > limits.max_key_mismatch_bits) | ~keys.agreed
    return found
