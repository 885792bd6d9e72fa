"""Reading CSV files as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

MAX_BYTES = 200_000_000
_SEPARATORS = ",;\t|"
_HEADER_LINES = 50
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")


def column_key(name: str) -> str:
    """A header without its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def read_table(path: Path, required: Collection[str]) -> pd.DataFrame:
    """The cells as text, under `column_key` headers and indexed by line number. Empty rows are dropped.

    The header is the first line that holds all the `required` names, under any usual separator.
    """
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than {MAX_BYTES // 10**6} MB")
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as CSV in UTF-8") from None
    wanted = {column_key(name) for name in required}
    try:
        for number, line in enumerate(lines[:_HEADER_LINES]):
            for separator in _SEPARATORS:
                header = [
                    column_key(cell)
                    for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                ]
                if wanted <= set(header):
                    return _body(path, lines, number + 1, separator, header)
    except csv.Error as error:
        raise ValueError(f"{path} is not a CSV file, or has a quote that is not closed: {error}") from error
    first = next((line.strip()[:80] for line in lines if line.strip()), "")
    raise ValueError(f"{path} has no header with the columns {', '.join(required)}; it begins {first!r}")


def _body(path: Path, lines: list[str], start: int, separator: str, header: list[str]) -> pd.DataFrame:
    if repeated := {name for name in header if name and header.count(name) > 1}:
        raise ValueError(f"{path} has more than one column named {min(repeated)}")
    reader = csv.reader(io.StringIO("\n".join(lines[start:])), delimiter=separator, skipinitialspace=True, strict=True)
    rows = {}
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells[len(header) :]):
            raise ValueError(f"{path}, line {start + reader.line_num}: more cells than the header has")
        if any(cells):
            rows[start + reader.line_num] = (cells + [""] * len(header))[: len(header)]
    if not rows:
        raise ValueError(f"{path} has no rows")
    table = pd.DataFrame(list(rows.values()), list(rows), header)
    table.attrs["decimal_comma"] = separator != ","
    return table[[name for name in header if name]]


def numbers(table: pd.DataFrame, column: str, path: Path) -> pd.Series:
    """A column of `read_table` as floats. Missing readings become NaN, and anything else unreadable is refused."""
    text = table[column].str.casefold().str.replace("\N{MINUS SIGN}", "-")
    if table.attrs["decimal_comma"]:
        text = text.str.replace(",", ".")
    values = pd.to_numeric(text, errors="coerce").astype(np.float64)
    if (unreadable := values.isna() & ~text.isin(_MISSING)).any():
        line = unreadable.idxmax()
        raise ValueError(f"{path}, line {line}: {table[column][line]!r} in column {column} is not a number")
    return values
