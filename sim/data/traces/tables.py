"""Reading text tables as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import pandas as pd

from sim.data.traces.cells import column_key
from sim.data.traces.limits import MAX_LINES, check_size

SEPARATORS = ",;\t| "
HEADER_LINES = 50
# Rows of digits say little about their encoding, so only those that tools and spreadsheets write are considered.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_SPARE_CELLS = 256  # Empty cells, or quoted separators, that a row may have beyond its header.


@dataclass(frozen=True)
class Header:
    """The `names` of a table's columns, none if it has no header, and the line from 0 at which its rows `start`."""

    names: list[str]
    start: int
    separator: str


def read_lines(path: Path) -> list[str]:
    """The lines of a text file in any usual encoding."""
    check_size(path)
    match = charset_normalizer.from_bytes(path.read_bytes(), threshold=1, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise ValueError(f"{path} is not text, nor a kind of file that its suffix names")
    text = str(match)
    if max(text.count("\n"), text.count("\r")) > MAX_LINES + HEADER_LINES:
        raise ValueError(f"{path} has more than {MAX_LINES:,} lines")
    return re.split("\r\n?|\n", text.rstrip("\x1a\r\n"))


def split(line: str, separator: str) -> list[str]:
    """The cells of one line."""
    line = line[: csv.field_size_limit()].strip(" ")
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def names_in(line: str, separator: str) -> list[str]:
    """The `column_key` of each cell of a header, which may be marked as a comment."""
    return [column_key(cell) for cell in split(line.lstrip("#%"), separator)]


def find_header(lines: list[str], required: Collection[str], searched: int = HEADER_LINES) -> Header | None:
    """The first line that holds all the `required` names, under any usual separator."""
    wanted = {column_key(name) for name in required}
    for separator in SEPARATORS:
        for number, line in enumerate(lines[:searched]):
            if wanted <= set(names := names_in(line, separator)):
                return Header(names, number + 1, separator)
    return None


def _stripped(cells: pd.Series) -> pd.Series:
    codes, distinct = cells.factorize()
    return pd.Series(distinct.str.strip().take(codes), cells.index)


def body(path: Path, lines: list[str], header: Header) -> pd.DataFrame:
    """The cells below a header, as text indexed by line. Empty rows, comments and repeated headers are dropped."""
    names = header.names
    if repeated := {name for name in names if name and names.count(name) > 1}:
        raise ValueError(f"{path} has more than one column named {min(repeated)}")
    if len(lines) - header.start > MAX_LINES:
        raise ValueError(f"{path} has more than {MAX_LINES:,} lines")
    heading = next((line for line in lines[: header.start] if names_in(line, header.separator) == names), None)
    rows = ["" if line == heading or line.startswith("# ") else line for line in lines[header.start :]]
    if header.separator == " ":
        rows = [" ".join(row.split()) for row in rows]
    widths = [row.count(header.separator) + 1 for row in rows]
    width = max(len(names), max(widths, default=0))
    if width > len(names) + _SPARE_CELLS:
        raise ValueError(f"{path}, line {header.start + 1 + widths.index(width)}: more cells than the header has")
    try:
        table = pd.read_csv(
            io.StringIO("\n".join(rows) + "\n"),
            sep=header.separator,
            names=range(width),
            dtype=str,
            na_filter=False,
            skipinitialspace=True,
            skip_blank_lines=False,
        ).apply(_stripped)
    except pd.errors.ParserError as error:
        raise ValueError(f"{path} is not a table, or has a quote that is not closed: {str(error).strip()}") from error
    table.index += header.start + 1
    filled = table != ""
    if (overfull := filled.iloc[:, len(names) :].any(axis=1)).any():
        raise ValueError(f"{path}, line {overfull.idxmax()}: more cells than the header has")
    table = table.loc[filled.any(axis=1), : len(names) - 1].set_axis(names, axis=1)
    if table.empty:
        raise ValueError(f"{path} has no rows")
    table.attrs["decimal_comma"] = header.separator != ","
    return table[[name for name in names if name]]


def read_table(path: Path, required: Collection[str]) -> pd.DataFrame:
    """The `body` under the header that holds all the `required` names, with `column_key` headers."""
    lines = read_lines(path)
    if header := find_header(lines, required):
        return body(path, lines, header)
    first = next((line.strip()[:80] for line in lines if line.strip()), "")
    raise ValueError(f"{path} has no header with the columns {', '.join(required)}; it begins {first!r}")
