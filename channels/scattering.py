"""Second-order statistics of the part of a channel that nobody can predict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Scattering:
    """Independent complex Gaussian modes across the band, with the predictable part projected out."""

    shapes: torch.Tensor
    """Orthonormal [subcarriers, modes]."""
    powers: torch.Tensor
    """The mean power of a probe in each mode."""
    exposure: Callable[[Sequence[float], int], torch.Tensor]
    """[distances, modes]: the share of each mode's power that a noiseless Eve could predict from that many
    wavelengths away, in placement number 0, which is where the simulation puts her, or in another. Budgets ask this
    only of a fading that is not a `Field`."""
    placements: int = 1
    """How many ways of placing her antennas `exposure` knows."""
    antennas: int = 1
    """How many of the server's antennas fade independently."""
    scan_points: int = 201
    """How finely `exposure_beyond` searches."""
    noise_margin: float = 0.0
    """Further noise, in multiples of the real one, that codes should allow for where modes are not quite Gaussian."""
    remark: str = ""
    """Why there are no modes, if there are none."""

    def exposure_beyond(self, distance_wavelengths: float) -> torch.Tensor:
        """`exposure` at Eve's best place that is no nearer. It fades in ripples, so that is within a wavelength."""
        distances = tuple(distance_wavelengths + index / (self.scan_points - 1) for index in range(self.scan_points))
        return torch.cat([self.exposure(distances, way) for way in range(self.placements)]).amax(0)

    @classmethod
    def none(cls, subcarriers: int, remark: str) -> "Scattering":
        nothing = torch.zeros(0, dtype=torch.float64)
        return cls(torch.zeros(subcarriers, 0, dtype=torch.complex64), nothing, lambda *_: nothing[None], remark=remark)


def principal_modes(covariance: torch.Tensor, without_constant: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """Eigenvectors and eigenvalues, strongest first, less those that are only rounding.

    `without_constant` first removes the all-ones direction: a line of sight across frequency, or a mean over time.
    """
    total = float(covariance.diagonal().real.sum())
    if without_constant:
        covariance = covariance - covariance.mean(0, keepdim=True)
        covariance = covariance - covariance.mean(1, keepdim=True)
    powers, shapes = torch.linalg.eigh(covariance)
    real = powers > 1e-9 * total
    return shapes[:, real].flip(1).to(torch.complex64), powers[real].flip(0)
