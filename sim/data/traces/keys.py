"""The columns by which logs can be joined: packet numbers and clocks."""

import re
import warnings

import numpy as np
import pandas as pd

from sim.data.traces.log import Log, leaf

_COUNTER = re.compile(r"(.*_)?(id|seq|seqno|sequence|counter|fcnt|index|idx)(_.*)?|packet|pkt|frame|probe|sample|n|no")
_CLOCK = re.compile(r"(.*_)?(time|timestamp|date|datetime|clock|epoch)(_.*)?|t|ts|t_m?s")
_DATE_PARTS = ["year", "month", "day", "hour", "minute", "second"]
_DAY_S = 86_400


def is_counter(name: str) -> bool:
    """Whether the name is that of a packet number."""
    return bool(_COUNTER.fullmatch(leaf(name)))


def is_key(name: str) -> bool:
    """Whether the name is that of a packet number or a clock."""
    return is_counter(name) or bool(_CLOCK.fullmatch(leaf(name)))


def is_date_vector(values: np.ndarray) -> bool:
    """Whether [probes, 6] holds the year down to the second, as MATLAB's `clock` gives them."""
    return values.shape[1:] == (6,) and not np.iscomplexobj(values) and bool((abs(values[:, 0] - 2000) < 100).all())


def runs_on(values: np.ndarray) -> bool:
    """Whether a column all but always rises, as a clock or a counter does and no channel would."""
    if values.ndim > 1 or np.iscomplexobj(values) or len(values) < 3:
        return False
    steps = np.diff(values.astype(np.float64))
    return bool((steps < 0).mean() < 0.01 and (steps > 0).mean() > 0.05)


def _seconds(times: pd.Series) -> np.ndarray:
    return ((times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1)).to_numpy(np.float64)


def _from_text(text: pd.Series) -> np.ndarray:
    if text.head(50).str.fullmatch(r"\d\d?:\d\d:\d\d([.,]\d+)?|").all():
        seconds = pd.to_timedelta(text.str.replace(",", "."), errors="coerce").dt.total_seconds().to_numpy()
        return _unwrapped(seconds, _DAY_S)
    with warnings.catch_warnings(action="ignore"):
        readings = [
            _seconds(pd.to_datetime(text, errors="coerce", utc=True, **options))
            for options in ({"format": "ISO8601"}, {"dayfirst": False}, {"dayfirst": True})
        ]
    # A log is one sitting, so of day and month the right order is the one that reads most and spans least.
    return min(readings, key=lambda seconds: (np.isnan(seconds).sum(), np.ptp(np.nan_to_num(seconds))))


def _unwrapped(values: np.ndarray, period: float) -> np.ndarray:
    falls = pd.Series(values).ffill().diff().to_numpy() < -0.9 * period
    return values + period * falls.cumsum()


def _period(counter: np.ndarray) -> float:
    return float(2 ** np.ceil(np.log2(np.nanmax(counter) + 1)))


def wrap_period(log: Log, name: str) -> float:
    """After how many steps a packet number starts again from zero, or 0 if it never does in this log."""
    if name in log.texts or (values := log.read(name)).ndim > 1:
        return 0.0
    return _period(values.astype(np.float64)) if np.nanmax(read_key(log, name)) > np.nanmax(values) else 0.0


def read_key(log: Log, name: str) -> np.ndarray:
    """[probes]: a packet number or a time, which runs on where it started again from zero. NaN stands for none."""
    if name in log.texts:
        key = _from_text(log.texts[name])
    elif is_date_vector(values := log.read(name)):
        key = _seconds(pd.to_datetime(pd.DataFrame(values, columns=_DATE_PARTS), errors="coerce", utc=True))
    elif values.ndim > 1 or np.iscomplexobj(values):
        raise ValueError(f"{name} in {log.path} is not one column: give --align {name}:INDEX")
    else:
        key = values.astype(np.float64)
        if np.nanmax(key, initial=0) >= 100:
            key = _unwrapped(key, _period(key))
    if np.isnan(key).all():
        raise ValueError(f"{name} in {log.path} holds neither numbers nor times")
    return key
