"""The radio between the parties: which fading carries data, and which gives keys."""

from dataclasses import dataclass, replace
from functools import lru_cache

from channels import Channel, Link, Radio, make_channel
from channels.seeds import derive_seed

KEY_CHANNEL_FOR_AWGN = "rayleigh"


@lru_cache(maxsize=16)
def _channel(name: str, radio: Radio) -> Channel:
    return make_channel(name, radio)


def key_channel(name: str) -> str:
    """`awgn` holds no secret, so its keys come from separate probes. Any other channel gives its own."""
    return KEY_CHANNEL_FOR_AWGN if name == "awgn" else name


@dataclass(frozen=True)
class Air:
    """One device's radio for a batch of frames. `keys` is `data` itself, except on `awgn`."""

    data: Link
    keys: Link

    @classmethod
    def draw(cls, name: str, count: int, seed: int, radio: Radio = Radio(), device: int = 0) -> "Air":
        """Realizations for device number `device`, which has a band and a fading process of its own."""
        radio, seed = replace(radio, band=radio.band + device), derive_seed(seed, "device", device)
        data = _channel(name, radio).realize(count, seed)
        if key_channel(name) == name:
            return cls(data, data)
        return cls(data, _channel(key_channel(name), radio).realize(count, derive_seed(seed, "keys")))
