"""The names of the channels. Checking one of ours loads no Sionna."""

from pathlib import Path

from channels.plugins import load_class

RAY_TRACED_PREFIX = "rt:"
STORED_PREFIX = "cir:"
CHANNEL_NAMES = (
    *("awgn", "rayleigh", "flat", "rician"),
    *(f"{family}-{letter}" for family in ("tdl", "cdl") for letter in "abcde"),
    *("umi", "uma"),
)
KEY_CHANNEL_FOR_AWGN = "rayleigh"


def key_channel(name: str) -> str:
    """`awgn` holds no secret, so its keys come from separate probes. Any other channel gives its own."""
    return KEY_CHANNEL_FOR_AWGN if name == "awgn" else name


def stored_file(name: str) -> Path | None:
    """The file that a channel's name points to, if it has the form `cir:FILE`."""
    return Path(name.removeprefix(STORED_PREFIX)).expanduser() if name.startswith(STORED_PREFIX) else None


def is_users_class(name: str) -> bool:
    """Whether a channel's name has the form `module:Class`."""
    return ":" in name and not name.startswith((RAY_TRACED_PREFIX, STORED_PREFIX))


def check_channel(name: str) -> None:
    """Refuse a name that `make_channel` does not know."""
    if is_users_class(name):
        from channels.channel import Channel

        load_class(name, Channel)
    elif (path := stored_file(name)) is not None:
        if not path.is_file():
            raise ValueError(f"cannot replay {path}: there is no such file")
    elif name not in CHANNEL_NAMES and not name.startswith(RAY_TRACED_PREFIX):
        raise ValueError(
            f"unknown channel {name!r}: choose from {', '.join(CHANNEL_NAMES)}, rt:SCENE, cir:FILE or module:Class"
        )
