"""The text that the ESP32's CSI tools print: a line for each packet, with a list of imaginary and real parts."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from sim.data.traces.cells import numbers
from sim.data.traces.limits import MAX_READINGS
from sim.data.traces.log import Log
from sim.data.traces.tables import body, find_header

_LIST = re.compile(r'"?\[([-\d ,]*)\]"?')
_COLUMNS = frozenset({"rssi", "id", "seq", "local_timestamp", "real_timestamp"})
_LINES_SEARCHED = 1000  # A capture of the serial port starts with the chip's boot messages.


def is_esp32(lines: list[str]) -> bool:
    """Whether these lines are such a log."""
    start = lines[:_LINES_SEARCHED]
    return any("CSI_DATA" in line.upper() for line in start) and any(map(_LIST.search, start))


def esp32_log(path: Path, lines: list[str]) -> Log:
    """`csi` [packets, subcarriers], and the columns before it if a header names them.

    Other lines are passed over. A packet whose list has not the usual length counts as a missing reading.
    """
    packets = [found for line in lines if (found := _LIST.search(line))]
    lists = [np.array(packet[1].replace(",", " ").split()) for packet in packets]
    usual = int(pd.Series(map(len, lists)).mode()[0]) // 2 * 2
    if len(lists) * usual > 2 * MAX_READINGS:
        raise ValueError(f"{path} has more than {MAX_READINGS:,} readings")
    whole = np.concatenate([parts if len(parts) == usual else np.full(usual, "") for parts in lists])
    parts = pd.to_numeric(whole, errors="coerce").reshape(len(lists), usual)
    log = Log(path, {"csi": lambda: parts[:, 1::2] + 1j * parts[:, ::2]})
    log.notes.append(f"{path.name}: an ESP32 log of {len(lists):,} packets.")
    if header := find_header(lines[:_LINES_SEARCHED], ["rssi"], _LINES_SEARCHED):
        rows = [_LIST.sub("list", packet.string) for packet in packets]
        with suppress(ValueError):  # A line that the serial port garbled costs the other columns, but not the CSI.
            table = body(path, rows, replace(header, start=0))
            for name in _COLUMNS.intersection(table):
                log.arrays[name] = partial(lambda column: numbers(table, column, path).to_numpy(), name)
    return log
