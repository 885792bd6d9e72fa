"""Forecasts of one mode of a CSI probe from what is known of its other modes.

Principal components are uncorrelated, not independent: a few hidden numbers may fix them all.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

_FOLDS = 6
_MOST_FITTED_PROBES = 4000
_MOST_FITTED_VALUES = 60_000
_TREES = 30
_FEATURES_PER_SPLIT = 8
_NEIGHBOURS = 3
_STRONGEST_MODES = 16


def _folds(count: int, wanted: np.ndarray, most: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each stretch of the trace: `most` probes outside it, and which of the `wanted` probes lie in it."""
    for fitted, held in KFold(_FOLDS).split(np.arange(count)):
        inside = (wanted >= held[0]) & (wanted <= held[-1])
        if inside.any():
            yield np.random.default_rng(0).permutation(fitted)[:most], inside


def _held_out(
    model: Callable[[], RegressorMixin], known: np.ndarray, targets: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """[wanted, columns]: those rows of `targets` [probes, columns], each by a model fitted on other stretches."""
    columns = targets.shape[1]
    forecast = np.zeros((len(wanted), columns))
    most = min(_MOST_FITTED_PROBES, max(200, _MOST_FITTED_VALUES // columns))
    for fitted, inside in _folds(len(known), wanted, most):
        fit = model().fit(known[fitted], targets[fitted] if columns > 1 else targets[fitted, 0])
        forecast[inside] = fit.predict(known[wanted[inside]]).reshape(-1, columns)
    return forecast


def from_hints(hints: np.ndarray, values: np.ndarray, probe: np.ndarray, mode: np.ndarray) -> np.ndarray:
    """[samples]: `values` [probes, modes] at each `probe` and `mode`, by trees on the probe's `hints` [probes, any]."""
    probes, row = np.unique(probe, return_inverse=True)
    modes, column = np.unique(mode, return_inverse=True)
    spread = values[:, modes].std(0) + 1e-300
    features = min(_FEATURES_PER_SPLIT, hints.shape[1])
    trees = partial(ExtraTreesRegressor, _TREES, max_features=features, random_state=0)
    return (_held_out(trees, hints, values[:, modes] / spread, probes) * spread)[row, column]


def from_stronger_modes(levels: np.ndarray, probe: np.ndarray, mode: np.ndarray) -> np.ndarray:
    """[samples]: `levels` [probes, modes] at each `probe` and `mode`, in the probes with the likest stronger modes."""
    forecast = np.zeros(len(probe))
    neighbours = partial(KNeighborsRegressor, _NEIGHBOURS, algorithm="brute")
    known_modes = mode.clip(max=_STRONGEST_MODES)
    for count in np.unique(known_modes[mode > 0]):
        here = known_modes == count
        probes, row = np.unique(probe[here], return_inverse=True)
        modes, column = np.unique(mode[here], return_inverse=True)
        forecast[here] = _held_out(neighbours, levels[:, :count], levels[:, modes], probes)[row, column]
    return forecast
