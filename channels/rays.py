"""Ray-traced paths between places in a scene."""

import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import torch

from channels.radio import Position

_OLDEST_LLVM = 17
_STRAIGHT = 1e-3  # Radians by which a straight path may seem to bend.


@dataclass(frozen=True)
class Rays:
    """The paths of one link: complex gains, delays after the first, and unit vectors [paths, 3] leaving each end."""

    gains: torch.Tensor
    delays_s: torch.Tensor
    departures: torch.Tensor
    arrivals: torch.Tensor
    direct: torch.Tensor
    """Which path, if any, runs straight from end to end."""

    def reversed(self) -> "Rays":
        """The same paths, seen from the other end."""
        return replace(self, departures=self.arrivals, arrivals=self.departures)

    @classmethod
    def parse(cls, found: dict[str, list[float]]) -> "Rays":
        column = {name: torch.tensor(values, dtype=torch.float64) for name, values in found.items()}

        def direction(end: str) -> torch.Tensor:
            zenith, azimuth = column[f"theta_{end}"], column[f"phi_{end}"]
            return torch.stack([zenith.sin() * azimuth.cos(), zenith.sin() * azimuth.sin(), zenith.cos()], 1)

        delays_s = column["delays_s"]
        departures = direction("t")
        arrivals = direction("r")
        direct = ((departures + arrivals).norm(dim=1) < _STRAIGHT) & (delays_s == delays_s[:1])
        return cls(torch.complex(column["real"], column["imag"]), delays_s - delays_s[:1], departures, arrivals, direct)


@dataclass(frozen=True)
class Tracing:
    """One solve. The link serves both directions, since tracing it from the other end would not find the same paths."""

    server_m: Position
    device_m: Position
    link: Rays
    from_server: tuple[Rays, ...]
    from_device: tuple[Rays, ...]


def _environment() -> dict[str, str]:
    """The process's environment, with Dr.Jit pointed at the newest LLVM installed unless the user chose one."""
    folders = (Path("/usr/lib"), Path(sys.prefix, "usr/lib"))  # `make` unpacks one into the virtual environment.
    libraries = (path for folder in folders for path in folder.glob("*/libLLVM[-.so]*[0-9]*"))
    found = {int(re.findall(r"\d+", path.name)[0]): path for path in libraries}
    newest = {"DRJIT_LIBLLVM_PATH": str(found[max(found)])} if found else {}
    return newest | dict(os.environ)


def _ask(request: dict[str, Any]) -> dict[str, Any]:
    if not any(distributions(name="sionna-rt")):
        raise ValueError('ray-traced channels need Sionna RT: run `pip install ".[rt]"`')
    with tempfile.TemporaryDirectory() as folder:
        reply = Path(folder) / "paths.json"
        command = [sys.executable, "-P", str(Path(__file__).with_name("ray_solver.py")), str(reply)]
        done = subprocess.run(command, input=json.dumps(request), env=_environment(), capture_output=True, text=True)
        if reply.exists():
            return json.loads(reply.read_text())
    last = (done.stderr.strip().splitlines() or ["no message"])[-1]
    if done.returncode < 0 or "LLVM" in done.stderr:
        raise OSError(
            f"Sionna RT could not run ({last}). Without a GPU it needs LLVM {_OLDEST_LLVM} or newer: install it "
            "(Debian: libllvm19), and point DRJIT_LIBLLVM_PATH at the library if it is not under /usr/lib"
        )
    raise ValueError(f"cannot trace the scene {request['scene']!r}: {last}")


@lru_cache(maxsize=8)
def trace(
    scene: str, carrier_hz: float, server_m: Position | None, device_m: Position | None, listeners: tuple[Position, ...]
) -> Tracing:
    """Trace a built-in scene or an XML file. Places left as None are chosen so that the link has strong echoes."""
    reply = _ask(
        {"scene": scene, "carrier_hz": carrier_hz, "server": server_m, "device": device_m, "listeners": listeners}
    )
    if "error" in reply:
        raise ValueError(reply["error"])
    if not reply["link"]["real"]:
        raise ValueError(f"no path joins {reply['server']} and {reply['device']} in {scene}: give other positions")
    heard = (tuple(map(Rays.parse, reply[source])) for source in ("from_server", "from_device"))
    return Tracing(tuple(reply["server"]), tuple(reply["device"]), Rays.parse(reply["link"]), *heard)
