"""The account that decides how long a key may be."""

import math
from dataclasses import asdict, dataclass

TAG_BITS = 32
MARGIN_BITS = 64
DEFAULT_GUARD_WAVELENGTHS = 2.0  # The nearest that a budget assumes Eve to be.


@dataclass(frozen=True)
class Ledger:
    """Every bit of one agreement, from the quantizer's output down to the key."""

    probes: float
    """Pilot symbols spent each way: a whole number, or the mean of a batch in which some agreements took more."""
    samples: int
    """Independent real samples that were quantized."""
    raw_bits: int
    """The length of their labels."""
    entropy_bits: float
    """Min-entropy of the labels, given the public hints."""
    eve_bits: float
    """How much of that Eve could know."""
    syndrome_bits: int
    """Disclosed to reconcile."""
    tag_bits: int = TAG_BITS
    margin_bits: int = MARGIN_BITS
    assumes: str = ""
    """The Eve and the channel for which the account holds, in words."""
    idealized: bool = False
    """Whether it rests on block fading, which renews the channel at every probe as no real one does."""

    @property
    def secret_bits(self) -> int:
        """The longest key allowed."""
        spent = self.eve_bits + self.syndrome_bits + self.tag_bits + self.margin_bits
        return max(0, math.floor(self.entropy_bits - spent + 1e-3))  # The slack absorbs rounding in the quadrature.

    def as_dict(self) -> dict[str, float | str]:
        """Every entry by its name, with `secret_bits`."""
        return {**asdict(self), "secret_bits": self.secret_bits}


class NotEnoughEntropyError(ValueError):
    """A key was refused. `more_probes` is how many more would allow it, or None if no number would."""

    def __init__(self, message: str, more_probes: int | None) -> None:
        super().__init__(message)
        self.more_probes = more_probes
