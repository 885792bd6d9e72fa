"""Channels by name."""

from functools import lru_cache

from channels import isotropic
from channels.channel import Channel, FadingChannel
from channels.clustered import ClusteredFading
from channels.names import RAY_TRACED_PREFIX, check_channel
from channels.plugins import load_class
from channels.radio import Radio
from channels.ray_traced import RayTracedFading


def make_channel(name: str, radio: Radio | None = None) -> FadingChannel:
    """The channel of this name, on the default radio unless one is given. A `module:Class` is called with it."""
    check_channel(name)
    radio = radio or Radio()
    family, _, model = name.partition("-")
    if name == "awgn":
        return FadingChannel(isotropic.NoFading(radio), radio, known=True)
    if name.startswith(RAY_TRACED_PREFIX):
        return FadingChannel(RayTracedFading(name.removeprefix(RAY_TRACED_PREFIX), radio), radio)
    if ":" in name:
        return load_class(name, Channel)(radio)
    if family in ("cdl", "umi", "uma"):
        return FadingChannel(ClusteredFading(name, radio), radio)
    if family == "tdl":
        return FadingChannel(isotropic.tdl(model.upper(), radio), radio)
    simple = {"rayleigh": isotropic.rayleigh, "flat": isotropic.flat, "rician": isotropic.rician}
    return FadingChannel(simple[name](radio), radio)


@lru_cache(maxsize=16)
def shared_channel(name: str, radio: Radio) -> FadingChannel:
    """`make_channel`, remembered: a channel holds no state, and some are slow to make."""
    return make_channel(name, radio)
