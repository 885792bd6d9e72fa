"""Reading a results folder: results.csv and run.json."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks.figures.catalog import VALUE_COLUMNS
from sim.data.traces.cells import numbers
from sim.data.traces.tables import read_table
from sim.support.ownership import RUN_RECORD

FORMAT_VERSION = 1
_NUMERIC = (
    "snr_db",
    "devices",
    "eve_distance_wavelengths",
    "refs_per_identity",
    "step",
    "gamma",
    "chance",
    *VALUE_COLUMNS[1:],
)
_PROSE = ("claim", "paper")


def read_results(folder: Path) -> pd.DataFrame:
    """The folder's results.csv, also after a spreadsheet has saved it."""
    if not (path := folder / "results.csv").is_file():
        raise ValueError(f"{folder} holds no results.csv")
    table = read_table(path, VALUE_COLUMNS)
    table = table[table["metric"].fillna("") != ""].copy()  # A spreadsheet's totals and units are no results.
    for column in table.columns.difference(_PROSE):
        table[column] = numbers(table, column, path) if column in _NUMERIC else table[column].str.lower()
    if (repeated := table.duplicated(list(table.columns.difference(VALUE_COLUMNS[1:])))).any():
        raise ValueError(f"{path}, line {repeated.idxmax()}: this point already has a row")
    return table


def read_run(folder: Path) -> dict[str, Any]:
    """The folder's run.json, or nothing if it has none."""
    path = folder / RUN_RECORD
    if not path.exists():
        return {}
    try:
        run = dict(json.loads(path.read_text(encoding="utf-8")))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is not a record of a run: {error}") from error
    if run.get("format_version") != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {run.get('format_version')}; this release reads {FORMAT_VERSION}")
    return run
