"""Sionna's CDL, UMi and UMa, between a server's array and any places near the device."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import torch

from channels.backend import build, call, impulse_responses, native, phy
from channels.geometry import eve_array, open_ground
from channels.radio import Radio
from channels.seeds import derive_seed

Model = Callable[[int, torch.Tensor, int], tuple[torch.Tensor, torch.Tensor]]


def _line_array(radio: Radio, places_wavelengths: Sequence[float], device: torch.device, axis: int = 1) -> Any:
    pattern = ("single", "V", "omni", radio.carrier_hz)
    array = build(phy.channel.tr38901.AntennaArray, 1, len(places_wavelengths), *pattern, device=device)
    # Sionna spaces elements evenly about their centre, which would move the device whenever Eve moved.
    places_m = torch.tensor(places_wavelengths)[:, None] * radio.wavelength_m * torch.eye(3)[axis]
    array._ant_pos = placed = native(places_m, device)
    if array.ant_pos is not placed:  # Sionna offers no public way to place elements, so this one is checked.
        raise OSError("this release of Sionna no longer lets antennas be placed: install sionna-no-rt 2.2 or 1.2.2")
    return array


@lru_cache(maxsize=8)
def cluster_model(
    name: str, radio: Radio, places: tuple[float, ...], antennas: int, count: int, axis: int, device: torch.device
) -> Model:
    """The downlink from `antennas` at the server to these places along an axis, for `count` drops at a time."""
    arrays = {
        "ut_array": _line_array(radio, places, device, axis),
        "bs_array": _line_array(radio, eve_array(0, antennas), device),
    }
    common: dict[str, Any] = {
        "carrier_frequency": radio.carrier_hz,
        "direction": "downlink",
        "device": device,
        **arrays,
    }
    speed_mps, tr38901 = radio.speed_mps or 0.0, phy.channel.tr38901
    if name.startswith("cdl"):
        speeds: dict[str, Any] = {"min_speed": speed_mps, "max_speed": speed_mps}
        cdl = build(tr38901.CDL, name[-1].upper(), radio.delay_spread_ns * 1e-9, **common, **speeds)
        return lambda count, times_s, seed: impulse_responses(cdl, times_s, seed, count, device=device)

    kind = tr38901.UMi if name == "umi" else tr38901.UMa
    cell = build(kind, o2i_model="low", enable_pathloss=False, enable_shadow_fading=False, **common)
    layout = open_ground(radio)
    rows = (layout.device_m, layout.server_m, (0, 0, 0), (0, 0, 0), (speed_mps, 0, 0))
    topology = [torch.tensor(row, dtype=torch.float32).repeat(count, 1, 1) for row in rows]
    topology.append(torch.zeros(count, 1))  # Outdoors.

    def place(*tensors: Any) -> Any:
        cell.set_topology(*tensors[:-1], in_state=tensors[-1] > 0)
        return tensors[0]

    def drop(count: int, times_s: torch.Tensor, seed: int) -> tuple[torch.Tensor, torch.Tensor]:
        call(place, *topology, seed=derive_seed(seed, "large scale"), device=device)
        return impulse_responses(cell, times_s, seed, device=device)

    # The first placement draws more than later ones, so no drop may be the first.
    call(place, *topology, seed=0, device=device)
    return drop
