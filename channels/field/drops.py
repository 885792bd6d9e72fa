"""Realizations of a channel that is made of rays."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import torch

from channels.field.pairs import Pair
from channels.geometry import ANTENNA_SPACING_WAVELENGTHS


def unit_vectors(zenith: torch.Tensor, azimuth: torch.Tensor) -> torch.Tensor:
    """[..., 3] for angles [...] in radians."""
    return torch.stack([zenith.sin() * azimuth.cos(), zenith.sin() * azimuth.sin(), zenith.cos()], -1)


def phasors(cycles: torch.Tensor) -> torch.Tensor:
    """exp(2 pi i cycles)."""
    phase = 2 * torch.pi * cycles
    return torch.complex(phase.cos(), phase.sin())


@dataclass(frozen=True)
class Drops:
    """Rays [drops, paths, rays]; those of one path share its delay. An axis of 1 drop serves all."""

    gains: torch.Tensor
    """Complex, while nothing moves. Rays that only fill up a path have 0."""
    scattered: torch.Tensor
    """The mean power that moving scatterers would renew if all moved. A line of sight has none."""
    at_device: torch.Tensor
    """Unit vectors [..., 3] along which the rays leave the device, whose heading is x."""
    at_server: torch.Tensor
    delays_s: torch.Tensor
    """[drops, paths]."""

    @classmethod
    def join(cls, parts: Sequence["Drops"]) -> "Drops":
        return cls(*(torch.cat([getattr(part, item.name) for part in parts]) for item in fields(cls)))

    def take(self, chosen: slice | torch.Tensor) -> "Drops":
        """Some of the drops."""
        columns = (getattr(self, item.name) for item in fields(self))
        return Drops(*(column if len(column) == 1 else column[chosen] for column in columns))

    def cpu(self) -> "Drops":
        return Drops(*(getattr(self, item.name).cpu() for item in fields(self)))

    def steady(self, stirred_share: float) -> torch.Tensor:
        """The gains that remain when moving scatterers take this share of every path but a line of sight."""
        return self.gains * (1 - stirred_share * self.scattered.any(-1, keepdim=True)).sqrt()

    def turns(self, pairs: Sequence[Pair]) -> torch.Tensor:
        """[drops, paths, rays, pairs]: the factor on each ray between these antennas, at time zero."""
        device_sides = self.at_device.new_tensor([pair.device_side for pair in pairs])
        server_sides = self.at_device.new_tensor([pair.server_side for pair in pairs])
        server_sides[:, 1] += (
            self.at_device.new_tensor([pair.server_antenna for pair in pairs]) * ANTENNA_SPACING_WAVELENGTHS
        )
        return phasors(self.at_device @ device_sides.T + self.at_server @ server_sides.T)
