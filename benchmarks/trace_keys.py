"""python -m benchmarks.trace_keys FILE"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from tyro.conf import Positional

from benchmarks.settings import Settings
from channels.plugins import load_class
from keygen.quantizers import Quantizer
from sim.command import run_command

if TYPE_CHECKING:
    from benchmarks.run import Run


@dataclass(frozen=True, kw_only=True)
class Command(Settings):
    """The secret bits in a measured trace of RSSI or complex CSI."""

    NAME: ClassVar[str] = "trace_keys"

    file: Positional[Path]
    """A CSV, .npz or .mat file with device, server and optionally eve."""
    columns: tuple[str, ...] = ()
    """Other names for them: DEVICE SERVER [EVE]."""
    quantizer: str | None = None
    """Your own Quantizer as module:Class. Only the highest bit of its labels is used."""
    device: Literal["cpu"] = "cpu"
    """Traces are always worked on the CPU."""

    def measure(self, run: "Run") -> None:
        quantizer = load_class(self.quantizer, Quantizer)() if self.quantizer else None

        from sim.sweeps.trace import trace_sweep
        from sim.traces import read_trace

        trace, dropped = read_trace(self.file, self.columns)
        with run.sweep() as runner:
            rows, ledger = trace_sweep(trace, quantizer, seed=self.seed, runner=runner)
        eve = (
            "with no readings from Eve, who is taken to be independent" if trace.eve is None else "with Eve's readings"
        )
        note = f"{self.file.name}: {len(trace.server):,} probes, {eve}; 95% intervals over stretches of the trace."
        table = run.finish(rows, note, ledger=ledger, dropped_probes=dropped)
        print(f"{len(trace.server):,} probes, {eve}. {dropped:,} more had a reading missing.")
        print("Ledger:", ", ".join(f"{name} {value:.0f}" for name, value in ledger.items()))
        if ledger["secret_bits"] and not table["value"][table["metric"] == "secret_bits"].any():
            print("No key: the budget allowed one, but the device could not confirm it.")
        run.show(table, ["party"])


if __name__ == "__main__":
    run_command(Command, "python -m benchmarks.trace_keys")
