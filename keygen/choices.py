"""The names of the methods and the reconciliations. Commands import this at once, so it loads no library."""

from typing import Literal

Method = Literal["default", "sign", "level-crossing", "asbg", "cqa"]
Reconciliation = Literal["polar", "cascade", "bch"]

CLASSIC_METHODS = ("level-crossing", "asbg", "cqa")


def reconciliation_for(method: str, chosen: Reconciliation | None) -> Reconciliation:
    """The `chosen` one, or else the one that serves this method best."""
    return chosen or ("cascade" if method in CLASSIC_METHODS else "polar")


def is_hard(method: str, chosen: Reconciliation | None) -> bool:
    """Whether the method runs on hard bits, through `keygen.correction`, and not through the two halves."""
    return method in CLASSIC_METHODS or reconciliation_for(method, chosen) != "polar"
