"""From files to a trace, with an account of all that was decided on the way."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keygen.measured.innovations import FEWEST_PROBES, Trace
from sim.data.traces.choices import Layout
from sim.data.traces.layouts import arrange
from sim.data.traces.limits import MAX_READINGS
from sim.data.traces.pairing import Pairing, Party, as_told, by_row, unasked
from sim.data.traces.parties import Source, find_parties, unused_notes

_LOST_MARKS = (0, 127, 255, -127, -128, -999, -9999)
_LOST_GAP_DB = 10  # A mark stands for a lost packet if no other reading comes this close to it.


@dataclass(frozen=True)
class Reading:
    """A `trace`; how many probes were `dropped`, for want of some party's reading; and `notes` for the user."""

    trace: Trace
    dropped: int
    notes: list[str]


def _readings(source: Source, views: int) -> np.ndarray:
    values = source.log.read(source.name)
    if values.size > views * MAX_READINGS:
        raise ValueError(f"{source.name} in {source.log.path} has more than {MAX_READINGS:,} readings")
    if not np.isfinite(values).any():
        raise ValueError(f"{source.name} in {source.log.path} has no readings")
    return values if np.iscomplexobj(values) else values.astype(np.float64)


def _without_lost(party: Party, is_rssi: bool, notes: list[str]) -> Party:
    """With NaN for the RSSI that stands for a lost packet, and for CSI that is all zero."""
    values = party.readings
    if is_rssi and not np.iscomplexobj(values):
        others = values[np.isfinite(values) & ~np.isin(values, _LOST_MARKS)]
        low = others.min(initial=np.inf) - _LOST_GAP_DB
        high = others.max(initial=-np.inf) + _LOST_GAP_DB
        lost = np.isin(values, [mark for mark in _LOST_MARKS if others.size and not low < mark < high])
    else:
        lost = np.broadcast_to(~values.any(tuple(range(1, values.ndim)), keepdims=True), values.shape)
    if not lost.any() or lost.all():
        return party
    marks = " or ".join(f"{mark:g}" for mark in np.unique(values[lost].real))
    notes.append(f"{party.source}: {lost.reshape(len(lost), -1).any(1).sum():,} readings of {marks} count as lost.")
    return Party(party.source, np.where(lost, np.nan, values))


def _pairings(parties: list[Party], paths: Sequence[Path], align: Sequence[str], notes: list[str]) -> list[Pairing]:
    """Each party's rows, for each row of the server's."""
    if len(align) not in (0, 1, len(paths)):
        raise ValueError("--align takes one name, or one for each file")
    key_of = dict(zip(paths, list(align) * len(paths), strict=False))
    server = parties[1]
    pairings = []
    apart = [
        party.source.log is not server.source.log or party.source.struct != server.source.struct for party in parties
    ]
    if align and not any(apart):
        raise ValueError("--align has no effect where all parties are in one table")
    for index, party in enumerate(parties):
        if not apart[index]:
            pairing = by_row(server, party)
        elif align:
            pairing = as_told(server, party, key_of[server.source.log.path], key_of[party.source.log.path])
        else:
            pairing = unasked(server, party, is_eve=index > 1)
        unequal = len(party.readings) != len(server.readings)
        if (apart[index] or unequal) and (index < 3 or party.source.log is not parties[index - 1].source.log):
            doubt = " If packets were lost on the way, rows do not match: give --align COLUMN."
            notes.append(
                f"{party.source} is paired with the server {pairing.how}: {(pairing.rows >= 0).sum():,} pairs, from "
                f"{len(party.readings):,} and {len(server.readings):,} rows."
                + (doubt if unequal and pairing.how == "by row" and not align else "")
            )
        pairings.append(pairing)
    return pairings


def _joined(parties: list[Party], pairings: list[Pairing], lag: int) -> list[np.ndarray]:
    """Each party's readings as [server's probes, columns, views], with NaN where it has none."""
    server = parties[1].readings
    arrays = []
    for index, (party, pairing) in enumerate(zip(parties, pairings, strict=True)):
        values = party.readings
        if values.shape[1:] != server.shape[1:] and (index < 2 or values.shape[1:-1] != server.shape[1:]):
            raise ValueError(
                f"{party.source} has the shape {list(values.shape)}, and {parties[1].source} {list(server.shape)}"
            )
        places = np.arange(len(server)) - (lag if index == 0 else 0)
        rows = np.where((places >= 0) & (places < len(server)), pairing.rows[places.clip(0, len(server) - 1)], -1)
        columns = values.reshape(len(values), server[0].size, -1)
        arrays.append(np.where(rows[:, None, None] < 0, np.nan, columns[rows]))
    return arrays


def _complete(arrays: list[np.ndarray], eves_rows: list[np.ndarray], is_rssi: bool) -> Trace:
    """The probes that all parties have. A subcarrier that is never measured, such as the one at DC, costs none.

    `eves_rows` are Eve's readings before pairing. She keeps them all, since she may cover the track at another time.
    """
    logs = [values.reshape(len(values), arrays[1].shape[1], -1) for values in eves_rows]
    measured = np.all([np.isfinite(values).any(0).all(1) for values in arrays], axis=0)
    if measured.any():
        arrays = [values[:, measured] for values in arrays]
        logs = [values[:, measured] for values in logs]
    complete = np.all([np.isfinite(values).all((1, 2)) for values in arrays], axis=0)
    arrays = [values[complete] for values in arrays]
    varying = np.any([(values != values[:1]).any((0, 2)) for values in arrays[:2]], axis=0)
    columns = 0 if is_rssi else varying if varying.sum() > 1 else slice(None)
    device, server, *eves = (values[:, columns] for values in arrays)
    eve = np.concatenate(eves, -1) if eves else None
    eve = eve[..., 0] if eve is not None and eve.shape[-1] == 1 else eve
    heard = (view[np.isfinite(view).all(1)][:, columns] for values in logs for view in np.moveaxis(values, -1, 0))
    longer = tuple(view for view in heard if len(view) >= len(server) + FEWEST_PROBES)
    return Trace(device[..., 0], server[..., 0], eve, longer)


def read_logs(
    paths: Sequence[Path], columns: Sequence[str] = (), align: Sequence[str] = (), layout: Layout = "auto", lag: int = 0
) -> Reading:
    """The trace in these files: one for all parties, one for each, or one for both ends and one for Eve.

    `columns` names the data of the device, the server and optionally Eve, and `align` the column that joins the
    files. With a `lag`, the device's row i belongs to the server's row i + lag.
    """
    sources = find_parties(paths, columns)
    notes = list(dict.fromkeys(note for source in sources for note in source.log.notes))
    notes += unused_notes(sources)
    roles = ("Device", "server", *["Eve"] * len(sources))
    notes.append("; ".join(f"{role}: {source}" for role, source in zip(roles, sources, strict=False)) + ".")
    raw = [_readings(source, 1 if index < 2 else 2) for index, source in enumerate(sources)]
    arrays, layout_notes = arrange(raw, layout, sources[0].log.is_text)
    notes += layout_notes
    parties = [_without_lost(Party(*pair), arrays[0].ndim == 1, notes) for pair in zip(sources, arrays, strict=True)]
    pairings = _pairings(parties, paths, align, notes)
    unpaired = len(arrays[0]) - int((pairings[0].rows >= 0).sum())
    eves_rows = [party.readings for party in parties[2:]]
    trace = _complete(_joined(parties, pairings, lag), eves_rows, is_rssi=arrays[0].ndim == 1)
    return Reading(trace, len(arrays[1]) - len(trace.server) + unpaired, notes)


def read_trace(path: Path, columns: Sequence[str] = ()) -> tuple[Trace, int]:
    """The trace in one file, and how many probes were dropped."""
    reading = read_logs([path], columns)
    return reading.trace, reading.dropped
