"""LMMSE estimation across the subcarriers of one pilot symbol."""

from functools import cached_property

import torch


class Smoother:
    """The filter for a channel with this covariance [subcarriers, subcarriers]."""

    def __init__(self, covariance: torch.Tensor) -> None:
        self.covariance = covariance

    @cached_property
    def _modes(self) -> tuple[torch.Tensor, torch.Tensor]:
        powers, shapes = torch.linalg.eigh(self.covariance)
        return powers.clamp(min=0).float(), shapes.to(torch.complex64)

    def __call__(self, least_squares: torch.Tensor, variance: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The estimate and its error variance, from LS estimates [..., subcarriers] with noise of `variance`."""
        powers, shapes = (part.to(least_squares.device) for part in self._modes)
        kept = powers / (powers + variance)
        return (least_squares @ shapes.conj() * kept) @ shapes.mT, (kept * variance) @ shapes.abs().square().mT
