"""What all commands share: flags from a dataclass, checks on them, and one line for bad input."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import tyro

if TYPE_CHECKING:
    import torch


def check_range(flag: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise ValueError(f"--{flag} must be from {low:,} to {high:,}, not {value}")


def torch_device(name: str) -> "torch.device":
    """The device of this name, if it is there."""
    import torch

    known = [
        "cpu",
        *(["cuda"] if torch.cuda.is_available() else []),
        *(f"cuda:{n}" for n in range(torch.cuda.device_count())),
    ]
    if name not in known:
        raise ValueError(f"there is no device {name!r} here: choose from {', '.join(known)}")
    return torch.device(name)


def run_command(command: Any, program: str, arguments: Sequence[str] | None = None) -> None:
    """Parse `arguments` into the dataclass `command` and call its `run`. Bad input ends the program with one line."""
    try:
        flat = (tyro.conf.OmitArgPrefixes, tyro.conf.OmitSubcommandPrefixes, tyro.conf.FlagCreatePairsOff)
        tyro.cli(command, prog=program, args=arguments, config=flat).run()
    except (ValueError, OSError) as error:
        sys.exit(f"error: {' '.join(str(error).split())}")
    except KeyboardInterrupt:
        sys.exit(130)
