"""The settings among which each classic method's best is sought."""

from itertools import product

from keygen.classic.asbg import Asbg, MultiBitAsbg
from keygen.classic.cells import Cqa
from keygen.classic.level_crossing import LevelCrossing
from keygen.classic.rule import Rule

_ALPHAS = (0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
_RUNS = (2, 3, 4)
_WINDOWS = (5, 15, 51, 251, 2001)
_BLOCKS = (10, 25, 50, 100, 250, 2000)
_REACHES = (1.2, 1.5, 1.8, 2.1, 2.5, 3.0)


def settings(method: str, adaptive: bool) -> list[Rule]:
    """All that are tried. They are `adaptive` where the readings' mean and spread are not known beforehand."""
    if method == "level-crossing":
        return [LevelCrossing(*values) for values in product(_ALPHAS, _RUNS, _WINDOWS if adaptive else [None])]
    if method == "asbg" and adaptive:
        single = [Asbg(*values) for values in product(_ALPHAS, _BLOCKS)]
        return [*single, *(MultiBitAsbg(*values) for values in product(range(2, 6), _BLOCKS))]
    if method == "asbg":
        return [*map(Asbg, _ALPHAS), *(MultiBitAsbg(bits, reach=at) for bits, at in product(range(2, 8), _REACHES))]
    if method == "cqa":
        return [Cqa(bits) for bits in range(1, 6 if adaptive else 9)]
    raise ValueError(f"{method} is not a classic method: choose level-crossing, asbg or cqa")
