"""Channels by name."""

from collections.abc import Callable
from functools import lru_cache

import torch

from channels import isotropic
from channels.channel import Channel, FadingChannel
from channels.clustered import ClusteredFading
from channels.fading import Fading
from channels.names import RAY_TRACED_PREFIX, check_channel, is_users_class, stored_file
from channels.plugins import load_class
from channels.power import require_unit_power
from channels.radio import Radio
from channels.ray_traced import RayTracedFading
from channels.snr import SNR_RANGE_DB
from channels.stored.fading import StoredFading

_SIMPLE: dict[str, Callable[[Radio, torch.device], Fading]] = {
    "awgn": isotropic.NoFading,
    "rayleigh": isotropic.rayleigh,
    "flat": isotropic.flat,
    "rician": isotropic.rician,
}


def _fading(name: str, radio: Radio, device: torch.device) -> Fading:
    family, _, model = name.partition("-")
    if (path := stored_file(name)) is not None:
        return StoredFading(path, radio, device)
    if name.startswith(RAY_TRACED_PREFIX):
        return RayTracedFading(name.removeprefix(RAY_TRACED_PREFIX), radio)
    if family in ("cdl", "umi", "uma"):
        return ClusteredFading(name, radio, device)
    if family == "tdl":
        return isotropic.tdl(model.upper(), radio, device)
    return _SIMPLE[name](radio, device)


def make_channel(name: str, radio: Radio | None = None, device: torch.device | str = "cpu") -> FadingChannel:
    """The channel of this name, on the default radio unless one is given. Its probes lie on `device`.

    A `module:Class` is called with the radio alone.
    """
    check_channel(name)
    radio = radio or Radio()
    device = torch.device(device)
    if is_users_class(name):
        channel = load_class(name, Channel)(radio)
        require_unit_power(name, lambda count, seed: channel.sound(count, seed).at(SNR_RANGE_DB[1]).server)
        require_unit_power(name, lambda count, seed: channel.realize(count, seed).probe(SNR_RANGE_DB[1]).server)
        return channel
    return FadingChannel(_fading(name, radio, device), radio, known=name == "awgn", device=device, trusted=True)


@lru_cache(maxsize=64)
def shared_channel(name: str, radio: Radio, device: torch.device | str = "cpu") -> FadingChannel:
    """`make_channel`, remembered: a channel holds no state, and some are slow to make."""
    return make_channel(name, radio, device)
