"""Painting a removed object back by diffusion (eqs. 9, 11 and 35-37)."""

from collections.abc import Sequence
from typing import Protocol

import torch

from models.crops import Window, dilate
from models.denoiser import CANVAS, Denoiser, Guidance, make_scheduler
from models.precision import autocast

SAMPLING_STEPS = 4
_FRINGE_PIXELS = 2  # The codec smears the fill colour this far out of the hole, so this much more is repainted.


class Recoverer(Protocol):
    """Fills the holes of received images."""

    def recover(
        self,
        images: torch.Tensor,
        masks: torch.Tensor,
        captions: Sequence[str],
        identities: torch.Tensor | None,
        generator: torch.Generator,
    ) -> torch.Tensor:
        """Images [count, 3, height, width] with an object painted into each of the boolean `masks`.

        `identities` holds a database index for each image, or is None for a party with no database.
        """


def layers_of(image: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """[5, height, width]: the image in [-1, 1], its mask, and the hole to paint."""
    return torch.cat([2 * image - 1, mask[None], dilate(mask[None], _FRINGE_PIXELS)])


def likeness(image: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """One view's share of a portrait (see `Guidance`): [4, CANVAS, CANVAS]."""
    return Window.around(mask).cut(torch.cat([(2 * image - 1) * mask, mask[None]]), CANVAS)


class DiffusionRecoverer:
    """Deterministic sampling that puts the received background back after every step."""

    def __init__(self, denoiser: Denoiser, portraits: torch.Tensor | None = None, steps: int = SAMPLING_STEPS) -> None:
        self._denoiser, self._portraits = denoiser, portraits
        self._scheduler = make_scheduler()
        self._scheduler.set_timesteps(steps)

    @torch.no_grad()
    def recover(
        self,
        images: torch.Tensor,
        masks: torch.Tensor,
        captions: Sequence[str],
        identities: torch.Tensor | None,
        generator: torch.Generator,
    ) -> torch.Tensor:
        windows = [Window.around(mask) for mask in masks]
        layers = torch.stack([layers_of(image, mask) for image, mask in zip(images, masks, strict=True)])
        canvas = torch.stack([window.cut(item, CANVAS) for window, item in zip(windows, layers, strict=True)])
        portrait = canvas.new_zeros(len(images), 4, CANVAS, CANVAS)
        if identities is not None and self._portraits is not None:
            portrait = self._portraits.to(images.device)[identities]
        with autocast(images.device):
            text = self._denoiser.read(captions)
        background, mask, hole = canvas.split([3, 1, 1], 1)
        painted = self._sample(Guidance(background, mask, hole, portrait, text), generator)
        placed = torch.stack(
            [window.place(item, *masks.shape[1:]) for window, item in zip(windows, painted, strict=True)]
        )
        return torch.where(layers[:, 4:] > 0, (placed / 2 + 0.5).clamp(0, 1), images)

    def _sample(self, guidance: Guidance, generator: torch.Generator) -> torch.Tensor:
        noise = torch.randn(guidance.background.shape, generator=generator).to(guidance.background.device)
        generated = noise
        for timestep in self._scheduler.timesteps:
            retained = self._scheduler.add_noise(guidance.background, noise, timestep)  # Eq. 35.
            blended = torch.where(guidance.hole > 0, generated, retained)  # Eqs. 36 and 37.
            with autocast(noise.device):
                clean = self._denoiser(blended, timestep, guidance)
            generated = self._scheduler.step(clean, timestep, blended).prev_sample
        return generated
