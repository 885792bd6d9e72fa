"""One run of a benchmark: its folder, its sweeps, and the files and table that it ends with."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box, markup
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchmarks.figures.catalog import VALUE_COLUMNS, draw
from benchmarks.provenance import code_hash, recorded_settings, versions
from benchmarks.results import FORMAT_VERSION
from benchmarks.settings import Settings
from sim.blocks.inputs import input_files
from sim.support.cache import cache_for
from sim.support.flags import flag_defaults, flag_values, same_flags
from sim.support.hashes import fingerprint
from sim.support.outputs import Output
from sim.support.ownership import RUN_RECORD
from sim.support.runner.cluster import join_cluster
from sim.support.runner.journal import Journal
from sim.support.runner.tasks import InProcess, Runner
from sim.support.statistics import Row
from sim.support.text import escaped, say

_POINTS_SHOWN = 4
_SHORTFALLS = {
    "unsent_rate": "Frames not sent, since no key was agreed",
    "fallback_rate": "Frames on the key exchange alone, since the channel gave no key",
}


def _shortfall_notes(table: pd.DataFrame) -> Iterator[str]:
    """A sentence for each way in which frames' keys fell short, with the first points at which they did."""
    units = {"snr_db": "{:g} dB"}
    for metric, words in _SHORTFALLS.items():
        met = table[(table["metric"] == metric) & (table["value"] > 0)]
        axes = [name for name in ("scheme", "channel", "snr_db") if name in table.columns]
        if len(met) and axes:
            worst = met.groupby(axes, sort=False, as_index=False)["value"].max()
            points = [
                ", ".join([*(units.get(name, "{}").format(row[name]) for name in axes), f"{row['value']:.0%}"])
                for row in worst.head(_POINTS_SHOWN).to_dict("records")
            ]
            more = f"; and {len(worst) - _POINTS_SHOWN} more points" if len(worst) > _POINTS_SHOWN else ""
            yield f"{words}: {'; '.join(points)}{more}."


class Run:
    """It writes into `folder` only inside `claimed`, and only at its `finish`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._versions = versions()
        self._seconds = 0.0
        self._data = getattr(settings, "data", None)
        files = input_files(vars(settings))
        recorded = recorded_settings(settings, files)
        self._record: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "command": settings.NAME,
            "settings": recorded,
        }
        digest = hashlib.blake2b(json.dumps(recorded).encode(), digest_size=4).hexdigest()
        is_usual = flag_values(settings) == flag_defaults(settings)
        self.folder = settings.out or Path("results", settings.NAME if is_usual else f"{settings.NAME}-{digest}")
        names = rf"results\.csv|{settings.NAME}\.(png|pdf)|{settings.FURTHER_FILES}"
        inputs = [path for paths in files.values() for path in paths]
        self._output = Output(self.folder / RUN_RECORD, names, inputs, private=self._data is not None)

    def is_same(self, earlier: dict[str, Any]) -> bool:
        """Whether the record `earlier` is of this command, with these settings and inputs."""
        flags = (earlier.get("settings"), self._record["settings"], flag_defaults(self._settings))
        return earlier.get("command") == self._settings.NAME and same_flags(*flags)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder, once it is seen to be writable and to hold nothing that would be lost."""
        with self._output.claimed(self.is_same, self._settings.overwrite):
            yield

    def keep_private(self) -> None:
        """Let only their owner read the files, as with `--data`."""
        self._output = replace(self._output, private=True)

    @cached_property
    def _journal(self) -> Journal:
        return Journal(cache_for(self._data), fingerprint(self._record, self._versions, code_hash()))

    @contextmanager
    def sweep(self) -> Iterator[Runner]:
        """A runner that resumes what a killed run left. The block's time, and that run's, make `sweep_seconds`."""
        scheduler = self._settings.scheduler
        with join_cluster(scheduler) if scheduler else nullcontext(InProcess()) as workers:
            runner = Runner(workers, self._journal)
            start = time.perf_counter()
            yield runner
            self._seconds += time.perf_counter() - start

    def finish(
        self, rows: Sequence[Row], note: str, further: Callable[[Path, str], None] | None = None, **facts: object
    ) -> pd.DataFrame:
        """Write the rows, with `facts` in run.json and `note` in each figure's caption line; return the table.

        `further` is given a folder and the caption line, and writes the files that do not follow from the rows.
        """
        table = pd.DataFrame(rows)
        shortfalls = list(_shortfall_notes(table))
        note = " ".join(filter(None, [note, self._settings.radio_note(), *shortfalls]))
        timing = {"sweep_seconds": self._seconds + self._journal.seconds, "resumed_tasks": self._journal.tasks}
        record = {**self._record, **timing, **facts, "note": note, "versions": self._versions}
        with self._output.replacing(record) as folder:
            table.to_csv(folder / "results.csv", index=False, float_format="%.8g", errors="backslashreplace")
            draw(table, folder, note)
            if further:
                further(folder, note)
        self._journal.clear()
        for sentence in shortfalls:
            say(sentence)
        return table

    def show(self, table: pd.DataFrame, across: Sequence[str], most: int = 60, last: bool = True) -> None:
        """Print the values, with the columns `across` spread over the page. The `last` table names the folder."""
        down = [name for name in table.columns if name not in (*VALUE_COLUMNS[1:], *across)]
        wide = table.fillna(dict.fromkeys(down, "")).pivot_table("value", down, list(across), sort=False)
        heads = [
            " ".join(f"{part:g}" if isinstance(part, float) else escaped(str(part)) for part in key)
            for key in wide.columns.to_frame().itertuples(index=False)
        ]
        page = Table(
            *down, *map(markup.escape, heads), box=box.SIMPLE_HEAD, pad_edge=False, title=f"By {' and '.join(across)}"
        )
        for key, values in zip(wide.index.to_frame().head(most).itertuples(index=False), wide.to_numpy(), strict=False):
            page.add_row(
                *(Text(f"{part:.4g}" if isinstance(part, float) else escaped(str(part))) for part in key),
                *("" if pd.isna(value) else f"{value:.4g}" for value in values),
            )
        Console(width=200).print(page)
        more = f" (with {len(wide) - most} more lines of this table)" if len(wide) > most else ""
        if last:
            say(f"Results{more} and figures are in {self.folder}")
