"""A results folder: results.csv, run.json and the figures."""

import dataclasses
import hashlib
import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchmarks.figures.catalog import VALUE_COLUMNS, draw
from benchmarks.provenance import code_hash, input_hashes, recorded_settings, versions
from benchmarks.settings import Settings
from sim.cache import atomic, cache_folder, fingerprint
from sim.records import plain
from sim.statistics import Row
from sim.sweeps.runner import InProcess, Runner
from sim.sweeps.runner_cluster import join_cluster
from sim.sweeps.runner_journal import Journal
from sim.tables import numbers, read_table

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
    for column in table.columns.difference(_PROSE):
        table[column] = numbers(table, column, path) if column in _NUMERIC else table[column].str.lower()
    if (repeated := table.duplicated(list(table.columns.difference(VALUE_COLUMNS[1:])))).any():
        raise ValueError(f"{path}, line {repeated.idxmax()}: this point already has a row")
    return table


def read_run(folder: Path) -> dict[str, Any]:
    """The folder's run.json, or nothing if it has none."""
    path = folder / "run.json"
    if not path.exists():
        return {}
    try:
        run = dict(json.loads(path.read_text(encoding="utf-8")))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{path} is not a record of a run: {error}") from error
    if run.get("format_version") != FORMAT_VERSION:
        raise ValueError(f"{path} has format version {run.get('format_version')}; this release reads {FORMAT_VERSION}")
    return run


class Run:
    """One run of a benchmark. Its folder is checked before any work is done."""

    def __init__(self, command: str, settings: Settings) -> None:
        recorded = recorded_settings(settings) | {"input_sha256": input_hashes(settings)}
        self._record: dict[str, Any] = {"format_version": FORMAT_VERSION, "command": command, "settings": recorded}
        usual = all(
            getattr(settings, item.name) == (item.default_factory() if callable(item.default_factory) else item.default)
            for item in dataclasses.fields(settings)
            if item.name in recorded
        )
        suffix = "" if usual else "-" + hashlib.blake2b(json.dumps(recorded).encode(), digest_size=4).hexdigest()
        self.folder = settings.out or Path("results") / f"{command}{suffix}"
        if not settings.overwrite and any((self.folder / name).exists() for name in ("results.csv", "run.json")):
            earlier = read_run(self.folder)
            if (earlier.get("command"), earlier.get("settings")) != (command, recorded):
                raise ValueError(
                    f"{self.folder} holds results of other settings or inputs: choose another --out, or add --overwrite"
                )
        self.folder.mkdir(parents=True, exist_ok=True)
        self._scheduler, self._versions, self._seconds = settings.scheduler, versions(), 0.0

    @cached_property
    def _journal(self) -> Journal:
        return Journal(cache_folder("sweeps") / fingerprint(self._record, self._versions, code_hash()))

    @contextmanager
    def sweep(self) -> Iterator[Runner]:
        """A runner that resumes what a killed run left. The block's time, and that run's, make `sweep_seconds`."""
        with join_cluster(self._scheduler) if self._scheduler else nullcontext(InProcess()) as workers:
            runner, start = Runner(workers, self._journal), time.perf_counter()
            yield runner
            self._seconds += time.perf_counter() - start

    def finish(self, rows: Sequence[Row], note: str, **facts: object) -> pd.DataFrame:
        """Write the rows, with `facts` in run.json and `note` as each figure's caption line; return the table."""
        table = pd.DataFrame(rows)
        timing = {"sweep_seconds": self._seconds + self._journal.seconds, "resumed_tasks": self._journal.tasks}
        record = {**self._record, **timing, **facts, "note": note, "versions": self._versions}
        with atomic(self.folder / "run.json") as run, atomic(self.folder / "results.csv") as results:
            run.write_text(json.dumps(plain(record), indent=1) + "\n", encoding="utf-8")
            table.to_csv(results, index=False, float_format="%.8g")
        draw(table, self.folder, note)
        self._journal.clear()
        return table

    def show(self, table: pd.DataFrame, across: Sequence[str], most: int = 60, last: bool = True) -> None:
        """Print the values, with the columns `across` spread over the page. The `last` table names the folder."""
        down = [name for name in table.columns if name not in (*VALUE_COLUMNS[1:], *across)]
        wide = table.fillna(dict.fromkeys(down, "")).pivot_table("value", down, list(across), sort=False)
        heads = [
            " ".join(f"{part:g}" if isinstance(part, float) else str(part) for part in key)
            for key in wide.columns.to_frame().itertuples(index=False)
        ]
        page = Table(*down, *heads, box=box.SIMPLE_HEAD, pad_edge=False, title=f"By {' and '.join(across)}")
        for key, values in zip(wide.index.to_frame().head(most).itertuples(index=False), wide.to_numpy(), strict=False):
            page.add_row(
                *(Text(f"{part:.4g}" if isinstance(part, float) else str(part)) for part in key),
                *("" if pd.isna(value) else f"{value:.4g}" for value in values),
            )
        Console(width=200).print(page)
        more = f" (with {len(wide) - most} more lines of this table)" if len(wide) > most else ""
        if last:
            print(f"Results{more} and figures are in {self.folder}")
