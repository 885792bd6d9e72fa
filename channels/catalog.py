"""Channels by name."""

from channels import isotropic
from channels.channel import FadingChannel
from channels.names import check_channel
from channels.radio import Radio


def make_channel(name: str, radio: Radio | None = None) -> FadingChannel:
    """The channel of this name, on the default radio unless one is given."""
    check_channel(name)
    radio = radio or Radio()
    family, _, model = name.partition("-")
    if name == "awgn":
        return FadingChannel(isotropic.NoFading(radio), radio, known=True)
    if family == "tdl":
        return FadingChannel(isotropic.tdl(model.upper(), radio), radio)
    simple = {"rayleigh": isotropic.rayleigh, "flat": isotropic.flat, "rician": isotropic.rician}
    return FadingChannel(simple[name](radio), radio)
