"""The part of a measured trace that its own past does not predict."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import ndtri
from scipy.stats import rankdata

FEWEST_PROBES = 16
_LONGEST_MEMORY = 8
_REPEAT_PROBES = 6  # A run of this many readings that has occurred before, either way round, counts as a repetition.


@dataclass(frozen=True)
class Trace:
    """Each party's readings: RSSI [probes], or CSI [probes, subcarriers]."""

    device: np.ndarray
    server: np.ndarray
    eve: np.ndarray | None = None

    def __post_init__(self) -> None:
        parties = {name: values for name, values in vars(self).items() if values is not None}
        if len({values.shape for values in parties.values()}) > 1 or self.server.ndim not in (1, 2):
            shapes = ", ".join(f"{name} {list(values.shape)}" for name, values in parties.items())
            raise ValueError(f"every party needs the same shape, [probes] or [probes, subcarriers], not {shapes}")
        if len(self.server) < FEWEST_PROBES:
            raise ValueError(f"a trace needs at least {FEWEST_PROBES} complete probes, not {len(self.server)}")
        if not all(np.isfinite(values).all() for values in parties.values()):
            raise ValueError("a trace's readings must be finite")


@dataclass(frozen=True)
class Innovations:
    """[probes, modes] for each party, mapped by rank onto a unit Gaussian.

    The `levels` are the modes before prediction, and `expected_step` is the change in the server's that its past
    predicts. `fresh` [probes] is false where the server's reading is a tie or part of a repetition.
    """

    device: np.ndarray
    server: np.ndarray
    eve: np.ndarray | None
    server_levels: np.ndarray
    eve_levels: np.ndarray | None
    expected_step: np.ndarray
    fresh: np.ndarray


def _reciprocal_part(readings: np.ndarray) -> np.ndarray:
    """Real [probes, columns]. Radios give each CSI packet a phase and gain of their own, so only its shape is kept."""
    columns = readings.reshape(len(readings), -1)
    columns = (np.abs(columns) if np.iscomplexobj(columns) else columns).astype(np.float64)
    if columns.shape[1] == 1:
        return columns
    if columns.min() < 0:  # Decibels, in which a gain is an offset.
        return columns - columns.mean(1, keepdims=True)
    return columns / np.sqrt(np.square(columns).mean(1, keepdims=True)).clip(1e-30)


def _gaussian(values: np.ndarray, scale: float) -> np.ndarray:
    """Equal values stay equal: differences at the level of rounding are not allowed to pass for randomness."""
    return ndtri(rankdata((values / scale).round(5), axis=0) / (len(values) + 1))


def _fresh(readings: np.ndarray) -> np.ndarray:
    kind = np.unique(readings, axis=0, return_inverse=True)[1].ravel()
    runs = sliding_window_view(kind, _REPEAT_PROBES)
    either_way = np.stack([runs, runs[:, ::-1]], 1).reshape(-1, _REPEAT_PROBES)
    repeats = pd.DataFrame(either_way).duplicated().to_numpy()[::2]
    return (np.convolve(repeats, np.ones(_REPEAT_PROBES)) == 0) & (np.diff(kind, prepend=-1) != 0)


def innovations(trace: Trace) -> Innovations:
    """Decorrelate over frequency by the server's principal components, and over time by linear prediction."""
    server = _reciprocal_part(trace.server)
    _, strengths, shapes = np.linalg.svd(server - server.mean(0), full_matrices=False)
    shapes = shapes[: max(1, np.count_nonzero(strengths > 1e-5 * np.linalg.norm(server)))]
    shapes *= np.sign(shapes[np.arange(len(shapes)), np.abs(shapes).argmax(1)])[:, None]
    memory = min(_LONGEST_MEMORY, max(1, len(server) // 100))

    def windows(readings: np.ndarray) -> np.ndarray:
        values = _reciprocal_part(readings)
        return sliding_window_view((values - values.mean(0)) @ shapes.T, memory + 1, axis=0)

    own = windows(trace.server)
    centred = own - own.mean(0)
    filters = np.stack([np.linalg.lstsq(mode[:, :-1], mode[:, -1], rcond=1e-6)[0] for mode in centred.swapaxes(0, 1)])

    def surprise(readings: np.ndarray) -> np.ndarray:
        recent = windows(readings)
        return _gaussian(recent[..., -1] - (recent[..., :-1] * filters).sum(-1), recent.std() or 1.0)

    return Innovations(
        surprise(trace.device),
        surprise(trace.server),
        None if trace.eve is None else surprise(trace.eve),
        own[..., -1],
        None if trace.eve is None else windows(trace.eve)[..., -1],
        (own[..., :-1] * filters).sum(-1) - own[..., -2],
        _fresh(server)[memory:],
    )
