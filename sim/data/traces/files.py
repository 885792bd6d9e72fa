"""Which reader opens a file."""

import codecs
from collections.abc import Sequence
from pathlib import Path

from sim.data.traces.array_logs import matlab_log, numpy_log
from sim.data.traces.card_logs import card_log
from sim.data.traces.limits import check_size
from sim.data.traces.log import Log
from sim.data.traces.text_logs import text_log, workbook_log

_WIDE_TEXT_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)  # Such text holds zero bytes.


def open_log(path: Path, names: Sequence[str]) -> Log:
    """What the file holds. In a table, a line with all the `names` is taken as the header."""
    check_size(path)
    suffix = path.suffix.lower()
    if suffix in (".npy", ".npz"):
        return numpy_log(path)
    if suffix == ".mat":
        return matlab_log(path)
    if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
        return workbook_log(path, names)
    with path.open("rb") as file:
        head = file.read(4096)
    is_text = suffix in (".csv", ".tsv", ".txt") or head.startswith(_WIDE_TEXT_MARKS) or b"\0" not in head
    return text_log(path, names) if is_text else card_log(path)
