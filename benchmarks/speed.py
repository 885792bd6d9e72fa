"""python -m benchmarks.speed"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from benchmarks.settings import Settings, check_values
from sim.command import check_range, run_command, torch_device
from sim.sweeps.speed_cases import CASES

if TYPE_CHECKING:
    from benchmarks.run import Run


@dataclass(frozen=True, kw_only=True)
class Command(Settings):
    """Time semveil beside fair baselines, and check that both sides give the same statistics."""

    NAME: ClassVar[str] = "speed"

    case: tuple[str, ...] = ()
    """Which cases run, such as kdr_sweep or ofdm_link. By default all do; bridge needs the tf back end."""
    repeats: int = 3
    """How often each is timed."""

    def check(self) -> None:
        check_range("repeats", self.repeats, 1, 100)
        check_values("case", self.case, fewest=0)
        for name in self.case:
            if name not in CASES:
                raise ValueError(f"unknown case {name!r}: choose from {', '.join(CASES)}")
        if self.scheduler:
            raise ValueError("speed times this machine: leave out --scheduler")

    def measure(self, run: "Run") -> None:
        from channels.backend import BACKEND
        from sim.sweeps.speed import speed_rows

        cases = self.case or [name for name in CASES if name != "bridge" or BACKEND == "tf"]
        with run.sweep():
            rows = speed_rows(cases, self.repeats, self.seed, torch_device(self.device))
        note = f"Sionna on {BACKEND}; median and range of {self.repeats} runs side by side."
        run.show(run.finish(rows, note, backend=BACKEND), ["case"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.speed")
