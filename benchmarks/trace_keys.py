"""python -m benchmarks.trace_keys FILE [FILE ...]"""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from tyro.conf import Positional

from benchmarks.settings import Settings, check_values
from channels.plugins import load_class
from keygen.choices import Method, Reconciliation
from keygen.quantizers import Quantizer
from sim.data.traces.choices import Layout
from sim.support.command import check_range, run_command
from sim.support.text import say

if TYPE_CHECKING:
    from benchmarks.run import Run


@dataclass(frozen=True, kw_only=True)
class Command(Settings):
    """The secret bits in measured logs of RSSI or CSI."""

    NAME: ClassVar[str] = "trace_keys"
    FURTHER_FILES: ClassVar[str] = r"trace_survey\.(png|pdf)"

    file: Positional[Path]
    """A table, workbook, NumPy or MAT file, or a card's log: of all parties, of both ends, or of the device."""
    more_files: Positional[tuple[Path, ...]] = ()
    """The server's file and Eve's, as far as the first does not hold their readings."""
    columns: tuple[str, ...] = ()
    """The names of the readings: DEVICE SERVER [EVE ...], or one for every file. A:0 is a column of the matrix A."""
    align: tuple[str, ...] = ()
    """The packet number or time that joins the files, or one for each file, or row. By default, any that they share."""
    lag: int = 0
    """Pair the device's row i with the server's row i + LAG."""
    layout: Layout = "auto"
    """How a matrix of readings is laid out."""
    method: tuple[Method, ...] = ("default",)
    """The methods to run."""
    reconciliation: Reconciliation | None = None
    """For every method. By default, polar for default and sign, and cascade for the others."""
    quantizer: str | None = None
    """Your own Quantizer as module:Class, in the default method. Only the highest bit of its labels is used."""
    device: Literal["cpu"] = "cpu"
    """Traces are always worked on the CPU."""

    def check(self) -> None:
        check_values("method", self.method)
        check_range("lag", self.lag, -2_000_000, 2_000_000)

    def idle_flags(self) -> list[str]:
        return ["quantizer"] if self.quantizer and "default" not in self.method else []

    def measure(self, run: "Run") -> None:
        quantizer = load_class(self.quantizer, Quantizer)() if self.quantizer else None

        from benchmarks.figures.traces import draw_survey
        from benchmarks.trace_report import account_lines, survey_lines
        from keygen.measured.innovations import Innovations
        from keygen.measured.survey import likeness
        from sim.data.traces import read_logs
        from sim.sweeps.trace import trace_sweep

        paths = (self.file, *self.more_files)
        reading = read_logs(paths, self.columns, self.align, self.layout, self.lag)
        series = Innovations(reading.trace)
        eve = "with Eve's readings" if series.eves else "with no readings from Eve, who is taken to be independent"
        probes = f"{len(reading.trace.server):,} probes, {eve}"
        names = ["Eve"] if len(series.eves) == 1 else [f"Eve {number + 1}" for number in range(len(series.eves))]
        views = zip(["Device", *names], [series.device, *series.eves], strict=True)
        likenesses = {name: likeness(series, view) for name, view in views}
        for line in (
            *reading.notes,
            f"{probes}. {reading.dropped:,} more had a reading missing.",
            *survey_lines(likenesses),
        ):
            say(line)
        with run.sweep() as runner:
            rows, accounts = trace_sweep(
                series, self.method, self.reconciliation, quantizer, seed=self.seed, runner=runner
            )
        subject = f"{', '.join(path.name for path in paths)}: {probes}"
        table = run.finish(
            rows,
            f"{subject}; 95% intervals over stretches of the trace.",
            lambda folder, _: draw_survey(series, likenesses, folder, f"{subject}."),
            ledger=accounts[self.method[0]]["ledger"],
            dropped_probes=reading.dropped,
            reading=reading.notes,
            survey={name: asdict(found) for name, found in likenesses.items()},
            methods=accounts,
        )
        for line in account_lines(accounts):
            say(line)
        run.show(table, ["party"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.trace_keys")
