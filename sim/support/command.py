"""What all commands share: flags from a dataclass, checks on them, and one line for bad input."""

import io
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from contextlib import redirect_stderr
from traceback import walk_tb
from typing import TYPE_CHECKING, Any

import tyro

from channels import plugins
from channels.scenarios import SCENARIOS
from sim.support.text import escaped

if TYPE_CHECKING:
    import torch


def check_range(flag: str, value: float, low: float, high: float) -> None:
    """Refuse a value of `--flag` that is not from `low` to `high`."""
    if not low <= value <= high:
        raise ValueError(f"--{flag} must be from {low:,} to {high:,}, not {value}")


def torch_device(name: str) -> "torch.device":
    """The device of this name, if it is there. `auto` is CUDA where there is one, and otherwise the CPU."""
    import torch

    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    known = [
        "cpu",
        *(["cuda"] if torch.cuda.is_available() else []),
        *(f"cuda:{n}" for n in range(torch.cuda.device_count())),
    ]
    if name not in known:
        raise ValueError(f"there is no device {name!r} here: choose from auto, {', '.join(known)}")
    return torch.device(name)


def _with_scenario(arguments: Sequence[str]) -> list[str]:
    """With the flags that --scenario stands for before all others, since of two equal flags the last one counts."""
    finder = ArgumentParser(add_help=False, allow_abbrev=False)
    finder.add_argument("--scenario", nargs="?")
    if (name := finder.parse_known_args(arguments)[0].scenario) not in SCENARIOS:
        return list(arguments)
    first_flag = next(index for index, word in enumerate(arguments) if word.startswith("--"))
    return [*arguments[:first_flag], *SCENARIOS[name].flags(), *arguments[first_flag:]]


def _parse(command: Any, program: str, arguments: Sequence[str]) -> Any:
    """tyro would frame a settings class's own refusal in a box of several lines, so that refusal is raised bare."""
    flat = (tyro.conf.OmitArgPrefixes, tyro.conf.OmitSubcommandPrefixes, tyro.conf.FlagCreatePairsOff)
    try:
        with redirect_stderr(io.StringIO()) as complaint:
            return tyro.cli(command, prog=program, args=arguments, config=flat)
    except SystemExit as stop:
        cause = stop.__context__
        if cause and isinstance(getattr(cause, "arg", None), str):  # It names a group of flags, and not one flag.
            cause = cause.__context__
        if isinstance(cause, ValueError):
            raise cause from None
        sys.stderr.write(complaint.getvalue())
        raise


def _users_line(error: BaseException) -> str:
    """Where in a user's own block the error arose, if it did."""
    modules = {kind.__module__ for kind in plugins.loaded.values()}
    places = [
        (frame, line) for frame, line in walk_tb(error.__traceback__) if frame.f_globals.get("__name__") in modules
    ]
    return "".join(f" ({frame.f_code.co_filename}, line {line})" for frame, line in places[-1:])


def run_command(command: Any, program: str, arguments: Sequence[str] | None = None) -> None:
    """Parse `arguments` into the dataclass `command` and call its `run`. Bad input ends the program with one line."""
    try:
        _parse(command, program, _with_scenario(sys.argv[1:] if arguments is None else arguments)).run()
    except (ValueError, OSError) as error:
        sys.exit(escaped(f"error: {' '.join(str(error).split())}{_users_line(error)}"))
    except KeyboardInterrupt:
        sys.exit(130)
