"""Reading CSV files as people and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

MAX_BYTES = 200_000_000
MAX_LINES = 2_000_000
_SEPARATORS = ",;\t|"
_HEADER_LINES = 50
_SPARE_CELLS = 256  # Empty cells, or quoted separators, that a row may have beyond its header.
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
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text: save it as CSV in UTF-8") from None
    if text.count("\n") > MAX_LINES + _HEADER_LINES:
        raise ValueError(f"{path} has more than {MAX_LINES:,} lines")
    lines = text.split("\n")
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
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(
            f"{path} is not a CSV file, or has a quote that is not closed: {str(error).strip()}"
        ) from error
    first = next((line.strip()[:80] for line in lines if line.strip()), "")
    raise ValueError(f"{path} has no header with the columns {', '.join(required)}; it begins {first!r}")


def _body(path: Path, lines: list[str], start: int, separator: str, header: list[str]) -> pd.DataFrame:
    if repeated := {name for name in header if name and header.count(name) > 1}:
        raise ValueError(f"{path} has more than one column named {min(repeated)}")
    if len(lines) - start - (not lines[-1]) > MAX_LINES:
        raise ValueError(f"{path} has more than {MAX_LINES:,} lines")
    widths = [line.count(separator) + 1 for line in lines[start:]]
    width = max(len(header), max(widths, default=0))
    if width > len(header) + _SPARE_CELLS:
        raise ValueError(f"{path}, line {start + 1 + widths.index(width)}: more cells than the header has")
    table = pd.read_csv(
        io.StringIO("\n".join(lines[start:]) + "\n"),
        sep=separator,
        names=range(width),
        dtype=str,
        na_filter=False,
        skipinitialspace=True,
        skip_blank_lines=False,
    ).apply(lambda cells: cells.str.strip())
    table.index += start + 1
    filled = table != ""
    if (overfull := filled.iloc[:, len(header) :].any(axis=1)).any():
        raise ValueError(f"{path}, line {overfull.idxmax()}: more cells than the header has")
    table = table.loc[filled.any(axis=1), : len(header) - 1].set_axis(header, axis=1)
    if table.empty:
        raise ValueError(f"{path} has no rows")
    table.attrs["decimal_comma"] = separator != ","
    return table[[name for name in header if name]]


def _refuse_thousands(text: pd.Series, column: str, path: Path) -> None:
    """Among numbers written without that mark, 1.234 or 1,234 may be a thousand times what it seems."""
    present = text[~text.isin(_MISSING)]
    for mark in ".,":
        marked = present[present.str.contains(mark, regex=False)]
        if 0 < len(marked) < len(present) and marked.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}").all():
            raise ValueError(
                f"{path}, line {marked.index[0]}: {marked.iloc[0]!r} in column {column} may have a thousands "
                "separator: save the file without them, or with the same number of decimals in every row"
            )


def numbers(table: pd.DataFrame, column: str, path: Path) -> pd.Series:
    """A column of `read_table` as floats. Missing readings become NaN, and anything else unreadable is refused."""
    distinct = table[column].drop_duplicates()
    text = distinct.str.casefold().str.replace("\N{MINUS SIGN}", "-")
    if table.attrs["decimal_comma"]:
        _refuse_thousands(text, column, path)
        text = text.str.replace(",", ".")
    values = pd.to_numeric(text, errors="coerce").astype(np.float64)
    if (unreadable := values.isna() & ~text.isin(_MISSING)).any():
        line = unreadable.idxmax()
        raise ValueError(f"{path}, line {line}: {table[column][line]!r} in column {column} is not a number")
    return table[column].map(values.set_axis(distinct))
