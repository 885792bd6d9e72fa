"""One testable part of a claim, and arithmetic on estimates."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from sim.support.statistics import Estimate


class UntestableError(Exception):
    """The tables lack a point that a claim needs, or hold an invalid estimate there."""


def pick(table: pd.DataFrame, **axes: object) -> Estimate:
    """The estimate in the one row with these column values. With none or several, the claim is untestable."""
    for name, value in axes.items():
        table = table[table[name] == value]
    if len(table) != 1:
        raise UntestableError(axes)
    row = table.iloc[0]
    return Estimate(row["value"], row["ci_low"], row["ci_high"], int(row["n"]))


def minus(first: Estimate, second: Estimate) -> Estimate:
    """`first` less `second`.

    The interval treats the two as independent. They share their identities, so it errs on the wide side.

    >>> minus(Estimate(10, 7, 13, 30), Estimate(4, 0, 8, 30))
    Estimate(value=6, ci_low=1.0, ci_high=11.0, n=30)
    """
    value = first.value - second.value
    below = math.hypot(first.value - first.ci_low, second.ci_high - second.value)
    above = math.hypot(first.ci_high - first.value, second.value - second.ci_low)
    return Estimate(value, value - below, value + above, min(first.n, second.n))


def lower_by(first: Estimate, second: Estimate) -> Estimate:
    """1 - first / second, to first order in their errors."""
    if second.value <= 0:
        raise UntestableError(second)
    ratio = first.value / second.value
    gap = minus(Estimate(first.value, ratio * second.ci_low, ratio * second.ci_high, second.n), first)
    return Estimate(
        1 - ratio, 1 - ratio + gap.ci_low / second.value, min(1, 1 - ratio + gap.ci_high / second.value), gap.n
    )


def ends(values: pd.Series) -> tuple[float, float]:
    """The least and the greatest of `values`. Without two that differ, a trend is untestable."""
    if values.nunique() < 2:
        raise UntestableError(values.name)
    return values.min(), values.max()


def positive(value: float) -> bool:
    """The test of a claim that something rises. The whole interval must pass it."""
    return value > 0


def negative(value: float) -> bool:
    """The test of a claim that something falls. The whole interval must pass it."""
    return value < 0


@dataclass(frozen=True)
class Claim:
    """One testable statement of the paper. Several may share a `number`, such as C1.

    `paper` says it in words. `measure` estimates the `metric`, and `holds` says whether a value bears it out.
    """

    number: str
    paper: str
    metric: str
    measure: Callable[[], Estimate]
    holds: Callable[[float], bool]
