"""The scales on which readings may follow a linear rule. Rays add up in the complex gain, and beat in its power."""

from collections.abc import Callable, Iterator

import numpy as np

from keygen.measured.innovations import reciprocal_part

Scale = tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]
_WIDEST_DB = 200.0


def _power_of_decibels(readings: np.ndarray) -> Scale:
    top = readings.max()
    power = 10 ** ((readings - top) / 10)
    return power, lambda forecast: top + 10 * np.log10(forecast.clip(np.quantile(power, 0.01)))


def _power_of_amplitudes(readings: np.ndarray) -> Scale:
    return np.square(readings), lambda forecast: np.sqrt(forecast.clip(0))


def _decibels_of_amplitudes(readings: np.ndarray) -> Scale:
    logarithm = np.log(readings.clip(1e-3 * readings.mean() + 1e-300))
    return logarithm, lambda forecast: np.exp(forecast.clip(max=logarithm.max()))


def scales(readings: np.ndarray) -> Iterator[Scale]:
    """The readings as [probes, columns] on each scale, with the way from that scale back to readings.

    A trace does not state its unit, so every one that its values allow is tried.
    """
    raw = readings.reshape(len(readings), -1)
    if np.iscomplexobj(raw):
        yield raw.astype(np.complex128), np.abs
        raw = np.abs(raw)
    raw = raw.astype(np.float64)
    shape = reciprocal_part(raw)
    if raw.min() < 0:
        yield shape, lambda forecast: forecast
    else:
        yield shape, lambda forecast: forecast.clip(0)
        yield _power_of_amplitudes(shape)
        yield _decibels_of_amplitudes(shape)
        if raw.shape[1] > 1:
            yield _power_of_amplitudes(raw)
    if np.ptp(raw) < _WIDEST_DB and (raw.min() < 0 or raw.shape[1] == 1):
        yield _power_of_decibels(raw)
