"""python -m benchmarks.plot DIR"""

from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from sim.command import run_command

_NUMERIC = ("snr_db", "devices", "eve_distance_wavelengths", "value", "ci_low", "ci_high", "n")


@dataclass(frozen=True)
class Command:
    """Redraw a benchmark's figures from its results.csv. A run.json beside it supplies the caption line."""

    folder: Positional[Path]
    """The folder that holds results.csv."""
    out: Path | None = None
    """Where the figures go; by default, into that folder."""

    def run(self) -> None:
        path = self.folder / "results.csv"
        if not path.is_file():
            raise ValueError(f"{self.folder} holds no results.csv")

        from benchmarks.figures.catalog import VALUE_COLUMNS, draw
        from benchmarks.results import read_run
        from sim.tables import numbers, read_table

        table = read_table(path, VALUE_COLUMNS)
        for column in table.columns:
            table[column] = numbers(table, column, path) if column in _NUMERIC else table[column].str.lower()
        axes = [column for column in table.columns if column not in VALUE_COLUMNS[1:]]
        if (repeated := table.duplicated(axes)).any():
            raise ValueError(f"{path}, line {repeated.idxmax()}: this point already has a row")
        out = self.out or self.folder
        print(f"Drew {', '.join(draw(table, out, str(read_run(self.folder).get('note', ''))))} in {out}")


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.plot")
