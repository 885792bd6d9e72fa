"""The part of a measured trace that its own recent past does not predict."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import ndtri
from scipy.stats import rankdata

from keygen.measured.repetition import repetitions

FEWEST_PROBES = 16
_LONGEST_MEMORY = 8
_MOST_VIEWS = 8


@dataclass(frozen=True)
class Trace:
    """Each party's readings: RSSI [probes], or CSI [probes, subcarriers].

    Eve's may have one more axis, last, if she has several readings of each probe. `eve_logs` holds all her
    readings in her own order, each [any number, ...], where she has more than belong to these probes.
    """

    device: np.ndarray
    server: np.ndarray
    eve: np.ndarray | None = None
    eve_logs: tuple[np.ndarray, ...] = ()

    def __post_init__(self) -> None:
        parties = {name: values for name, values in vars(self).items() if isinstance(values, np.ndarray)}
        if self.server.ndim not in (1, 2) or any(
            values.shape != self.server.shape for values in (self.device, *self.eve_views)
        ):
            shapes = ", ".join(f"{name} {list(values.shape)}" for name, values in parties.items())
            raise ValueError(f"every party needs the same shape, [probes] or [probes, subcarriers], not {shapes}")
        if len(self.eve_views) > _MOST_VIEWS:
            raise ValueError(f"Eve may have {_MOST_VIEWS} readings of each probe, not {len(self.eve_views)}")
        if len(self.server) < FEWEST_PROBES:
            raise ValueError(f"a trace needs at least {FEWEST_PROBES} complete probes, not {len(self.server)}")
        if any(log.shape[1:] != self.server.shape[1:] or len(log) < FEWEST_PROBES for log in self.eve_logs):
            raise ValueError(f"each of Eve's logs needs the server's subcarriers, and at least {FEWEST_PROBES} rows")
        if not all(np.isfinite(values).all() for values in (*parties.values(), *self.eve_logs)):
            raise ValueError("a trace's readings must be finite")

    @property
    def eve_views(self) -> list[np.ndarray]:
        """Each of Eve's readings, in the server's shape."""
        if self.eve is None:
            return []
        return list(np.moveaxis(self.eve, -1, 0)) if self.eve.ndim == self.server.ndim + 1 else [self.eve]


def reciprocal_part(readings: np.ndarray) -> np.ndarray:
    """Real [probes, columns]. Radios give each CSI packet a phase and gain of their own, so only its shape is kept."""
    columns = readings.reshape(len(readings), -1)
    columns = (np.abs(columns) if np.iscomplexobj(columns) else columns).astype(np.float64)
    if columns.shape[1] == 1:
        return columns
    if columns.min() < 0:  # Decibels, in which a gain is an offset.
        return columns - columns.mean(1, keepdims=True)
    return columns / np.sqrt(np.square(columns).mean(1, keepdims=True)).clip(1e-30)


def gaussian(values: np.ndarray, scale: float) -> np.ndarray:
    """Each column mapped by rank onto a unit Gaussian. Values that differ by a rounding of `scale` stay equal."""
    return ndtri(rankdata((values / scale).round(5), axis=0) / (len(values) + 1))


@dataclass(frozen=True)
class View:
    """One party's modes [probes, modes]: their `levels`, and what prediction leaves of them, as unit Gaussians."""

    levels: np.ndarray
    surprise: np.ndarray


class Innovations:
    """A trace decorrelated over frequency by the server's principal components, and over time by linear prediction.

    The first `memory` probes only start the prediction, and no array here holds them. `expected` [probes, modes] is
    the prediction of the server's levels. `replayed` [probes] marks where its readings repeat a run of earlier ones,
    and `fresh` where they neither do that nor tie with the last.
    """

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        columns = reciprocal_part(trace.server)
        self.memory = min(_LONGEST_MEMORY, max(1, len(columns) // 100))
        _, strengths, shapes = np.linalg.svd(columns - columns.mean(0), full_matrices=False)
        shapes = shapes[: max(1, np.count_nonzero(strengths > 1e-5 * np.linalg.norm(columns)))]
        self._shapes = shapes * np.sign(shapes[np.arange(len(shapes)), np.abs(shapes).argmax(1)])[:, None]
        levels = self.levels(trace.server)
        self.filters = np.stack([self._error_filter(mode) for mode in levels.T])
        self.device = self._view(trace.device)
        self.server = self._view(trace.server)
        self.eves = [self._view(readings) for readings in trace.eve_views]
        self.eve_logs = [self._view(readings) for readings in trace.eve_logs]
        self.expected = self.server.levels - self._errors(levels)
        self.replayed, tied = (marks[self.memory :] for marks in repetitions(columns))
        self.fresh = ~(self.replayed | tied)

    def levels(self, readings: np.ndarray) -> np.ndarray:
        """[probes, modes], with a mean of zero, for readings in the trace's shape."""
        columns = reciprocal_part(readings)
        return (columns - columns.mean(0)) @ self._shapes.T

    def _error_filter(self, mode: np.ndarray) -> np.ndarray:
        windows = np.lib.stride_tricks.sliding_window_view(mode, self.memory + 1)[:, ::-1]
        centred = windows - windows.mean(0)
        return np.r_[1, -np.linalg.lstsq(centred[:, 1:], centred[:, 0], rcond=1e-6)[0]]

    def _errors(self, levels: np.ndarray) -> np.ndarray:
        errors = [lfilter(taps, 1, mode) for taps, mode in zip(self.filters, levels.T, strict=True)]
        return np.stack(errors, 1)[self.memory :]

    def _view(self, readings: np.ndarray) -> View:
        levels = self.levels(readings)
        return View(levels[self.memory :], gaussian(self._errors(levels), levels.std() or 1.0))
