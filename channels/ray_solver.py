"""Sionna RT in a process of its own: a JSON request on standard input, and paths as JSON in the file named.

It is kept apart because it sets Mitsuba's one global variant, and because an old LLVM makes it abort the process.
"""

import itertools
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import sionna.rt as rt

_RECEIVERS_AT_ONCE = 32


def _solve(scene: Any, source: list[float], targets: list[list[float]]) -> list[dict[str, Any]]:
    found = []
    for start in range(0, len(targets), _RECEIVERS_AT_ONCE):
        for name in [*scene.transmitters, *scene.receivers]:
            scene.remove(name)
        scene.add(rt.Transmitter("source", position=source))
        for index, target in enumerate(targets[start : start + _RECEIVERS_AT_ONCE]):
            scene.add(rt.Receiver(f"target-{index}", position=target))
        paths = rt.PathSolver(deterministic=True)(scene, max_depth=4, samples_per_src=100_000, seed=0)
        gains, delays_s = paths.cir(normalize_delays=False, out_type="numpy")
        columns = {
            "delays_s": delays_s,
            **{name: getattr(paths, name).numpy() for name in ("theta_t", "phi_t", "theta_r", "phi_r")},
        }
        for index in range(len(gains)):
            gain = gains[index].ravel()
            kept = np.flatnonzero(gain)[np.argsort(delays_s[index].ravel()[gain != 0])]
            values = {
                "real": gain.real,
                "imag": gain.imag,
                **{name: column[index].ravel() for name, column in columns.items()},
            }
            found.append({name: column[kept].tolist() for name, column in values.items()})
    return found


def _default_places(scene: Any, server: list[float] | None) -> tuple[list[float], list[list[float]]]:
    """A server above the middle of the scene, and places at head height around it that a device might take."""
    box = scene.mi_scene.bbox()
    low = np.array(box.min)
    size = np.maximum(np.array(box.extents()), 1.0)
    middle = (np.array(box.min) + np.array(box.max)) / 2
    reach = np.minimum(0.3 * size, 80.0)
    server = server or [middle[0] - 0.7 * reach[0], middle[1] + 0.03 * reach[1], low[2] + min(0.8 * size[2], 40.0)]
    steps = itertools.product((0.11, 0.37, 0.62, 0.9), (-0.8, -0.4, 0.05, 0.45, 0.85))
    head = low[2] + min(1.5, 0.4 * size[2])
    places = [[middle[0] + x * reach[0], middle[1] + y * reach[1], head] for x, y in steps]
    return [round(float(value), 2) for value in server], np.array(places, dtype=float).round(2).tolist()


def _echo_power(paths: dict[str, Any]) -> float:
    """The power beyond the strongest path's, or -1 if there is no path. It is high outdoors and among walls."""
    powers = np.sort(np.square(paths["real"]) + np.square(paths["imag"]))
    return float(powers[:-1].sum()) if len(powers) else -1.0


def answer(request: dict[str, Any]) -> dict[str, Any]:
    """Paths from the server to the device and to each listener, and from the device to each listener."""
    name = request["scene"]
    built_in = {
        key: value for key, value in vars(rt.scene).items() if isinstance(value, str) and value.endswith(".xml")
    }
    if name not in built_in and not Path(name).is_file():
        return {"error": f"no scene {name!r}: give a Mitsuba XML file, or one of {', '.join(sorted(built_in))}"}
    scene = rt.load_scene(built_in.get(name, name))
    scene.frequency = request["carrier_hz"]
    scene.tx_array = scene.rx_array = rt.PlanarArray(num_rows=1, num_cols=1, pattern="iso", polarization="V")
    server, places = _default_places(scene, request["server"])
    places = [request["device"]] if request["device"] else places
    device, link = max(zip(places, _solve(scene, server, places), strict=True), key=lambda pair: _echo_power(pair[1]))
    heard = {
        key: _solve(scene, source, request["listeners"])
        for key, source in (("from_server", server), ("from_device", device))
    }
    return {"server": server, "device": device, "link": link, **heard}


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(json.dumps(answer(json.load(sys.stdin))))
