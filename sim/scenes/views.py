"""What a data set is made of."""

from dataclasses import dataclass

import torch

REFERENCES_PER_IDENTITY = 3


@dataclass(frozen=True)
class View:
    """One picture: `image` is [3, height, width] in [0, 1]; `mask` is [height, width], true on the object."""

    image: torch.Tensor
    mask: torch.Tensor


@dataclass(frozen=True)
class Subject:
    """One identity, seen from several views."""

    name: str
    views: tuple[View, ...]

    @property
    def references(self) -> tuple[View, ...]:
        """The views that may be enrolled."""
        return self.views[:REFERENCES_PER_IDENTITY]

    @property
    def queries(self) -> tuple[View, ...]:
        """The held-out views."""
        return self.views[REFERENCES_PER_IDENTITY:]


def stack_views(views: list[View]) -> tuple[torch.Tensor, torch.Tensor]:
    """Images [count, 3, height, width] and masks [count, height, width] of equally sized views."""
    return torch.stack([view.image for view in views]), torch.stack([view.mask for view in views])
