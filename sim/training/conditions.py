"""The radio conditions under which receivers are trained."""

from typing import NamedTuple

from channels.seeds import numpy_stream
from sim.protocol.constraints import PAPER_SNR_DB


class OperatingPoint(NamedTuple):
    """A channel's name, and the SNR at which it is used."""

    channel: str
    snr_db: float


PAPER_POINT = OperatingPoint("awgn", PAPER_SNR_DB)
_SNR_RANGE_DB = (-2.0, 20.0)
_CHANNEL_SHARES = {"awgn": 0.76, "tdl-a": 0.1, "rayleigh": 0.07, "flat": 0.07}


def random_point(seed: int) -> OperatingPoint:
    """The point of one training step: mostly `awgn`, at -2 to 20 dB."""
    rng = numpy_stream(seed, "conditions")
    name = list(_CHANNEL_SHARES)[rng.choice(len(_CHANNEL_SHARES), p=list(_CHANNEL_SHARES.values()))]
    return OperatingPoint(name, rng.uniform(*_SNR_RANGE_DB))
