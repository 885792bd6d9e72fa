"""The binary logs of Intel 5300, Atheros and Nexmon cards."""

import importlib.util
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from sim.data.traces.limits import MAX_READINGS
from sim.data.traces.log import Log

_CARDS = {"intel": "an Intel 5300", "atheros": "an Atheros", "atheros-big-endian": "an Atheros", "nexmon": "a Nexmon"}
_LONGEST_S = 60


def _parsed(path: Path, card: str) -> dict[str, np.ndarray] | None:
    """csiread trusts the lengths in a log, and a damaged one can crash it. So it runs in a process of its own."""
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "log.npz"
        command = [
            sys.executable,
            "-P",
            Path(__file__).with_name("card_parser.py"),
            card,
            path,
            result,
            str(MAX_READINGS),
        ]
        try:
            if subprocess.run(list(map(str, command)), capture_output=True, timeout=_LONGEST_S).returncode:
                return None
        except subprocess.TimeoutExpired:
            return None
        with np.load(result) as stored:
            return dict(stored)


def card_log(path: Path) -> Log:
    """`csi` [packets, subcarriers] of the first pair of antennas, `csi_rxR_txT` of each, and other fields."""
    if importlib.util.find_spec("csiread") is None:
        raise ValueError(f'reading {path} needs csiread: pip install "semveil[csi]"')
    for card in ["nexmon"] if path.suffix.lower() in (".pcap", ".cap") else list(_CARDS):
        if (fields := _parsed(path, card)) is not None:
            log = Log(path, {name: partial(np.asarray, values) for name, values in fields.items()})
            log.members = {name for name in fields if name.startswith("csi_")}
            others = (
                f" Its csi is {min(log.members)}; --columns takes any up to {max(log.members)}."
                if len(log.members) > 1
                else ""
            )
            log.notes.append(f"{path.name}: {_CARDS[card]} log of {len(fields['csi']):,} packets.{others}")
            return log
    raise ValueError(f"cannot read {path}: it is not text, nor a log of an Intel 5300, Atheros or Nexmon card")
