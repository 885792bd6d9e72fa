"""python -m benchmarks.speed"""

from dataclasses import dataclass

from benchmarks.settings import Settings
from sim.command import check_range, run_command


@dataclass(frozen=True, kw_only=True)
class Command(Settings):
    """Time the KDR sweep beside the stock Sionna composition, and check that the two agree."""

    repeats: int = 3
    """How often each is timed."""

    def run(self) -> None:
        check_range("repeats", self.repeats, 1, 100)

        from benchmarks.results import Run
        from channels.backend import BACKEND
        from sim.sweeps.speed import speed_rows

        run = Run("speed", self)
        with run.sweep():
            rows = speed_rows(self.repeats, self.seed)
        note = f"tdl-a, three parties, Sionna on {BACKEND}; median and range of {self.repeats} runs side by side."
        run.show(run.finish(rows, note, backend=BACKEND), ["case"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.speed")
