"""The Eve that a budget assumes. Nothing heavy is imported here."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from keygen.ledger import DEFAULT_GUARD_WAVELENGTHS

AssumeEve = Literal["follows", "fixed"]
DEFAULT_ASSUME_EVE: AssumeEve = "follows"

_MOTIONS = {
    "follows": "that may follow the device and cross its track",
    "fixed": "that stand still, away from the device's whole track",
}


@dataclass(frozen=True)
class Threat:
    """Eve has no noise, knows every ray, and puts the radio's `eve_antennas` at each end, outside the guard."""

    guard_wavelengths: float = DEFAULT_GUARD_WAVELENGTHS
    assume_eve: AssumeEve = DEFAULT_ASSUME_EVE

    def __post_init__(self) -> None:
        if not self.guard_wavelengths >= 0:
            raise ValueError(f"a key needs a guard distance of zero or more, not {self.guard_wavelengths}")
        if self.assume_eve not in get_args(AssumeEve):
            raise ValueError(f"assume_eve must be follows or fixed, not {self.assume_eve!r}")

    @property
    def independent(self) -> bool:
        """Whether the guard is infinite, so that she hears nothing of the scattered field."""
        return math.isinf(self.guard_wavelengths)

    def describe(self, antennas: int) -> str:
        """Her, in words."""
        if self.independent:
            return "Eve is independent (infinite guard)"
        return (
            f"Eve {'follows' if self.assume_eve == 'follows' else 'is fixed'}: she has noiseless antennas, {antennas} "
            f"at each end and {self.guard_wavelengths:g} wavelengths or more from it, {_MOTIONS[self.assume_eve]}"
        )
