"""python -m benchmarks.trace_keys FILE"""

from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from benchmarks.settings import Settings
from sim.command import run_command


@dataclass(frozen=True, kw_only=True)
class Command(Settings):
    """The secret bits in a measured trace of RSSI or complex CSI."""

    file: Positional[Path]
    """A CSV, .npz or .mat file with device, server and optionally eve."""
    columns: tuple[str, ...] = ()
    """Other names for them: DEVICE SERVER [EVE]."""

    def run(self) -> None:
        from benchmarks.results import Run
        from keygen.measured.agreement import agree_on_trace
        from sim.sweeps.trace import trace_rows
        from sim.traces import read_trace

        trace, dropped = read_trace(self.file, self.columns)
        run = Run("trace_keys", self)
        with run.sweep():
            outcome = agree_on_trace(trace, self.seed)
        eve = (
            "with no readings from Eve, who is taken to be independent" if trace.eve is None else "with Eve's readings"
        )
        note = f"{self.file.name}: {len(trace.server):,} probes, {eve}; 95% intervals over stretches of the trace."
        table = run.finish(trace_rows(outcome), note, ledger=outcome.ledger.as_dict(), dropped_probes=dropped)
        print(f"{len(trace.server):,} probes, {eve}. {dropped:,} more had a reading missing.")
        print("Ledger:", ", ".join(f"{name} {value:.0f}" for name, value in outcome.ledger.as_dict().items()))
        if outcome.ledger.secret_bits and not outcome.secret_bits:
            print("No key: the budget allowed one, but the device could not confirm it.")
        run.show(table, ["party"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.trace_keys")
