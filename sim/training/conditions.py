"""The radio conditions under which receivers are trained."""

from channels.seeds import numpy_stream
from sim.protocol.constraints import PAPER_SNR_DB

PAPER_CONDITIONS = ("awgn", PAPER_SNR_DB)
_SNR_RANGE_DB = (-2.0, 20.0)
_CHANNEL_SHARES = {"awgn": 0.76, "tdl-a": 0.1, "rayleigh": 0.07, "flat": 0.07}


def random_conditions(seed: int) -> tuple[str, float]:
    """A channel name and an SNR in dB."""
    rng = numpy_stream(seed, "conditions")
    name = list(_CHANNEL_SHARES)[rng.choice(len(_CHANNEL_SHARES), p=list(_CHANNEL_SHARES.values()))]
    return name, rng.uniform(*_SNR_RANGE_DB)
