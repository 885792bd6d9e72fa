"""Logs in text files and workbooks: with a header or without, and as the ESP32's tools print them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from sim.data.traces.cells import parse
from sim.data.traces.esp32 import esp32_log, is_esp32
from sim.data.traces.headers import FILLERS, guess_header, share_of_numbers
from sim.data.traces.limits import MAX_READINGS
from sim.data.traces.log import UNNAMED, Log
from sim.data.traces.tables import HEADER_LINES, Header, body, find_header, read_lines, split

_ROW_MARKS = " []{}&\\"  # What programs print around a row of numbers.
_MOST_CELLS = 5 * MAX_READINGS


def _headerless(log: Log, lines: list[str], header: Header) -> None:
    rows = pd.Series(lines[header.start :], range(header.start + 1, len(lines) + 1), dtype=object)
    rows = rows[[bool(row.strip(FILLERS)) and not row.startswith("# ") for row in rows]]
    if sum(row.count(header.separator) + 1 for row in rows) > _MOST_CELLS and header.separator != " ":
        raise ValueError(f"{log.path} has more than {MAX_READINGS:,} readings for each party")
    cells = (
        rows.str.replace('"', "")
        .str.strip(_ROW_MARKS)
        .str.split(None if header.separator == " " else header.separator)
        .explode()
    )
    row = cells.index.factorize()[0]
    column = cells.groupby(row).cumcount().to_numpy()
    if len(rows) * (column.max(initial=0) + 1) > _MOST_CELLS:
        raise ValueError(f"{log.path} has more than {MAX_READINGS:,} readings for each party")
    first_rows = cells[row < HEADER_LINES].str.strip().groupby(column[row < HEADER_LINES])
    worded = {at: some for at, some in first_rows if len(some) > 8 and all(some) and not share_of_numbers(list(some))}
    for at, some in worded.items():
        if some.str.contains(r"\d:\d\d").all():
            log.texts.setdefault("time", cells[column == at].str.strip())
    numeric = ~np.isin(column, list(worded))
    values = parse(cells[numeric], header.separator != ",", log.path)
    matrix = np.full((len(rows), column.max(initial=0) + 1), np.nan, dtype=values.dtype)
    matrix[row[numeric], column[numeric]] = values
    used = np.flatnonzero(~np.isnan(matrix).all(0))
    log.arrays[UNNAMED] = lambda: matrix[:, used.min(initial=matrix.shape[1]) : used.max(initial=0) + 1]


def _with_header(log: Log, table: pd.DataFrame) -> None:
    def read(names: list[str]) -> np.ndarray:
        comma = table.attrs["decimal_comma"]
        return np.stack([parse(table[name], comma, log.path, f" in column {name}") for name in names], 1)

    families = defaultdict(list)
    for name in table:
        log.arrays[name] = cache(partial(read, [name]))
        if share_of_numbers(list(table[name].head(HEADER_LINES))) < 0.5:
            log.texts[name] = table[name]
        elif numbered := re.fullmatch(r"(.*?)_?\d+", name):
            families[numbered[1] or UNNAMED].append(name)
    for stem, names in families.items():
        if len(names) > 1 and stem not in table:
            log.arrays[stem] = cache(partial(read, names))
            log.members.update(names)


def _from_lines(path: Path, lines: list[str], names: Sequence[str]) -> Log:
    if is_esp32(lines):
        return esp32_log(path, lines)
    log = Log(path, is_text=True)
    header = find_header(lines, names) if names and not any(name.isdigit() for name in names) else None
    if header is None or header.separator == " ":
        header = guess_header(path, lines)
    if header.names:
        _with_header(log, body(path, lines, header))
    else:
        _headerless(log, lines, header)
    return log


def text_log(path: Path, names: Sequence[str]) -> Log:
    """A text table. A line that holds all the `names` is its header; failing that, the header is guessed."""
    return _from_lines(path, read_lines(path), names)


def workbook_log(path: Path, names: Sequence[str]) -> Log:
    """The sheets of a workbook that hold numbers. If there are several, a column is named `sheet.column`."""
    try:
        sheets = pd.read_excel(path, sheet_name=None, header=None, engine="calamine")
    except CalamineError as error:
        raise ValueError(f"cannot read {path}: {error}") from error
    logs = {}
    for title, sheet in sheets.items():
        lines = sheet.to_csv(sep="\t", header=False, index=False).splitlines()
        if len(sheets) == 1 or sum(share_of_numbers(split(line, "\t")) > 0 for line in lines[:HEADER_LINES]) > 8:
            logs[title] = _from_lines(path, lines, names)
    if len(logs) == 1:
        return logs.popitem()[1]
    whole = Log(path, is_text=True)
    for title, log in logs.items():
        whole.arrays |= {f"{title}.{name}": read for name, read in log.arrays.items()}
        whole.texts |= {f"{title}.{name}": text for name, text in log.texts.items()}
        whole.members |= {f"{title}.{name}" for name in log.members}
    return whole
