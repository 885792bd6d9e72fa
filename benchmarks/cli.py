"""The console script: `semveil COMMAND` runs any command, from any folder."""

import sys

from benchmarks import (
    bill,
    claims,
    detection,
    fig7,
    fig8,
    fig9,
    jscc,
    kaira,
    kdr_vs_snr,
    key_attacks,
    key_rate,
    leakage,
    plot,
    speed,
    trace_keys,
)
from sim.command import run_command
from sim.commands.enrol import Enrol
from sim.commands.render import Render
from sim.commands.send import Send
from sim.commands.train import Train

COMMANDS = {
    "kdr_vs_snr": kdr_vs_snr.Command,
    "key_rate": key_rate.Command,
    "key_attacks": key_attacks.Command,
    "trace_keys": trace_keys.Command,
    "fig7": fig7.Command,
    "fig8": fig8.Command,
    "fig9": fig9.Command,
    "detection": detection.Command,
    "leakage": leakage.Command,
    "bill": bill.Command,
    "claims": claims.Command,
    "jscc": jscc.Command,
    "speed": speed.Command,
    "kaira": kaira.Command,
    "plot": plot.Command,
    "render": Render,
    "train": Train,
    "enrol": Enrol,
    "send": Send,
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
