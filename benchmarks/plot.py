"""python -m benchmarks.plot DIR..."""

import os
from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from benchmarks.settings import check_values
from sim.support.command import run_command
from sim.support.outputs import holding, redrawing
from sim.support.ownership import RUN_RECORD, recorded_files
from sim.support.text import say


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

        tables = [read_results(folder) for folder in self.folders]
        runs = [read_run(folder) for folder in self.folders]
        notes = [str(run.get("note", "")) for run in runs]
        private = any(run.get("settings", {}).get("data") for run in runs)
        out = self.out or (self.folders[0] if len(tables) == 1 else Path("results/overlay"))
        if recorded_files(out / RUN_RECORD) and out.resolve() not in [place.resolve() for place in self.folders]:
            raise ValueError(f"{out} holds the results of another run: choose another --out")
        with holding(out, private), redrawing(out, private) as folder:
            if len(tables) == 1:
                drawn = draw(tables[0], folder, notes[0])
            else:
                root = os.path.commonpath([place.resolve().parent for place in self.folders])
                names = [str(place.resolve().relative_to(root)) for place in self.folders]
                each = " ".join(f"{name}: {text}" for name, text in zip(names, notes, strict=True) if text)
                note = notes[0] if len(set(notes)) == 1 else each
                drawn = draw_overlay(dict(zip(names, tables, strict=True)), folder, note)
        say(f"Drew {', '.join(drawn)} in {out}")


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.plot")
