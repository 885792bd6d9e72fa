"""Means with 95% intervals, over independent units."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

_RESAMPLES = 2000
_FEWEST_UNITS = 30  # From fewer, an interval may be narrow by chance.

Row = dict[str, Any]


@dataclass(frozen=True)
class Estimate:
    """The last four columns of a result row. An interval that cannot be estimated is NaN."""

    value: float
    ci_low: float
    ci_high: float
    n: int

    @classmethod
    def exact(cls, value: float, n: int = 0) -> "Estimate":
        """A closed form or a count, which has no sampling error."""
        return cls(value, value, value, n)

    def within(self, width: float | None) -> bool:
        """Whether sampling may stop at this interval. An empty interval, or one from few units, shows nothing."""
        return width is not None and self.n >= _FEWEST_UNITS and 0 < self.ci_high - self.ci_low <= width

    def scaled(self, factor: float) -> "Estimate":
        """In another unit."""
        return Estimate(self.value * factor, self.ci_low * factor, self.ci_high * factor, self.n)

    def row(self, metric: str, **axes: object) -> Row:
        """A result row: the `axes`, the metric's name, and these four columns.

        >>> Estimate.exact(0.5).row("kdr", snr_db=10)
        {'snr_db': 10, 'metric': 'kdr', 'value': 0.5, 'ci_low': 0.5, 'ci_high': 0.5, 'n': 0}
        """
        return {**axes, "metric": metric, **vars(self)}


@dataclass
class RunningMean:
    """The mean of very many independent shares in [0, 1], in constant memory."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    def add(self, values: ArrayLike) -> None:
        """Take in shares in [0, 1], in an array of any shape. Each counts as one independent unit."""
        batch = np.asarray(values, dtype=np.float64)
        self.merge(batch.size, batch.sum(), np.square(batch).sum())

    def merge(self, count: int, total: float, squares: float) -> None:
        """Add the fields of another running mean."""
        self.count = self.count + count
        self.total = self.total + total
        self.squares = self.squares + squares

    def estimate(self) -> Estimate:
        """With Student's interval; or, if every share was 0, that of a proportion, which is not empty."""
        mean = self.total / self.count
        if self.count < 2:
            return Estimate(mean, math.nan, math.nan, self.count)
        if not self.total:
            return proportion(0.0, self.count)
        error = math.sqrt(max(self.squares / self.count - mean**2, 0) / (self.count - 1))
        margin = special.stdtrit(self.count - 1, 0.975) * error
        return Estimate(mean, max(mean - margin, 0.0), min(mean + margin, 1.0), self.count)


def proportion(share: float, trials: int, risk: float = 0.05) -> Estimate:
    """A share of independent trials, with the Clopper-Pearson interval, which is not empty at 0 or 1.

    `risk` is the chance that the interval misses the true share.

    >>> round(proportion(0.0, 100).ci_high, 4)
    0.0362
    """
    hits = share * trials
    misses = (1 - share) * trials
    low = special.betaincinv(hits, misses + 1, risk / 2) if hits > 0 else 0.0
    high = special.betaincinv(hits + 1, misses, 1 - risk / 2) if misses > 0 else 1.0
    return Estimate(share, float(low), float(high), trials)


def clustered_rate(events: ArrayLike, units: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """The share of boolean `events` [count], with an interval that counts each of the `units` as one trial.

    >>> rate = clustered_rate([True, True, True, False], units=["mug", "mug", "hat", "hat"])
    >>> rate.value, rate.n
    (0.75, 2)
    """
    share = np.average(np.asarray(events, dtype=np.float64), weights=None if weights is None else np.asarray(weights))
    return proportion(float(share), len(np.unique(np.asarray(units))))


def clustered_mean(values: ArrayLike, units: ArrayLike, weights: ArrayLike | None = None) -> Estimate:
    """The mean of `values` [count], with a bootstrap interval that resamples whole `units`, such as identities.

    >>> clustered_mean([1, 3, 5, 7], units=[0, 0, 1, 1])
    Estimate(value=4.0, ci_low=2.0, ci_high=6.0, n=2)
    """
    from scipy.stats import bootstrap

    _, unit = np.unique(np.asarray(units), return_inverse=True)
    weights = np.ones(len(unit)) if weights is None else np.asarray(weights)
    sums = np.bincount(unit, np.asarray(values, dtype=np.float64) * weights)
    counts = np.bincount(unit, weights)
    mean = float(sums.sum() / counts.sum())
    if len(sums) < 2:
        return Estimate(mean, math.nan, math.nan, len(sums))
    interval = bootstrap(
        (sums, counts),
        lambda total, count, axis: total.sum(axis) / count.sum(axis),
        paired=True,
        n_resamples=_RESAMPLES,
        batch=100,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return Estimate(mean, min(float(interval.low), mean), max(float(interval.high), mean), len(sums))
