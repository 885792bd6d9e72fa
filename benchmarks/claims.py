"""python -m benchmarks.claims"""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from benchmarks import fig7, fig8, fig9
from benchmarks.scenes import SceneSettings
from benchmarks.settings import Settings
from sim.choices import Choices
from sim.command import run_command

if TYPE_CHECKING:
    from benchmarks.run import Run

_SOURCES = (fig7.Command, fig8.Command, fig9.Command)


@dataclass(frozen=True, kw_only=True)
class Command(Settings, Choices):
    """The paper's claims C1 to C14 beside our figures, from the results of fig7, fig8 and fig9."""

    NAME: ClassVar[str] = "claims"

    results: tuple[Path, ...] = (Path("results"),)
    """Results folders to use as they are, or folders to search for runs with these settings. Missing runs are made."""
    data: Path | None = None
    """A folder of <identity>/<view>.png. By default the scenes are rendered."""
    identities: int = 30
    """How many identities are enrolled, at most."""

    def _sources(self) -> list[SceneSettings]:
        """The three commands, each with all of these flags."""
        names = [item.name for item in fields(self) if item.name not in ("out", "overwrite", "results")]
        return [source(**{name: getattr(self, name) for name in names}) for source in _SOURCES]

    def idle_flags(self) -> list[str]:
        first, *others = (source.idle_flags() for source in self._sources())
        return [name for name in first if all(name in other for other in others)]

    def _finished(self, wanted: SceneSettings) -> Path:
        """The folder of a run of this command: one that was named, one found with these settings, or a new one."""
        from benchmarks.results import read_run
        from benchmarks.run import Run
        from models.store import open_weights

        def runs(pattern: str) -> dict[Path, dict[str, Any]]:
            places = (*self.results, *filter(None, [self.out]))
            folders = (path.parent for place in places for path in sorted(place.glob(f"{pattern}results.csv")))
            return {folder: run for folder in folders if (run := read_run(folder)).get("command") == wanted.NAME}

        wanted = replace(wanted, **{name: getattr(Choices, name) for name in wanted.idle_flags()})
        fresh = Run(wanted)
        weights = open_weights(self.weights).hashes()
        alike = [folder for folder, run in runs("*/").items() if fresh.is_same(run) and run.get("weights") == weights]
        if found := [*runs(""), *alike]:
            return found[0]
        print(f"No finished run of {wanted.NAME} has these settings, so one is made now")
        folder = self.out / wanted.NAME if self.out else fresh.folder
        replace(wanted, out=folder, overwrite=self.overwrite).run()
        return folder

    def measure(self, run: "Run") -> None:
        from benchmarks.results import read_results, read_run
        from sim.claims.verdicts import claim_rows

        folders = {command.NAME: self._finished(command) for command in self._sources()}
        with run.sweep():
            rows = claim_rows({name: read_results(folder) for name, folder in folders.items()})
        sources = {name: {"folder": folder, **read_run(folder)} for name, folder in folders.items()}
        if any(source["settings"].get("data") for source in sources.values()):
            run.keep_private()
        note = "paper scheme on awgn; at 12 dB, but for trends. " + sources["fig7"]["note"]
        run.show(run.finish(rows, note, sources=sources).assign(ours=""), ["ours"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.claims")
