"""The 3GPP models with clusters of rays: CDL, UMi and UMa."""

import math
from dataclasses import replace

import torch

from channels.backend import CPU
from channels.cluster_models import sionna_drops, surveyed_drops
from channels.field.drops import Drops
from channels.field.ray_field import RayField
from channels.geometry import Layout, open_ground
from channels.radio import Radio

_CELLS = ("umi", "uma")
_SURVEY_DROPS = 1024  # From these the public statistics are estimated.


def _check_cell(name: str, radio: Radio, layout: Layout) -> None:
    """Refuse a cell outside the ranges for which TR 38.901 defines its urban models."""
    for what, value, low, high in (
        ("a carrier in GHz", radio.carrier_hz / 1e9, 0.5, 100),
        ("a distance in m from the server's mast", math.dist(layout.server_m[:2], layout.device_m[:2]), 10, 5000),
        ("a device's height in m", layout.device_m[2], 1, 22.5),
        ("a server's height in m", layout.server_m[2], 1, 150),
    ):
        if not low <= value <= high:
            raise ValueError(f"{name} holds only for {what} of {low:g} to {high:g}, not {value:g}")


class ClusteredFading(RayField):
    """`cdl-a` to `cdl-e`, `umi` or `uma`, with omnidirectional antennas. Each realization is a new drop."""

    def __init__(self, name: str, radio: Radio, device: torch.device = CPU) -> None:
        if name == "uma" and radio.server_position_m is None:
            radio = replace(radio, server_position_m=(0.0, 0.0, 25.0))
        super().__init__(radio, open_ground(radio))
        if name in _CELLS:
            _check_cell(name, radio, self.layout)
        self._name = name
        self._device = device
        # The rays depend on nothing else, so all bands and all Eves share them.
        self._site = Radio(
            carrier_hz=radio.carrier_hz,
            subcarriers=1,
            delay_spread_ns=radio.delay_spread_ns,
            speed_mps=1.0 if radio.speed_mps else None,
            server_position_m=self.layout.server_m,
            device_position_m=self.layout.device_m,
        )

    def drops(self, count: int, seed: int) -> Drops:
        return sionna_drops(self._name, self._site, count, seed, self._device)

    def survey(self) -> Drops:
        # A CDL's drops differ only in how rays are paired, and in the device's heading.
        count = _SURVEY_DROPS if self._name in _CELLS or self.radio.speed_mps else _SURVEY_DROPS // 4
        return surveyed_drops(self._name, self._site, count)
