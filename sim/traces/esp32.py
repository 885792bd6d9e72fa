"""The text that the ESP32's CSI tools print: a line for each packet, with a list of imaginary and real parts."""

import re
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from sim.traces.cells import numbers
from sim.traces.limits import MAX_READINGS
from sim.traces.log import Log
from sim.traces.tables import Header, body, names_in

_PACKET = re.compile(r'(CSI_DATA([,;\t]).*?)[,;\t" ]*\[([-\d ,]*)\]')
_LINES_SEARCHED = 1000  # A capture of the serial port starts with the chip's boot messages.


def is_esp32(lines: list[str]) -> bool:
    """Whether these lines are such a log."""
    return any(_PACKET.search(line.replace('"', "")) for line in lines[:_LINES_SEARCHED])


def esp32_log(path: Path, lines: list[str]) -> Log:
    """`csi` [packets, subcarriers], and the columns before it if a header names them.

    Other lines are passed over. A packet whose list has not the usual length counts as a missing reading.
    """
    packets = [found for line in lines if (found := _PACKET.search(line.replace('"', "")))]
    lists = [np.array(packet[3].replace(",", " ").split()) for packet in packets]
    usual = int(pd.Series(map(len, lists)).mode()[0]) // 2 * 2
    if len(lists) * usual > 2 * MAX_READINGS:
        raise ValueError(f"{path} has more than {MAX_READINGS:,} readings")
    whole = np.concatenate([parts if len(parts) == usual else np.full(usual, "") for parts in lists])
    parts = pd.to_numeric(whole, errors="coerce").reshape(len(lists), usual)
    log = Log(path, {"csi": lambda: parts[:, 1::2] + 1j * parts[:, ::2]})
    log.notes.append(f"{path.name}: an ESP32 log of {len(lists):,} packets.")
    separator = packets[0][2]
    headers = (names_in(line, separator) for line in lines[:_LINES_SEARCHED])
    if names := next((names for names in headers if "rssi" in names and "type" in names), None):
        rows = [separator.join(packet[1].split(separator)[: len(names)]) for packet in packets]
        table = body(path, ["", *rows], Header(names, 1, separator))
        for name in {"rssi", "id", "seq", "local_timestamp", "real_timestamp"}.intersection(names):
            log.arrays[name] = partial(lambda column: numbers(table, column, path).to_numpy(), name)
    return log
