"""What a data set is made of."""

from dataclasses import dataclass, replace

import torch
import torch.nn.functional as F

REFERENCES_PER_IDENTITY = 3


@dataclass(frozen=True)
class View:
    """One picture: `image` is [3, height, width] in [0, 1]; `mask` is [height, width], true on the object.

    Where a segmenter made `mask` although the true one is known, the referee alone gets that as `truth`.
    """

    image: torch.Tensor
    mask: torch.Tensor
    truth: torch.Tensor | None = None

    @property
    def region(self) -> torch.Tensor:
        """The privacy region, boolean [height, width]: the best mask there is, or all if no object was found."""
        mask = self.mask if self.truth is None else self.truth
        return mask if mask.any() else ~mask

    def padded(self, height: int, width: int) -> "View":
        """In the middle of a larger frame of this many pixels, with the edge pixels repeated."""
        rows = height - self.mask.shape[0]
        columns = width - self.mask.shape[1]
        padding = (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2)
        truth = None if self.truth is None else F.pad(self.truth, padding)
        return View(F.pad(self.image, padding, mode="replicate"), F.pad(self.mask, padding), truth)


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

    def enrolled(self, count: int = REFERENCES_PER_IDENTITY) -> "Subject":
        """With its first `count` references alone."""
        return replace(self, views=self.references[:count])


def stack_views(views: list[View]) -> tuple[torch.Tensor, torch.Tensor]:
    """Images [count, 3, height, width] and masks [count, height, width] of equally sized views."""
    return torch.stack([view.image for view in views]), torch.stack([view.mask for view in views])
