"""The names of the channels. Checking one loads no Sionna."""

RAY_TRACED_PREFIX = "rt:"
CHANNEL_NAMES = (
    *("awgn", "rayleigh", "flat", "rician"),
    *(f"{family}-{letter}" for family in ("tdl", "cdl") for letter in "abcde"),
    *("umi", "uma"),
)


def check_channel(name: str) -> None:
    """Refuse a name that `make_channel` does not know."""
    if name not in CHANNEL_NAMES and not name.startswith(RAY_TRACED_PREFIX):
        raise ValueError(f"unknown channel {name!r}: choose from {', '.join(CHANNEL_NAMES)}, or rt:SCENE")
