"""The denoising objective, shared by public pretraining and by fine-tuning on a database (Algorithm 4)."""

import torch
import torch.nn.functional as F

from models.crops import grown
from models.denoiser import Denoiser, Guidance, make_scheduler
from models.likeness import CANVAS, arrange
from models.precision import autocast

_SCHEDULER = make_scheduler()
_PURE_NOISE_SHARE = 0.4  # The first step of sampling decides most, so this share of the samples is spent on it.


def draw(like: torch.Tensor, *shape: int) -> torch.Tensor:
    """Uniform numbers [len(like), *shape, 1, ...] that broadcast over `like`."""
    ones = [1] * (like.ndim - 1 - len(shape))
    return torch.rand(len(like), *shape, *ones, device=like.device)


def distortions(like: torch.Tensor, amount: float) -> torch.Tensor:
    """Random affine maps [len(like), 2, 3] near the identity."""
    return torch.eye(2, 3, device=like.device) + amount * torch.randn(len(like), 2, 3, device=like.device).clamp(-2, 2)


def distorted(closeups: torch.Tensor, maps: torch.Tensor) -> torch.Tensor:
    """Close-ups [count, 4, CANVAS, CANVAS] under affine `maps`."""
    grid = F.affine_grid(maps, list(closeups.shape), align_corners=False)
    return F.grid_sample(closeups, grid, "bicubic", align_corners=False).clamp(0, 1)


def _roughened(masks: torch.Tensor) -> torch.Tensor:
    """Masks with the wavering edges that a hole detector gives."""
    waver = F.interpolate(torch.randn(len(masks), 1, 12, 12, device=masks.device), CANVAS, mode="bilinear") * 0.25
    rough = (6 * (F.avg_pool2d(masks, 3, 1, 1) + waver.clamp(-0.35, 0.35) - 0.5) + 0.5).clamp(0, 1)
    return torch.lerp(masks, rough, draw(masks))


def _as_received(pictures: torch.Tensor, holes: torch.Tensor) -> torch.Tensor:
    """The background, blurred and blotched somewhat as the image codec leaves it."""
    outside = 1 - holes
    blurred = F.avg_pool2d(pictures * outside, 5, 1, 2) / F.avg_pool2d(outside, 5, 1, 2).clamp(min=1e-3)
    blotches = F.interpolate(torch.randn(len(pictures), 3, 12, 12, device=pictures.device), CANVAS, mode="bilinear")
    return torch.lerp(pictures, blurred, draw(pictures).sqrt()) + 0.08 * draw(pictures) ** 2 * blotches


def _root_mean(errors: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The root keeps samples that cannot be predicted from drowning those that can."""
    return ((errors.square().mean(1, keepdim=True) * weights).sum((1, 2, 3)) / weights.sum((1, 2, 3)) + 1e-4).sqrt()


def painting_loss(
    denoiser: Denoiser, closeups: torch.Tensor, removed: torch.Tensor, likenesses: torch.Tensor, text: torch.Tensor
) -> torch.Tensor:
    """The error, in colours and in edges, of painting an object back into `closeups` [count, 4, CANVAS, CANVAS].

    `removed` [count, 1, CANVAS, CANVAS] was cut out of them. `likenesses` [count, views, 4, CANVAS, CANVAS] and
    `text` [count, tokens, TEXT_WIDTH] guide the painting. The result is a scalar.
    """
    clean = 2 * closeups[:, :3] - 1
    mask = _roughened(removed)
    hole = grown(torch.maximum(mask, closeups[:, 3:]), 2)
    guidance = Guidance(_as_received(clean, hole), mask, hole, arrange(likenesses, mask), text)
    level = (torch.rand(len(clean), device=clean.device) / (1 - _PURE_NOISE_SHARE)).clamp(max=1) ** 0.7
    timesteps = (level * (len(_SCHEDULER) - 1)).long()
    noisy = _SCHEDULER.add_noise(torch.lerp(guidance.background, clean, hole), torch.randn_like(clean), timesteps)
    with autocast(clean.device):
        error = denoiser(noisy, timesteps, guidance) - clean
    weights = hole + 0.02
    edges = _root_mean(error.diff(dim=2), weights[:, :, 1:]) + _root_mean(error.diff(dim=3), weights[..., 1:])
    return (_root_mean(error, weights) + edges).mean()
