"""The names of the channels. Checking one loads no Sionna."""

_LETTERS = "abcde"

CHANNEL_NAMES = ("awgn", "rayleigh", "flat", "rician", *(f"tdl-{letter}" for letter in _LETTERS))


def check_channel(name: str) -> None:
    """Refuse a name that `make_channel` does not know."""
    if name not in CHANNEL_NAMES:
        raise ValueError(f"unknown channel {name!r}: choose from {', '.join(CHANNEL_NAMES)}")
