"""The cells of a table, as names and numbers."""

import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?( ?dbm?)?|\(?[-+.\de ]*\d[ij]\)?", re.I)


def column_key(name: str) -> str:
    """A header without its letter case and spacing."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def is_number(cell: str) -> bool:
    """Whether a cell looks like a real or a complex number, or a level in decibels."""
    return bool(_NUMBER.fullmatch(unicodedata.normalize("NFKC", cell)))


def _refuse_thousands(text: pd.Series, where: str, path: Path) -> None:
    """Among numbers written without that mark, 1.234 or 1,234 may be a thousand times what it seems."""
    present = text[~text.isin(MISSING)]
    for mark in ".,":
        marked = present[present.str.contains(mark, regex=False)]
        if 0 < len(marked) < len(present) and marked.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}").all():
            raise ValueError(
                f"{path}, line {marked.index[0]}: {marked.iloc[0]!r}{where} may have a thousands "
                "separator: save the file without them, or with the same number of decimals in every row"
            )


def _complex(text: str) -> complex:
    try:
        return complex(text.replace(" ", "").replace("i", "j"))
    except ValueError:
        return np.nan


def parse(cells: pd.Series, decimal_comma: bool, path: Path, where: str = "") -> np.ndarray:
    """Text that is indexed by line, as real or complex numbers. Missing readings become NaN; other text is refused."""
    distinct = cells.drop_duplicates()
    text = (
        distinct.str.normalize("NFKC")
        .str.casefold()
        .str.replace("\N{MINUS SIGN}", "-")
        .str.replace(r"\s*dbm?$", "", regex=True)
        .str.strip()
    )
    if decimal_comma:
        _refuse_thousands(text, where, path)
        text = text.str.replace(",", ".")
    values = pd.to_numeric(text, errors="coerce").to_numpy(np.float64)
    if text[np.isnan(values)].str.contains(r"\d[ij]\)?$").any():
        values = np.array([_complex(cell) for cell in text])
    if (unreadable := np.isnan(values) & ~text.isin(MISSING).to_numpy()).any():
        first = unreadable.argmax()
        raise ValueError(f"{path}, line {distinct.index[first]}: {distinct.iloc[first][:40]!r}{where} is not a number")
    return values[pd.Index(distinct).get_indexer(cells)]


def numbers(table: pd.DataFrame, column: str, path: Path) -> pd.Series:
    """A column of `read_table` as numbers."""
    return pd.Series(parse(table[column], table.attrs["decimal_comma"], path, f" in column {column}"), table.index)
