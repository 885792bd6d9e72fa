"""Sionna's TR 38.901 models, and the rays that its CDL, UMi and UMa draw."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import torch

from channels.backend import CPU, TR38901_RELEASE, build, call, phy
from channels.field.clusters import Clusters
from channels.field.drops import Drops
from channels.geometry import open_ground
from channels.radio import Radio
from channels.seeds import derive_seed

_CHUNK = 256  # Drops in one call of Sionna. Draws depend on it.
_GENERATORS = ("_cir_gen", "_cir_sampler")  # Where a model keeps its ChannelCoefficientsGenerator.


def sionna_tdl(model: str, radio: Radio) -> Any:
    """Sionna's tapped delay line at this radio's settings."""
    speeds: dict[str, Any] = dict.fromkeys(("min_speed", "max_speed"), radio.speed_mps or 0.0)
    return build(
        phy.channel.tr38901.TDL, model, radio.delay_spread_ns * 1e-9, radio.carrier_hz, **speeds, **TR38901_RELEASE
    )


class _Recorder:
    """Stands in for a model's coefficient generator, since Sionna hands out rays in no other way."""

    def __init__(self, model: Any) -> None:
        name = next((name for name in _GENERATORS if hasattr(model, name)), None)
        if name is None:
            raise OSError("this release of Sionna no longer shows its rays: install sionna-no-rt 2.2 or 1.2.2")
        self._generator = getattr(model, name)
        self.seen: list[Any] = []
        object.__setattr__(model, name, self)

    def __call__(
        self,
        num_time_samples: int,
        sampling_frequency: float,
        k_factor: Any,
        rays: Any,
        topology: Any,
        c_ds: Any = None,
    ) -> tuple[Any, Any]:
        gains, delays, phases, _ = self._generator(
            num_time_samples, sampling_frequency, k_factor, rays, topology, c_ds, debug=True
        )
        sight_share = k_factor / (k_factor + 1)
        self.seen = [
            *(rays.powers, rays.delays, phases[..., 0], rays.zoa, rays.aoa, rays.zod, rays.aod),
            *(topology.los_zoa, topology.los_aoa, topology.los_zod, topology.los_aod),
            *(sight_share, topology.los, topology.distance_3d, topology.velocities),
            0 * k_factor if c_ds is None else c_ds,
        ]
        return gains, delays


Model = Callable[[int], tuple[Clusters, torch.Tensor, torch.Tensor]]


@lru_cache(maxsize=8)
def cluster_model(name: str, radio: Radio, count: int, device: torch.device) -> Model:
    """From a seed to the clusters of `count` drops, with Sionna's own path gains and delays at time zero."""
    tr38901 = phy.channel.tr38901
    antenna = build(tr38901.AntennaArray, 1, 1, "single", "V", "omni", radio.carrier_hz, device=device)
    common: dict[str, Any] = {"carrier_frequency": radio.carrier_hz, "direction": "downlink", **TR38901_RELEASE}
    common |= {"ut_array": antenna, "bs_array": antenna, "device": device}
    speed_mps = radio.speed_mps or 0.0
    if name.startswith("cdl"):
        common |= {"min_speed": speed_mps, "max_speed": speed_mps}
        model = build(tr38901.CDL, name[-1].upper(), radio.delay_spread_ns * 1e-9, **common)
    else:
        kind = tr38901.UMi if name == "umi" else tr38901.UMa
        model = build(kind, o2i_model="low", enable_pathloss=False, enable_shadow_fading=False, **common)
    recorder = _Recorder(model)
    layout = open_ground(radio)
    rows = (layout.device_m, layout.server_m, (0, 0, 0), (0, 0, 0), (speed_mps, 0, 0))
    topology = [torch.tensor(row, dtype=torch.float32).repeat(count, 1, 1) for row in rows]
    topology.append(torch.zeros(count, 1))  # Outdoors.

    def place(*tensors: Any) -> Any:
        if not name.startswith("cdl"):
            model.set_topology(*tensors[:-1], in_state=tensors[-1] > 0)
        return tensors[0]

    def sample() -> list[Any]:
        return [*(model(count, 1, 1.0) if name.startswith("cdl") else model(1, 1.0)), *recorder.seen]

    def drop(seed: int) -> tuple[Clusters, torch.Tensor, torch.Tensor]:
        call(place, *topology, seed=derive_seed(seed, "large scale"), device=device)
        gains, delays_s, *seen = (part.to(device) for part in call(sample, seed=seed, device=device))
        return Clusters.parse(seen, count), gains.reshape(count, -1), delays_s.reshape(count, -1)

    # The first placement draws more than later ones, so no drop may be the first.
    call(place, *topology, seed=0, device=device)
    return drop


def _drops(name: str, radio: Radio, count: int, seed: int, device: torch.device) -> Drops:
    sizes = [min(_CHUNK, count - start) for start in range(0, count, _CHUNK)]
    parts = (cluster_model(name, radio, size, device)(derive_seed(seed, index))[0] for index, size in enumerate(sizes))
    return Drops.join([clusters.drops(radio.wavelength_m) for clusters in parts])


_remembered_drops = lru_cache(maxsize=16)(_drops)
surveyed_drops = lru_cache(maxsize=4)(lambda name, radio, count: _drops(name, radio, count, 0, CPU))


def sionna_drops(name: str, radio: Radio, count: int, seed: int, device: torch.device) -> Drops:
    """The rays of `count` drops. Small batches are remembered, since each message of a frame asks for them again."""
    return (_remembered_drops if count <= _CHUNK else _drops)(name, radio, count, seed, device)
