"""python -m benchmarks.claims"""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from benchmarks import fig7, fig8, fig9
from benchmarks.scenes import SceneSettings
from benchmarks.settings import Settings
from sim.choices import Choices
from sim.command import run_command

_SOURCES = (fig7.Command, fig8.Command, fig9.Command)


@dataclass(frozen=True, kw_only=True)
class Command(Settings, Choices):
    """The paper's claims C1 to C14 beside our figures, from the results of fig7, fig8 and fig9."""

    results: tuple[Path, ...] = (Path("results"),)
    """Results folders to use as they are, or folders to search for runs with these settings. Missing runs are made."""
    data: Path | None = None
    """A folder of <identity>/<view>.png. By default the scenes are rendered."""
    identities: int = 30
    """How many identities are enrolled, at most."""

    def _finished(self, wanted: SceneSettings) -> Path:
        """The folder of a run of this command: one that was named, one found with these settings, or a new one."""
        from benchmarks.provenance import input_hashes, recorded_settings
        from benchmarks.results import Run, read_run
        from models.store import open_weights

        def runs(pattern: str) -> dict[Path, dict[str, Any]]:
            folders = (path.parent for place in self.results for path in sorted(place.glob(f"{pattern}results.csv")))
            return {folder: run for folder in folders if (run := read_run(folder)).get("command") == wanted.NAME}

        settings = recorded_settings(wanted) | {"input_sha256": input_hashes(wanted)}
        same = {"settings": settings, "weights": open_weights(self.weights).hashes()}
        found = [*runs(""), *(folder for folder, run in runs("*/").items() if same.items() <= run.items())]
        if not found:
            print(f"No finished run of {wanted.NAME} has these settings, so one is made now")
            folder = self.out / wanted.NAME if self.out else Run(wanted.NAME, wanted).folder
            replace(wanted, out=folder, overwrite=self.overwrite).run()  # type: ignore[attr-defined]
            return folder
        return found[0]

    def run(self) -> None:
        from benchmarks.results import Run, read_results, read_run
        from sim.claims.verdicts import claim_rows

        shared = {
            item.name: getattr(self, item.name)
            for item in fields(self)
            if item.name not in ("out", "overwrite", "results")
        }
        wanted, run = [source(**shared) for source in _SOURCES], Run("claims", self)
        searched = replace(self, results=(*self.results, *filter(None, [self.out])))
        folders = {command.NAME: searched._finished(command) for command in wanted}
        with run.sweep():
            rows = claim_rows({name: read_results(folder) for name, folder in folders.items()})
        sources = {name: {"folder": folder, **read_run(folder)} for name, folder in folders.items()}
        table = run.finish(
            rows, "paper scheme on awgn; at 12 dB, but for trends. " + sources["fig7"]["note"], sources=sources
        )
        run.show(table.assign(ours=""), ["ours"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.claims")
