"""The console script: `semveil COMMAND` runs any command, from any folder."""

import sys
from functools import reduce
from operator import or_
from typing import Annotated

from tyro.conf import subcommand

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
from sim.commands.enrol import Enrol
from sim.commands.render import Render
from sim.commands.send import Send
from sim.commands.train import Train
from sim.support.command import run_command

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
    """Run the command that the first argument names."""
    choices = (Annotated[command, subcommand(name)] for name, command in COMMANDS.items())
    run_command(reduce(or_, choices), "semveil", sys.argv[1:] or ["--help"])
