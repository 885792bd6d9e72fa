"""A results folder: results.csv, run.json and the figures."""

import dataclasses
import glob
import hashlib
import json
import platform
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchmarks.figures.catalog import VALUE_COLUMNS, draw
from benchmarks.settings import Settings
from sim.cache import atomic
from sim.statistics import Row

FORMAT_VERSION = 1
_LIBRARIES = {
    "semveil",
    "sionna-no-rt",
    "sionna-rt",
    "tensorflow",
    "torch",
    "transformers",
    "diffusers",
    "mitsuba",
    "numpy",
}
_TABLE_ROWS = 40


def _plain(value: Any) -> Any:
    """`value` in the types that strict JSON has, so infinity becomes the text "inf"."""
    return json.loads(json.dumps(value, default=str), parse_constant=lambda name: str(float(name)))


def _recorded(settings: Settings) -> dict[str, Any]:
    return _plain(
        {name: value for name, value in dataclasses.asdict(settings).items() if name not in ("out", "overwrite")}
    )


def _input_hashes(settings: Settings) -> dict[str, str]:
    """A hash of the content of each file or folder that the settings name."""
    hashes = {}
    for name, place in vars(settings).items():
        if isinstance(place, Path) and name != "out":
            found = sorted(glob.iglob("**", root_dir=place, recursive=True)) if place.is_dir() else ["."]
            digest = hashlib.sha256()
            for path in (place / entry for entry in found):
                if path.is_file() and not (
                    settings.out and path.resolve().is_relative_to(settings.out.resolve()) and place.is_dir()
                ):
                    with path.open("rb") as file:
                        digest.update(hashlib.file_digest(file, "sha256").digest())
            hashes[name] = digest.hexdigest()
    return hashes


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
        recorded = _recorded(settings) | {"input_sha256": _input_hashes(settings)}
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

    @contextmanager
    def sweep(self) -> Iterator[None]:
        """Time the block as `sweep_seconds`."""
        start = time.perf_counter()
        yield
        self._record["sweep_seconds"] = time.perf_counter() - start

    def finish(self, rows: Sequence[Row], note: str, **facts: object) -> pd.DataFrame:
        """Write the rows, with `facts` in run.json and `note` as each figure's caption line; return the table."""
        table = pd.DataFrame(rows)
        installed = {(item.name or "").lower().replace("_", "-"): item for item in metadata.distributions()}
        versions = {name: installed[name].version for name in sorted(_LIBRARIES & installed.keys())}
        record = {**self._record, **facts, "note": note, "versions": {"python": platform.python_version(), **versions}}
        with atomic(self.folder / "run.json") as run, atomic(self.folder / "results.csv") as results:
            run.write_text(json.dumps(_plain(record), indent=1) + "\n", encoding="utf-8")
            table.to_csv(results, index=False, float_format="%.8g")
        draw(table, self.folder, note)
        return table

    def show(self, table: pd.DataFrame, across: Sequence[str]) -> None:
        """Print the values, with the columns `across` spread over the page."""
        down = [name for name in table.columns if name not in (*VALUE_COLUMNS[1:], *across)]
        wide = table.pivot_table("value", down, list(across), sort=False)
        heads = [
            " ".join(f"{part:g}" if isinstance(part, float) else str(part) for part in key)
            for key in wide.columns.to_frame().itertuples(index=False)
        ]
        page = Table(*down, *heads, box=box.SIMPLE_HEAD, pad_edge=False, title=f"By {' and '.join(across)}")
        for key, values in zip(
            wide.index.to_frame().head(_TABLE_ROWS).itertuples(index=False), wide.to_numpy(), strict=False
        ):
            page.add_row(
                *(Text(str(part)) for part in key), *("" if pd.isna(value) else f"{value:.4g}" for value in values)
            )
        Console(width=200).print(page)
        more = f" (with {len(wide) - _TABLE_ROWS} more lines of this table)" if len(wide) > _TABLE_ROWS else ""
        print(f"Results{more} and figures are in {self.folder}")
