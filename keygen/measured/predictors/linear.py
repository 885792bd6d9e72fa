"""Long linear prediction, each part of a trace by a filter that was fitted on the other parts."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import cholesky, solve_triangular
from scipy.signal import fftconvolve, periodogram

from channels.seeds import derive_seed

LONGEST_TAPS = 1024
PROBES_PER_TAP = 6
_SHORT_TAPS = 8
_STRETCH_TAPS = 32
_STRETCH_PROBES = 600
_MOST_STRETCHES = 64
_FOLDS = 6
_MOST_ROWS = 16_000
_STANDARD_ERRORS = 3.0
_LEAST_SHARE = 0.03  # Less than this comes of fitting on a sample of a long trace.
_LOG_SPECTRUM_VARIANCE = 2.2  # Of the mean log of a Hann periodogram, times its number of bins.


@dataclass(frozen=True)
class Prediction:
    """`forecast` [probes, columns] of each value from those before it, and the `taps` that weigh them, latest first."""

    forecast: np.ndarray
    taps: np.ndarray


def _grams(values: np.ndarray, longest: int, edges: np.ndarray) -> np.ndarray:
    """[folds, 1 + longest, 1 + longest]: sums of products of a value and those before it, over each fold."""
    windows = sliding_window_view(values, longest + 1, axis=0)[..., ::-1]
    generator = np.random.default_rng(0)
    grams = []
    for start, stop in zip(edges - longest, edges[1:] - longest, strict=False):
        count = (stop - start) * values.shape[1]
        probe, column = np.divmod(generator.permutation(count)[: _MOST_ROWS // _FOLDS], values.shape[1])
        rows = windows[start + probe, column]
        grams.append(rows.conj().T @ rows)
    return np.stack(grams)


def _fit(gram: np.ndarray, orders: list[int]) -> list[np.ndarray]:
    """The least-squares taps of each order. One factorization serves them all."""
    ridge = 1e-7 * gram[0, 0].real + 1e-300
    factor = cholesky(gram[1:, 1:] + ridge * np.eye(len(gram) - 1), check_finite=False)
    half = solve_triangular(factor, gram[1:, 0], trans="C", check_finite=False)
    return [solve_triangular(factor[:order, :order], half[:order], check_finite=False) for order in orders]


def _squared_error(gram: np.ndarray, taps: np.ndarray) -> float:
    error = np.r_[1, -taps]
    return float((error.conj() @ gram[: len(error), : len(error)] @ error).real)


def predict(values: np.ndarray, longest: int = LONGEST_TAPS) -> Prediction:
    """Predict real or complex [probes, columns] by one filter for all columns, of the length that does best."""
    mean = values.mean(0)
    scale = (values - mean).std() or 1.0
    centred = (values - mean) / scale
    longest = max(1, min(longest, len(values) // PROBES_PER_TAP))
    orders = sorted({math.ceil(longest / 2**step) for step in range(11)})
    edges = np.linspace(longest, len(values), _FOLDS + 1).astype(int)
    grams = _grams(centred, longest, edges)
    total = grams.sum(0)
    fits = [_fit(total - held, orders) for held in grams]
    errors = [[_squared_error(held, taps) for taps in fit] for held, fit in zip(grams, fits, strict=True)]
    filters = [fit[np.sum(errors, 0).argmin()] for fit in fits]
    padded = np.pad(centred, ((len(filters[0]), 0), (0, 0)))
    parts = [
        fftconvolve(padded[start : stop + len(taps) - 1], taps[:, None], "valid", axes=0)
        for start, stop, taps in zip([0, *edges[1:-1]], edges[1:], filters, strict=True)
    ]
    return Prediction(mean + scale * np.concatenate(parts), np.mean(filters, 0))


def predict_in_stretches(values: np.ndarray) -> np.ndarray | None:
    """A forecast [probes, columns] by filters for each stretch, as a changing pace needs; None if there is only one."""
    count = min(len(values) // _STRETCH_PROBES, _MOST_STRETCHES)
    if count < 2:
        return None
    return np.concatenate([predict(part, _STRETCH_TAPS).forecast for part in np.array_split(values, count)])


def unreached_share(values: np.ndarray, forecast: np.ndarray) -> float:
    """The share of the forecast's squared error that a filter of any length would remove, or 0 if none shows.

    The least error of linear prediction is the geometric mean of the spectrum, which takes no fitting to estimate.
    """
    errors = values - predict(values, _SHORT_TAPS).forecast
    spectrum = periodogram(errors, window="hann", axis=0)[1][2:-1]
    if not (spectrum > 0).all():
        return 0.0
    flatness = np.exp(np.log(spectrum).mean(0) + np.euler_gamma) / spectrum.mean(0)
    left = float((flatness * errors.var(0)).sum() / ((values - forecast).var(0).sum() or 1))
    doubt = math.exp(_STANDARD_ERRORS * math.sqrt(_LOG_SPECTRUM_VARIANCE / len(spectrum)))
    return 1 - left if left * doubt < 1 - _LEAST_SHARE else 0.0


def improved(values: np.ndarray, forecast: np.ndarray, share: float) -> np.ndarray:
    """A stand-in for a forecast whose squared error is less by `share`: it sees the error through Gaussian noise."""
    errors = values - forecast
    generator = np.random.default_rng(derive_seed(0, "stand-in"))  # A made-up trace may well come from a plain seed.
    noise = errors.std(0) * generator.standard_normal(errors.shape)
    return forecast + share * errors + math.sqrt(share * (1 - share)) * noise
