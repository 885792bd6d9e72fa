"""A first look at a trace: how well the parties' readings agree, and at which lag."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.signal import fftconvolve

from keygen.measured.innovations import Innovations, View, reciprocal_part

LAG_REACH = 30
_MODES = 3
_STANDARD_ERRORS = 5.0


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    first, second = (values - values.mean(0) for values in (first, second))
    return float((first * second).sum() / (math.sqrt(np.square(first).sum() * np.square(second).sum()) or 1))


def reciprocity(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of two logs' steps from probe to probe, which drift cannot fake. Incomplete rows are left out."""
    if first.shape[1:] != second.shape[1:] or not (count := min(len(first), len(second))):
        return 0.0
    pair = [values[:count].reshape(count, -1) for values in (first, second)]
    measured = np.isfinite(pair).any(1).all(0)
    complete = np.isfinite(pair)[..., measured].all((0, 2))
    if complete.sum() < 3 or not measured.any():
        return 0.0
    return _correlation(*(np.diff(reciprocal_part(values[complete][:, measured]), axis=0) for values in pair))


@dataclass(frozen=True)
class Likeness:
    """How one party's readings follow the server's. At a lag of k, its row i goes with the server's row i + k."""

    correlation: float
    """Of the readings as they are paired."""
    fresh_correlation: float
    """Of the part that their past does not predict, which is what a key is made of."""
    lag: int
    """Where that part fits best: 0, unless another lag is clearly better."""
    correlation_at_lag: float
    by_lag: list[float]
    """That correlation from `LAG_REACH` below `lag` to as far above it."""


def likeness(series: Innovations, view: View) -> Likeness:
    """Of the device's or Eve's `view`."""
    ours, theirs = (party.surprise[:, :_MODES] for party in (series.server, view))
    scale = math.sqrt(np.square(ours).sum() * np.square(theirs).sum()) or 1
    sums = fftconvolve(ours, theirs[::-1], axes=0).sum(1)
    curve = np.pad(sums / scale, LAG_REACH)
    middle = len(curve) // 2
    best = int(curve.argmax())
    if curve[best] < abs(curve[middle]) + _STANDARD_ERRORS / math.sqrt(ours.size):
        best = middle
    near = curve[best - LAG_REACH : best + LAG_REACH + 1].tolist()
    correlation = _correlation(series.server.levels, view.levels)
    return Likeness(correlation, float(curve[middle]), best - middle, float(curve[best]), near)
