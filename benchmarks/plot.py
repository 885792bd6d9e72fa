"""python -m benchmarks.plot DIR..."""

import os
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from benchmarks.settings import check_values
from sim.command import run_command


@dataclass(frozen=True)
class Command:
    """Redraw a benchmark's figures from its results.csv, or overlay several runs of one benchmark."""

    folders: Positional[tuple[Path, ...]]
    """Folders that hold results.csv. A run.json beside it supplies the caption line."""
    out: Path | None = None
    """Where the figures go: by default into the one folder, or for several into results/overlay."""

    def run(self) -> None:
        check_values("folders", [folder.resolve() for folder in self.folders])

        from benchmarks.figures.catalog import draw, draw_overlay
        from benchmarks.results import read_results, read_run

        tables, notes = (
            [read_results(folder) for folder in self.folders],
            [str(read_run(folder).get("note", "")) for folder in self.folders],
        )
        if len(tables) == 1:
            out = self.out or self.folders[0]
            drawn = draw(tables[0], out, notes[0])
        else:
            out, root = (
                self.out or Path("results/overlay"),
                os.path.commonpath([folder.resolve().parent for folder in self.folders]),
            )
            names = [str(folder.resolve().relative_to(root)) for folder in self.folders]
            note = (
                notes[0]
                if len(set(notes)) == 1
                else " ".join(f"{name}: {text}" for name, text in zip(names, notes, strict=True) if text)
            )
            drawn = draw_overlay(dict(zip(names, tables, strict=True)), out, note)
        print(f"Drew {', '.join(drawn)} in {out}")


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.plot")
