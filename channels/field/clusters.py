"""From the clusters that Sionna draws to rays: step 11 of TR 38.901, for vertical omnidirectional antennas."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F

from channels.field.drops import Drops, phasors, unit_vectors

# Table 7.5-5: in a cell, each ray of the two strongest clusters belongs to one of three sub-clusters.
_SUB_CLUSTER_OF_RAY = (0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 0, 0)
_SUB_CLUSTER_DELAY = 1.28  # In delay spreads of a cluster.


def _heading_along_x(directions: torch.Tensor, velocities: torch.Tensor) -> torch.Tensor:
    """`directions` [drops, paths, rays, 3], mirrored so that each drop's velocity, if it has one, lies along x."""
    headings = F.normalize(velocities, dim=-1)
    mirror = F.normalize(headings - headings.norm(dim=-1, keepdim=True) * headings.new_tensor([1, 0, 0]), dim=-1)
    return directions - 2 * (directions * mirror[:, None, None]).sum(-1, keepdim=True) * mirror[:, None, None]


@dataclass(frozen=True)
class Clusters:
    """Clusters [drops, clusters] of rays [drops, clusters, rays], and each drop's line of sight [drops]."""

    powers: torch.Tensor
    delays_s: torch.Tensor
    phases: torch.Tensor
    at_device: torch.Tensor
    at_server: torch.Tensor
    sight_at_device: torch.Tensor
    sight_at_server: torch.Tensor
    sight_power: torch.Tensor
    distance_m: torch.Tensor
    velocities: torch.Tensor
    cluster_spread_s: torch.Tensor
    """0 where clusters are not split."""

    @classmethod
    def parse(cls, seen: Sequence[torch.Tensor], count: int) -> "Clusters":
        """From Sionna's tensors, in the order in which `cluster_models` records them."""
        powers, delays_s, phases, *angles = (part[:, 0, 0] for part in seen[:11])
        directions = [unit_vectors(*pair) for pair in zip(angles[::2], angles[1::2], strict=True)]
        share, sighted, distance_m, velocities, spread_s = (part.reshape(count, -1).squeeze(1) for part in seen[11:])
        return cls(powers, delays_s, phases, *directions, share * sighted, distance_m, velocities, spread_s)  # type: ignore[call-arg]

    def _scattered_paths(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """For each path: its cluster [drops, paths], which rays it has [drops, paths, rays], and its further delay."""
        count, clusters, rays = self.phases.shape
        cluster = torch.arange(clusters, device=self.powers.device).expand(count, -1)
        part = torch.zeros_like(cluster)
        members = torch.ones(count, clusters, rays, dtype=torch.bool, device=cluster.device)
        if self.cluster_spread_s.any():
            strongest = self.powers.topk(2).indices
            cluster = torch.cat([cluster, strongest, strongest], 1)
            part = torch.cat([part, torch.full_like(strongest, 1), torch.full_like(strongest, 2)], 1)
            split = (cluster[..., None] == strongest[:, None]).any(-1, keepdim=True)
            members = ~split | (part[..., None] == part.new_tensor(_SUB_CLUSTER_OF_RAY))
        return cluster, members, part * _SUB_CLUSTER_DELAY * self.cluster_spread_s[:, None]

    def drops(self, wavelength_m: float) -> Drops:
        """The last path is the line of sight. Paths with no power are given no delay."""
        cluster, members, later_s = self._scattered_paths()
        chosen = (torch.arange(len(cluster), device=cluster.device)[:, None], cluster)
        rays = members.shape[-1]
        powers = (self.powers[chosen] * (1 - self.sight_power[:, None]))[..., None] * members / rays
        sight = self.sight_power.sqrt() * phasors((-self.distance_m / wavelength_m).frac())
        gains = torch.cat(
            [torch.polar(powers.sqrt(), self.phases[chosen]), F.pad(sight[:, None, None], (0, rays - 1))], 1
        )
        at_device, at_server = (
            torch.cat([scattered[chosen], straight[:, None, None].expand(-1, 1, rays, -1)], 1)
            for scattered, straight in ((self.at_device, self.sight_at_device), (self.at_server, self.sight_at_server))
        )
        delays_s = F.pad((self.delays_s[chosen] + later_s) * powers.any(-1), (0, 1))
        return Drops(
            gains, F.pad(powers, (0, 0, 0, 1)), _heading_along_x(at_device, self.velocities), at_server, delays_s
        )
