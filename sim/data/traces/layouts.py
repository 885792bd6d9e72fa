"""How a matrix of readings is laid out."""

from collections.abc import Sequence

import numpy as np

from keygen.measured.innovations import FEWEST_PROBES
from keygen.measured.survey import reciprocity
from sim.data.traces.choices import Layout

_SUBCARRIER_COUNTS = frozenset({30, 48, 52, 56, 64, 90, 108, 114, 128, 180, 234, 242, 256, 270, 512, 1024})
_MEANINGS = {
    "probe-rows": "a row for each probe",
    "subcarrier-rows": "a row for each subcarrier",
    "stream": "one series of readings, row after row",
    "iq-pairs": "a row for each probe, of imaginary and real parts in turn",
}


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    first, second = (part - np.nanmean(part, 0) for part in (first, second))
    return float(np.nansum(first * second) / (np.sqrt(np.nansum(first**2) * np.nansum(second**2)) or 1))


def _is_stream(values: np.ndarray) -> bool:
    """Whole dBm that run on from one row to the next, and are no more alike down a column than along a row."""
    known = values[np.isfinite(values)]
    if np.iscomplexobj(values) or (known % 1).any() or np.median(known) > -10 or len(values) < 2:
        return False
    steps = (np.diff(values, axis=1), np.diff(values, axis=0), values[1:, 0] - values[:-1, -1])
    along, down, seam = (np.abs(np.nan_to_num(step)).mean() for step in steps)
    return bool(down > 0.8 * along and seam < 2 * along)


def _as_pairs(values: np.ndarray) -> np.ndarray:
    return values[..., 1::2] + 1j * values[..., ::2]


def _has_both_signs(values: np.ndarray) -> bool:
    return (
        not np.iscomplexobj(values)
        and values.shape[-1] % 2 == 0
        and 0.3 < (values < 0).sum() / (values != 0).sum().clip(1) < 0.7
    )


def _is_pairs(device: np.ndarray, server: np.ndarray) -> bool:
    """Only the magnitudes of pairs are reciprocal, or a column is more like the next but one than like the next."""
    if reciprocity(_as_pairs(device), _as_pairs(server)) > reciprocity(device, server) + 0.2:
        return True
    rows = device.reshape(len(device), -1)
    next_one, next_but_one = (_likeness(rows[:, step:], rows[:, :-step]) for step in (1, 2))
    return rows.shape[1] > 4 and abs(next_one) < 0.3 and abs(next_but_one) > abs(next_one) + 0.2


def _probe_axis(device: np.ndarray, server: np.ndarray) -> int:
    """The one in which the two logs differ; or the first, unless it has the length of antennas or subcarriers."""
    differing = np.flatnonzero(np.subtract(device.shape, server.shape))
    if len(differing) == 1:
        return int(differing[0])
    longest = int(np.argmax(device.shape))
    if len(device) < FEWEST_PROBES:
        return longest
    return longest if len(device) in _SUBCARRIER_COUNTS and device.shape[longest] not in _SUBCARRIER_COUNTS else 0


def _guess(device: np.ndarray, server: np.ndarray, from_text: bool) -> Layout:
    if device.ndim == 2 and (from_text or len(device) < FEWEST_PROBES) and _is_stream(device):
        return "stream"
    if _probe_axis(device, server):
        return "subcarrier-rows"
    return "iq-pairs" if _has_both_signs(device) and _is_pairs(device, server) else "probe-rows"


def _arranged(values: np.ndarray, layout: Layout, axis: int) -> np.ndarray:
    if layout == "stream":
        return values.ravel()[: np.flatnonzero(np.isfinite(values)).max(initial=0) + 1]
    if layout == "iq-pairs":
        if np.iscomplexobj(values) or values.shape[-1] % 2:
            raise ValueError(f"--layout iq-pairs needs an even number of real columns, not {list(values.shape)}")
        return _as_pairs(values)
    return np.moveaxis(values, axis, 0) if layout == "subcarrier-rows" and axis < values.ndim else values


def arrange(arrays: Sequence[np.ndarray], layout: Layout, from_text: bool) -> tuple[list[np.ndarray], list[str]]:
    """The parties' arrays with probes first, and a note on the layout wherever another is possible."""
    device, server = arrays[:2]
    if device.ndim != server.ndim:
        raise ValueError(
            f"the device's readings have the shape {list(device.shape)}, the server's {list(server.shape)}"
        )
    if device.ndim == 1:
        if layout != "auto":
            raise ValueError("--layout has no effect on readings that are one column")
        return [values.T if len(values) < values.shape[-1] else values for values in arrays], []
    taken = _guess(device, server, from_text) if layout == "auto" else layout
    axis = _probe_axis(device, server) or device.ndim - 1
    plain = taken == "probe-rows" and len(device) > device.shape[-1] and not _has_both_signs(device) and not from_text
    others = ", ".join(name for name in _MEANINGS if name != taken)
    note = f"Readings of shape {list(device.shape)} are taken as {_MEANINGS[taken]}. If not, give --layout: {others}."
    return [_arranged(values, taken, axis) for values in arrays], [] if plain or layout != "auto" else [note]
