"""The names of the channels. Checking one of ours loads no Sionna."""

from channels.plugins import load_class

RAY_TRACED_PREFIX = "rt:"
CHANNEL_NAMES = (
    *("awgn", "rayleigh", "flat", "rician"),
    *(f"{family}-{letter}" for family in ("tdl", "cdl") for letter in "abcde"),
    *("umi", "uma"),
)
KEY_CHANNEL_FOR_AWGN = "rayleigh"


def key_channel(name: str) -> str:
    """`awgn` holds no secret, so its keys come from separate probes. Any other channel gives its own."""
    return KEY_CHANNEL_FOR_AWGN if name == "awgn" else name


def check_channel(name: str) -> None:
    """Refuse a name that `make_channel` does not know."""
    if name in CHANNEL_NAMES or name.startswith(RAY_TRACED_PREFIX):
        return
    if ":" not in name:
        raise ValueError(f"unknown channel {name!r}: choose from {', '.join(CHANNEL_NAMES)}, rt:SCENE or module:Class")

    from channels.channel import Channel

    load_class(name, Channel)
