"""Which row of one party's log belongs to which row of the server's."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from keygen.measured.survey import reciprocity
from sim.data.traces.keys import is_counter, is_key, read_key, wrap_period
from sim.data.traces.log import leaf
from sim.data.traces.parties import Source

BY_ROW = "row"
_FIRST_PACKETS = 6  # Where two clocks have different origins, one of each log's first few packets is in both.
_TRIAL_PROBES = 2000
_MOST_WRAPS = 64  # By which one log may start before or after the other.
_FEWEST_TRIAL_PAIRS = 64
_CLEARLY_BETTER = 0.1
_RECIPROCAL = 0.5


@dataclass(frozen=True)
class Party:
    """Readings [probes, ...], and where they came from."""

    source: Source
    readings: np.ndarray

    def key_names(self) -> dict[str, str]:
        """The packet numbers and clocks beside the readings, by their last names. Packet numbers come first."""
        names = [name for name in (*self.source.log.arrays, *self.source.log.texts) if is_key(name)]
        beside = [name for name in names if name.startswith(self.source.struct)]
        return {leaf(name): name for name in sorted(beside, key=lambda name: not is_counter(name))}

    def key_name(self, wanted: str) -> str:
        """The full name of a packet number or time."""
        log = self.source.log
        name = self.key_names().get(leaf(wanted)) or log.find(self.source.struct + wanted) or log.find(wanted)
        if name is None:
            raise ValueError(f"{log.path} holds no {wanted} to align by, only {log.listing}")
        return name

    def key(self, wanted: str) -> np.ndarray:
        """[probes]: the packet number or time of that name."""
        log = self.source.log
        name = self.key_name(wanted)
        key = read_key(log, name)
        if len(key) != len(self.readings):
            raise ValueError(
                f"{name} in {log.path} has {len(key):,} rows, and {self.source.name} {len(self.readings):,}"
            )
        return key


@dataclass(frozen=True)
class Pairing:
    """For each of the server's rows, the other's row or -1; and `how` they were found, in words."""

    rows: np.ndarray
    how: str


def by_row(server: Party, other: Party) -> Pairing:
    """Rows in their order, as far as both logs go."""
    rows = np.arange(len(server.readings))
    return Pairing(np.where(rows < len(other.readings), rows, -1), "by row")


def _equal(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """A key that occurs several times is paired in the order of its occurrences."""
    first, second = (
        pd.MultiIndex.from_arrays([key, pd.Series(key).groupby(key, dropna=False).cumcount()]) for key in (ours, theirs)
    )
    return np.where(np.isnan(ours), -1, second.get_indexer(first))


def _nearest(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """The nearest time within half the usual interval. A row that two would take goes to the nearer."""
    times = pd.Series(theirs).dropna().drop_duplicates().sort_values()
    intervals = [np.diff(np.unique(key[~np.isnan(key)])) for key in (ours, theirs)]
    reach = max((np.median(steps) / 2 for steps in intervals if len(steps)), default=0.0)
    found = pd.Index(times).get_indexer(np.nan_to_num(ours, nan=-np.inf), method="nearest", tolerance=reach)
    rows = np.where(found < 0, -1, times.index.to_numpy()[found])
    nearest_first = np.abs(ours - theirs[rows]).argsort(kind="stable")
    rows[nearest_first[pd.Series(rows[nearest_first]).duplicated()]] = -1
    return rows


def _covers(rows: np.ndarray, other: Party) -> bool:
    return 2 * int((rows >= 0).sum()) >= min(len(rows), len(other.readings))


def _fit(server: Party, other: Party, rows: np.ndarray) -> float:
    ours = np.flatnonzero(rows >= 0)[: 10 * _TRIAL_PROBES]
    theirs = other.readings[rows[ours]]
    views = np.moveaxis(theirs, -1, 0) if theirs.ndim > server.readings.ndim else [theirs]
    return max(reciprocity(view, server.readings[ours]) for view in views)


def _fit_at_start(server: Party, other: Party, ours: np.ndarray, theirs: np.ndarray) -> float:
    """By equal packet numbers, over the first that both logs span."""
    start = max(np.nanmin(ours), np.nanmin(theirs))
    first, second = (np.flatnonzero(key >= start)[:_TRIAL_PROBES] for key in (ours, theirs))
    if min(len(first), len(second)) < _FEWEST_TRIAL_PAIRS:
        return 0.0
    found = _equal(ours[first], theirs[second])
    rows = np.full(first[-1] + 1, -1)
    rows[first] = np.where(found < 0, -1, second[found])
    return _fit(server, other, rows)


def _by_wrapping(server: Party, other: Party, name: str, keys: tuple[np.ndarray, np.ndarray], period: float) -> Pairing:
    """A counter that wraps does not say in which round a log starts, so the round that fits best is taken."""
    ours, theirs = keys
    wraps = sorted(range(-_MOST_WRAPS, _MOST_WRAPS + 1), key=abs)
    fits = {count: _fit_at_start(server, other, ours, theirs + count * period) for count in wraps}
    best = max(fits, key=fits.__getitem__)
    if fits[best] < _RECIPROCAL:
        how = f"by equal {name}, which wraps at {period:.0f}, as if both logs start in one round (none fits well)"
        return Pairing(_equal(ours, theirs), how)
    if fits[best] < fits[0] + _CLEARLY_BETTER:
        return Pairing(_equal(ours, theirs), f"by equal {name}")
    return Pairing(_equal(ours, theirs + best * period), f"by equal {name}, with its wraps counted from {best}")


def by_key(server: Party, other: Party, ours: str, theirs: str) -> Pairing:
    """By equal packet numbers or the nearest times."""
    first = server.key(ours)
    second = other.key(theirs)
    if is_counter(ours):
        named = ((server, ours), (other, theirs))
        if period := max(wrap_period(party.source.log, party.key_name(name)) for party, name in named):
            return _by_wrapping(server, other, ours, (first, second), period)
    rows = _equal(first, second)
    if is_counter(ours) or (_covers(rows, other) and not (np.nan_to_num(np.r_[first, second]) % 1).any()):
        return Pairing(rows, f"by equal {ours}")
    return Pairing(_nearest(first, second), f"by nearest {ours}")


def by_own_clocks(server: Party, other: Party, ours: str, theirs: str) -> Pairing | None:
    """By clocks with different origins, at the offset that makes the readings reciprocal, if one does."""
    first = server.key(ours)
    second = other.key(theirs)
    offsets = {a - b for a, b in product(first[:_FIRST_PACKETS], second[:_FIRST_PACKETS]) if np.isfinite(a - b)}
    trials = {at: _nearest(first[:_TRIAL_PROBES], second[:_TRIAL_PROBES] + at) for at in sorted(offsets)}
    fits = {at: _fit(server, other, rows) for at, rows in trials.items() if _covers(rows, other)}
    if max(fits.values(), default=0.0) < _RECIPROCAL:
        return None
    offset = max(fits, key=fits.__getitem__)
    return Pairing(_nearest(first, second + offset), f"by nearest {ours}, with the clocks {offset:.6g} apart")


def as_told(server: Party, other: Party, ours: str, theirs: str) -> Pairing:
    """The pairing that --align names."""
    if theirs == BY_ROW:
        return by_row(server, other)
    pairing = by_key(server, other, ours, theirs)
    if not is_counter(ours) and not _covers(pairing.rows, other):
        pairing = by_own_clocks(server, other, ours, theirs) or pairing
    if (pairing.rows < 0).all():
        raise ValueError(f"{other.source.log.path} and {server.source.log.path} have no {ours} in common")
    return pairing


def _by_shared_keys(server: Party, other: Party, own_clocks: bool) -> Iterator[Pairing]:
    for name in (name for name in server.key_names() if name in other.key_names()):
        with suppress(ValueError):  # A column that only sounds like a key is no reason to refuse the logs.
            if any(pd.Series(party.key(name)).nunique() < 2 for party in (server, other)):
                continue
            pairing = by_key(server, other, name, name)
            if _covers(pairing.rows, other):
                yield pairing
            if own_clocks and not is_counter(name) and (shifted := by_own_clocks(server, other, name, name)):
                yield shifted


def unasked(server: Party, other: Party, is_eve: bool) -> Pairing:
    """By the first packet number or clock that runs in both logs, or else by row.

    A later one of these ways wins if it makes the readings clearly more alike.
    """
    best, *others = (*_by_shared_keys(server, other, own_clocks=not is_eve), by_row(server, other))
    for pairing in others:
        if _fit(server, other, pairing.rows) > max(_fit(server, other, best.rows), 0) + _CLEARLY_BETTER:
            best = pairing
    return best
