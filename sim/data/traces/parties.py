"""Which array of which file is whose."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sim.data.traces.cells import column_key
from sim.data.traces.files import open_log
from sim.data.traces.keys import is_date_vector, is_key, runs_on
from sim.data.traces.log import UNNAMED, Log, leaf
from sim.data.traces.names import USUAL_NAMES, eves_readings, is_eves_file, names_eve, names_party

_READINGS = (re.compile(r"(.*_)?csi(_.*)?"), re.compile(r".*rssi?(_.*)?"))
_FEW_COLUMNS = 4  # A matrix with no more columns than this holds parties and clocks, not subcarriers.


@dataclass(frozen=True)
class Source:
    """One party's readings: the array `name` of a `log`."""

    log: Log
    name: str

    def __str__(self) -> str:
        return self.log.path.name if self.name == UNNAMED else f"{self.name} in {self.log.path.name}"

    @property
    def struct(self) -> str:
        """What the names of the arrays beside it start with."""
        return self.name[: self.name.rfind(".") + 1]


def _candidates(log: Log, struct: str = "") -> list[str]:
    """The arrays that could be readings, with a narrow matrix taken column by column."""
    names = []
    for name in log.arrays:
        if not name.startswith(struct) or name in log.texts or name in log.members or is_key(name):
            continue
        values = np.squeeze(log.arrays[name]())
        if values.size < 2 or not np.issubdtype(values.dtype, np.number) or is_date_vector(values) or runs_on(values):
            continue
        if values.ndim == 2 and min(values.shape) <= _FEW_COLUMNS < max(values.shape):
            columns = {f"{name}:{index}": log.read(f"{name}:{index}") for index in range(min(values.shape))}
            names += [column for column, read in columns.items() if not (runs_on(read) or np.isnan(read).all())]
        else:
            names.append(name)
    return names


def _likeliest(log: Log, struct: str = "") -> list[str]:
    """Those arrays that are named as CSI, or else as RSSI, or else all that could be readings."""
    inside = [name for name in log.arrays if name.startswith(struct) and name not in log.members]
    for pattern in _READINGS:
        if named := [name for name in inside if pattern.fullmatch(leaf(name)) and not is_key(name)]:
            return named
    return _candidates(log, struct)


def _named(log: Log, wanted: str) -> Source | None:
    """The array of that name, or the readings in the struct of that name."""
    if name := log.find(wanted):
        return Source(log, name)
    structs = {name[: name.rfind(".") + 1] for name in log.arrays}
    struct = next((struct for struct in sorted(structs) if leaf(struct[:-1]) == column_key(wanted)), None)
    return _only(log, struct) if struct else None


def _required(log: Log, wanted: str) -> Source:
    if source := _named(log, wanted):
        return source
    raise ValueError(f"{log.path} holds no {wanted}, only {log.listing}: name the parties' data with --columns")


def _only(log: Log, struct: str = "") -> Source:
    names = _likeliest(log, struct)
    if len(names) != 1:
        doubt = f"any of {', '.join(names[:12])} could be" if names else f"none of {log.listing} seems to be"
        raise ValueError(f"in {log.path}, {doubt} the party's readings: name them with --columns")
    return Source(log, names[0])


def _by_usual_names(log: Log) -> list[Source]:
    for names in USUAL_NAMES:
        found = [source for name in names if (source := _named(log, name))]
        if len(found) == 2:
            return found
        device, server = ([name for name in log.arrays if names_party(name, party)] for party in names)
        if len(device) == len(server) == 1:
            return [Source(log, device[0]), Source(log, server[0])]
    return []


def _eves_beside(log: Log, taken: Sequence[Source]) -> list[Source]:
    """An Eve who is in the file is never overlooked because the other two have names of their own."""
    is_mentioned = any(map(names_eve, log.arrays))
    others = taken[0].log.read(taken[0].name).size if taken and is_mentioned else 0
    found = [Source(log, name) for name in eves_readings(log, others)]
    found = found or [source for source in [_named(log, "eve")] if source]
    return [source for source in found if source.name not in {other.name for other in taken if other.log is log}]


def _both_ends(log: Log, columns: Sequence[str]) -> list[Source]:
    """Device, server and any Eve, from one file. Columns with other names may be one party's RSSI and SNR."""
    found = [_required(log, name) for name in columns] or _by_usual_names(log)
    if found:
        return found if len(found) > 2 else found + _eves_beside(log, found)
    eves = _eves_beside(log, [])
    names = _likeliest(log)
    names = [name for name in (names if len(names) > 1 else _candidates(log)) if not names_eve(name)]
    matrices = {name.rpartition(":")[0] for name in names}
    is_unnamed = all(leaf(matrix) == UNNAMED for matrix in matrices) or not log.is_text
    if len(matrices) == 1 and ":" in names[0] and is_unnamed and len(names) in (2, 3):
        return [Source(log, name) for name in names] + eves
    raise ValueError(
        f"{log.path} holds {log.listing}, and which is whose is in doubt: give --columns DEVICE SERVER [EVE], with "
        "NAME:0 for a column of a matrix, or give one file for each party"
    )


def _eves_own(log: Log) -> list[Source]:
    return _eves_beside(log, []) or [Source(log, name) for name in _likeliest(log)] or [_only(log)]


def _second_is_eves(first: Log, second: Log, columns: Sequence[str]) -> bool:
    if len(columns) > 2:
        return column_key(columns[0]) != column_key(columns[1]) and _named(first, columns[1]) is not None
    if len(columns) == 1 or len(set(map(column_key, columns))) < len(columns):
        return False
    return is_eves_file(second.path) or bool(not columns and _by_usual_names(first))


def find_parties(paths: Sequence[Path], columns: Sequence[str]) -> list[Source]:
    """The readings of the device, of the server, and then each of Eve's.

    There is one file for all, or one for each party, or one for both ends and one for Eve.
    """
    if len(paths) == 1:
        if len(columns) == 1 or len(set(map(column_key, columns))) < len(columns):
            raise ValueError("with one file, --columns takes two or more different names: DEVICE SERVER [EVE]")
        return _both_ends(open_log(paths[0], columns[:2] or USUAL_NAMES[0]), columns)
    names = list(columns) * len(paths) if len(columns) == 1 else list(columns)
    opened = {path: open_log(path, names[index : index + 1]) for index, path in enumerate(paths)}
    logs = [opened[path] for path in paths]
    if len(logs) == 2 and _second_is_eves(logs[0], logs[1], columns):
        return _both_ends(logs[0], names[:2]) + ([_required(logs[1], name) for name in names[2:]] or _eves_own(logs[1]))
    if names:
        ends = [_required(log, name) for log, name in zip(logs[:2], names, strict=False)]
    else:
        ends = [_named(log, name) or _only(log) for log, name in zip(logs, USUAL_NAMES[0], strict=False)]
    if ends[0].log is ends[1].log and ends[0].name == ends[1].name:
        raise ValueError(f"device and server are both {ends[0]}")
    for role, path, other in zip(USUAL_NAMES[0], paths, paths[1::-1], strict=False):
        if is_eves_file(path) and not is_eves_file(other):
            raise ValueError(f"{path} is named as Eve's but stands as the {role}'s: the order is device, server, Eve")
    eves = [_required(logs[min(index, len(logs) - 1)], name) for index, name in enumerate(names) if index > 1]
    eves += [source for log in logs[max(2, len(names)) :] for source in _eves_own(log)]
    beside = {id(log): log for log in logs[:2]}.values()
    return ends + (eves or [source for log in beside for source in _eves_beside(log, ends)])


def unused_notes(sources: Sequence[Source]) -> Iterator[str]:
    """For each file, the arrays and columns of numbers that are nobody's, since one may be Eve's."""
    for log in {id(source.log): source.log for source in sources}.values():
        taken = {source.name for source in sources if source.log is log}
        matrices = {name.rpartition(":")[0] for name in taken - set(log.arrays)}
        passed_over = {*taken, *matrices, *log.texts, *log.members}
        names = [name for name in log.arrays if name not in passed_over and not is_key(name)]
        names += [name for matrix in sorted(matrices) for name in _candidates(log, matrix) if name not in taken]
        if names := list(dict.fromkeys(names)):
            listing = ", ".join(name[:30] for name in names[:12]) + (" and more" if len(names) > 12 else "")
            yield f"Not used in {log.path.name}: {listing}. If one holds Eve's readings, name it with --columns."
