"""The console script: `semveil COMMAND` runs any command, from any folder."""

import sys

from benchmarks import detection, fig7, jscc, kdr_vs_snr, key_rate, plot, speed, trace_keys
from sim.command import run_command
from sim.commands.render import Render
from sim.commands.train import Train

COMMANDS = {
    "kdr_vs_snr": kdr_vs_snr.Command,
    "key_rate": key_rate.Command,
    "trace_keys": trace_keys.Command,
    "fig7": fig7.Command,
    "detection": detection.Command,
    "jscc": jscc.Command,
    "speed": speed.Command,
    "plot": plot.Command,
    "render": Render,
    "train": Train,
}


def main() -> None:
    name, *arguments = sys.argv[1:] or ["--help"]
    if name in ("-h", "--help"):
        print(
            "usage: semveil COMMAND [--help]\n",
            *(f"  {key:<12}{command.__doc__}" for key, command in COMMANDS.items()),
            sep="\n",
        )
    elif name in COMMANDS:
        run_command(COMMANDS[name], f"semveil {name}", arguments)
    else:
        sys.exit(f"error: unknown command {name!r}: choose from {', '.join(COMMANDS)}")
