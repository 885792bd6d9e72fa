"""How a scheme comes by its session keys. These are also flags, so nothing heavy is imported here."""

import math
from dataclasses import dataclass
from typing import Literal

from keygen.threat import DEFAULT_ASSUME_EVE, AssumeEve
from sim.support.command import check_range


@dataclass(frozen=True)
class KeyPolicy:
    """The layers that a session rests on, how long it waits for a channel key, and how many frames it lasts."""

    keys: Literal["best", "both", "channel", "exchange"] = "best"
    """best: an X25519 exchange mixed with a channel key, or the exchange alone where the channel gives none in time.
    both: send nothing without both. channel, exchange: that layer alone."""
    session_frames: int = 10
    """Frames in a session. They share the cost of its keys."""
    key_wait_s: float = 2.0
    """The longest that a session probes for a channel key, retries included."""
    assume_eve: AssumeEve = DEFAULT_ASSUME_EVE
    """The Eve against whom a channel key is budgeted: one who may follow the device, or a fixed one."""

    def __post_init__(self) -> None:
        if self.keys not in ("best", "both", "channel", "exchange"):
            raise ValueError(f"keys must be best, both, channel or exchange, not {self.keys!r}")
        check_range("session-frames", self.session_frames, 1, 1_000_000)
        check_range("key-wait-s", self.key_wait_s, 1e-6, math.inf)

    @property
    def exchanges(self) -> bool:
        """Whether a session has an X25519 exchange."""
        return self.keys != "channel"

    @property
    def probes(self) -> bool:
        """Whether a session tries for a channel key."""
        return self.keys != "exchange"

    @property
    def needs_channel_key(self) -> bool:
        """Whether a session that gets none sends nothing."""
        return self.keys in ("both", "channel")
