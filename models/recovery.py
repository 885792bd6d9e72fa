"""Painting a removed object back by diffusion (eqs. 9, 11 and 35-37)."""

from collections.abc import Callable, Sequence
from typing import Protocol

import torch

from models.crops import Window, dilate
from models.denoiser import Denoiser, Guidance, make_scheduler
from models.likeness import CANVAS, SLOTS, Likenesses, arrange
from models.precision import autocast

FRINGE_PIXELS = 2  # The codec smears the fill colour this far out of the hole, so this much more is repainted.
_BATCH = 15


class Recoverer(Protocol):
    """Fills the holes of received images. A class of yours is built with the database, and runs at the server."""

    def recover(
        self,
        images: torch.Tensor,
        masks: torch.Tensor,
        captions: Sequence[str],
        identities: torch.Tensor | None,
        generator: torch.Generator,
    ) -> torch.Tensor:
        """Images [count, 3, height, width] in [0, 1], with an object painted into each hole.

        `images` are the decoded pictures, of the same shape and range. `masks` is boolean [count, height, width], true
        in the holes that the receiver found. `captions` holds the receiver's reading of each picture's caption.
        `identities` is integer [count], each a place in the database, or None where no identity is known.
        Draw all random numbers from `generator`, which is on the CPU, so that a seed fixes the result.
        """


class DiffusionRecoverer:
    """Deterministic sampling that puts the received background back after every step. Eve has no `gallery`."""

    def __init__(
        self,
        denoiser: Denoiser,
        prompts: Callable[[Sequence[str]], torch.Tensor],
        steps: int,
        gallery: Likenesses | None = None,
    ) -> None:
        self.denoiser = denoiser
        self._prompts = prompts
        self._gallery = gallery
        self._scheduler = make_scheduler()
        self._scheduler.set_timesteps(steps)

    def recover(
        self,
        images: torch.Tensor,
        masks: torch.Tensor,
        captions: Sequence[str],
        identities: torch.Tensor | None,
        generator: torch.Generator,
    ) -> torch.Tensor:
        """See `Recoverer.recover`. Each object is painted in a square of side `CANVAS`, and scaled to its hole."""
        windows = [Window.around(mask) for mask in masks]
        holes = dilate(masks, FRINGE_PIXELS)[:, None]
        layers = torch.cat([2 * images - 1, masks[:, None], holes], 1)
        canvas = torch.stack([window.cut(item, CANVAS) for window, item in zip(windows, layers, strict=True)])
        background, mask, hole = canvas.split([3, 1, 1], 1)
        likenesses = canvas.new_zeros(len(images), SLOTS, 4, CANVAS, CANVAS)
        for index, identity in enumerate([] if identities is None else identities.tolist()):
            assert self._gallery is not None
            likenesses[index] = arrange(self._gallery(identity)[None].to(canvas), mask[index, None])[0]
        noise = torch.randn(background.shape, generator=generator).to(images.device)
        columns = (noise, background, mask, hole, likenesses, self._prompts(captions))
        batches = zip(*(column.split(_BATCH) for column in columns), strict=True)
        painted = torch.cat([self._sample(start, Guidance(*rest)) for start, *rest in batches])
        placed = [window.place(item, *masks.shape[1:]) for window, item in zip(windows, painted, strict=True)]
        return torch.where(holes, (torch.stack(placed) / 2 + 0.5).clamp(0, 1), images)

    def _sample(self, noise: torch.Tensor, guidance: Guidance) -> torch.Tensor:
        generated = noise
        for timestep in self._scheduler.timesteps:
            retained = self._scheduler.add_noise(guidance.background, noise, timestep)  # Eq. 35.
            blended = torch.where(guidance.hole > 0, generated, retained)  # Eqs. 36 and 37.
            with autocast(noise.device):
                clean = self.denoiser(blended, timestep, guidance)
            generated = self._scheduler.step(clean, timestep, blended).prev_sample
        return generated
