"""Stored gains and delays, from any of the usual layouts into one."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from channels.stored.files import read_arrays

_LONGEST_ECHO_S = 1e-4  # A detour of 30 km.
_ARRAY_CROSSING_S = 1e-8  # The most that one path's delay may differ between antennas: 3 m.


@dataclass(frozen=True)
class Recording:
    """Gains [realizations, antennas, paths] with their path loss, and delays [realizations, paths] after the first."""

    gains: np.ndarray
    delays_s: np.ndarray


def _mismatch(gains: np.ndarray, delays: np.ndarray) -> ValueError:
    return ValueError(
        f"a {list(gains.shape)} and tau {list(delays.shape)} fit neither [realizations, paths] nor Sionna's layouts"
    )


def _from_table(gains: np.ndarray, delays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row for each realization. They may share one list of delays."""
    table = np.atleast_2d(gains)
    if delays.size == table.shape[1] == max(delays.shape, default=1):
        return table[:, None], np.broadcast_to(delays.ravel(), table.shape)[:, None]
    if delays.shape != table.shape:
        raise _mismatch(gains, delays)
    rises_down, rises_across = ((np.diff(delays, axis=axis) >= 0).all() for axis in (0, 1))
    if np.ptp(delays, axis=0).any() and (table.shape[1] == 1 or (rises_down and not rises_across)):
        raise ValueError("its paths seem to run down the columns: save a and tau as [realizations, paths]")
    return table[:, None], delays[:, None]


def _from_sionna(stored_gains: np.ndarray, stored_delays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[batch, receivers, their antennas, senders, their antennas, paths, times]. Sionna RT has no batch axis, delays
    may lack the antennas, and MATLAB drops a last axis of length one. Each receiver and sender make a realization.
    """
    gains = stored_gains
    delays = stored_delays
    if delays.ndim in (3, 5):
        gains = gains[None]
        delays = delays[None]
    if gains.ndim == 7:
        gains = gains[..., 0]
    if delays.ndim == 4:
        delays = delays[:, :, None, :, None]
    if gains.ndim != 6 or delays.shape not in (gains.shape, (*gains.shape[:2], 1, gains.shape[3], 1, gains.shape[5])):
        raise _mismatch(stored_gains, stored_delays)
    if min(gains.shape[2], gains.shape[4]) > 1:
        raise ValueError("both ends have several antennas, so the server's are in doubt: keep one of the device's")
    shape = (-1, gains.shape[2] * gains.shape[4], gains.shape[5])
    return gains.swapaxes(2, 3).reshape(shape), np.broadcast_to(delays, gains.shape).swapaxes(2, 3).reshape(shape)


def _after_the_first(delays: np.ndarray, live: np.ndarray) -> np.ndarray:
    """One delay for each path, from those at each antenna. A gain of zero marks padding, whose delay is ignored."""
    if not np.isfinite(delays[live]).all() or (delays[live] < 0).any():
        raise ValueError("tau has a delay that is negative or not a number, where the gain is not zero")
    earliest = delays.min(1, where=live, initial=np.inf)
    first = earliest.min(1, keepdims=True)
    echoes = np.subtract(earliest, first, where=live.any(1), out=np.zeros_like(earliest))
    if echoes.max() > _LONGEST_ECHO_S:
        raise ValueError(
            f"tau has an echo {echoes.max():.3g} after the first path, so it cannot be in seconds: "
            "multiply nanoseconds by 1e-9, or microseconds by 1e-6"
        )
    if (delays.max(1, where=live, initial=0) - earliest).max() > _ARRAY_CROSSING_S:
        raise ValueError("a path's delay differs by over 10 ns between antennas: trace with a synthetic array")
    return echoes


def _recording(gains: np.ndarray, delays: np.ndarray) -> Recording:
    if not np.iscomplexobj(gains) or np.iscomplexobj(delays):
        raise ValueError("a must be complex gains, not magnitudes or decibels, and tau real delays in seconds")
    gains, delays = (_from_table if gains.ndim <= 2 else _from_sionna)(gains, delays.astype(float))
    if not np.isfinite(gains).all():
        raise ValueError("a has a gain that is not a finite number: pad with zeros")
    if not gains.any():
        raise ValueError("all its gains are zero")
    return Recording(gains, _after_the_first(delays, gains != 0))


def read_recording(path: Path) -> Recording:
    """The file's paths, at its first time step. Anything ambiguous or damaged raises a `ValueError` of one line."""
    try:
        return _recording(*read_arrays(path))
    except ValueError as error:
        raise ValueError(f"cannot replay {path}: {' '.join(str(error).split())}") from error
