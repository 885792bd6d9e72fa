"""Channels by name."""

from channels import isotropic
from channels.channel import FadingChannel
from channels.clustered import ClusteredFading
from channels.names import RAY_TRACED_PREFIX, check_channel
from channels.radio import Radio
from channels.ray_traced import RayTracedFading


def make_channel(name: str, radio: Radio | None = None) -> FadingChannel:
    """The channel of this name, on the default radio unless one is given."""
    check_channel(name)
    radio = radio or Radio()
    family, _, model = name.partition("-")
    if name == "awgn":
        return FadingChannel(isotropic.NoFading(radio), radio, known=True)
    if name.startswith(RAY_TRACED_PREFIX):
        return FadingChannel(RayTracedFading(name.removeprefix(RAY_TRACED_PREFIX), radio), radio)
    if family in ("cdl", "umi", "uma"):
        return FadingChannel(ClusteredFading(name, radio), radio)
    if family == "tdl":
        return FadingChannel(isotropic.tdl(model.upper(), radio), radio)
    simple = {"rayleigh": isotropic.rayleigh, "flat": isotropic.flat, "rician": isotropic.rician}
    return FadingChannel(simple[name](radio), radio)
