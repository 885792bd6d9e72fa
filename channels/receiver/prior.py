"""What a receiver knows of a hop before it hears anything."""

from dataclasses import dataclass

import torch

_FADE = 0.1  # Of the mean power. Errors count most in fades, down to about this depth.


@dataclass(frozen=True)
class Variance:
    """The variance of an error, as a floor and a share of the channel's power over all antennas.

    Independent fading gives a floor. A turn that all paths have in common gives a share, which spares the fades.
    """

    floor: torch.Tensor
    share: torch.Tensor

    def __call__(self, power: torch.Tensor) -> torch.Tensor:
        return torch.addcmul(self.floor, self.share, power)

    @classmethod
    def fit(cls, squared_errors: torch.Tensor, powers: torch.Tensor) -> "Variance":
        """The line through samples [..., n] that gives an equalizer's mean error, and is nowhere negative."""
        weights = fade_weights(powers)
        mean_power, mean_error = ((weights * values).sum(-1) for values in (powers, squared_errors))
        centred = powers - mean_power[..., None]
        slope = (weights * centred * squared_errors).sum(-1) / ((weights * centred.square()).sum(-1) + 1e-6)
        share = slope.clamp(min=0).minimum(mean_error / mean_power)
        return cls((mean_error - share * mean_power).clamp(min=0), share)


def fade_weights(powers: torch.Tensor) -> torch.Tensor:
    """How much each of the samples [..., n] with these channel powers adds to an equalizer's error. They sum to 1."""
    weights = powers / (powers + _FADE * powers.mean(-1, keepdim=True)).square()
    return weights / weights.sum(-1, keepdim=True)


@dataclass(frozen=True)
class Ageing:
    """Gains as their pilot's times `correlation`, plus `drift`. The first axis is the age, or else the block."""

    correlation: torch.Tensor
    drift: Variance

    def at(self, ages: torch.Tensor) -> "Ageing":
        """The values [blocks, 1, 1] for blocks of these ages."""
        correlation, floor, share = (
            values.to(ages.device)[ages, None, None]
            for values in (self.correlation, self.drift.floor, self.drift.share)
        )
        return Ageing(correlation, Variance(floor, share))


@dataclass(frozen=True)
class Interference:
    """What other symbols add to a sample."""

    in_data: Variance
    in_first_pilot: float
    """The mean power. Silence comes before this pilot, and data before all later ones."""
    in_later_pilots: float

    def in_pilots(self, slots: int) -> torch.Tensor:
        """[slots, 1, 1]."""
        return torch.tensor([self.in_first_pilot] + [self.in_later_pilots] * (slots - 1))[:, None, None]


@dataclass(frozen=True)
class Prior:
    """A hop's statistics. Each is None where the hop has no such effect."""

    ageing: Ageing | None
    interference: Interference | None
