"""Pretraining the public diffusion model, which Eve and the `hardened` server use and the `paper` server fine-tunes."""

import torch
import torch.nn.functional as F
from torch import nn

from models.colours import colour_histogram
from models.crops import grown
from models.denoiser import Denoiser
from models.identifier import SENTENCE_MODEL
from models.likeness import CANVAS, SLOTS, closeup, likeness, portrait
from models.painting import distorted, distortions, draw, painting_loss
from models.prompts import PromptReader
from sim.data.render.categories import CATEGORIES
from sim.support.fitting import Schedule
from sim.support.hashes import fingerprint
from sim.training.job import CAPTIONED_VIEWS, Job

_SCHEDULE = Schedule(9_000, 1.5e-3)
_BATCH = 16
# A sample is guided by its caption alone, by a portrait too, or by separate references: these are the shares' limits.
_CAPTION_ALONE = 0.27
_PORTRAIT = 0.57


def _spread(values: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """`values` [count], shaped to broadcast over `like`. Without its unused draw, the shipped weights would differ."""
    return values.view_as(draw(like))


def _colour_maps(washed: torch.Tensor) -> torch.Tensor:
    """Matrices [count, 3, 3] that may shuffle the colour channels, and that mix them by the share `washed`."""
    ranks = 99 * draw(washed, 3)[..., 0]
    shuffled = draw(washed)[..., 0] < 0.6
    order = (torch.arange(3, device=washed.device) + ranks.where(shuffled, 0)).argsort()
    shares = (2 * draw(washed, 3, 3) + 3 * draw(washed, 1, 3)).softmax(2)
    brightness = 0.3 + 0.7 * draw(washed)
    tint = 1 - 0.5 * draw(washed, 3)
    mixes = shares * brightness * tint
    return torch.lerp(torch.eye(3, device=washed.device)[order], mixes, washed)


def _repainted(views: torch.Tensor, freely: torch.Tensor) -> torch.Tensor:
    """New identities, from close-ups [count, views, 4, ...]. Where `freely` is 1: any colours, and maybe spots."""
    colours, coverage = views.split([3, 1], 2)
    washed = freely[:, None, None] * (1.3 * draw(freely[:, None, None])).clamp(max=1)

    def recoloured(share: torch.Tensor) -> torch.Tensor:
        return torch.einsum("bij,bvjhw->bvihw", _colour_maps(share), colours)

    body = recoloured(washed)
    spot_colours = recoloured(washed)
    scenery = recoloured(washed / 2)
    count, sides = views.shape[:2]
    field = torch.randn(count, 1, 12, 12, device=views.device).repeat_interleave(sides, 0)
    zoom = (0.3 + 0.7 * draw(washed)).repeat_interleave(sides, 0) * distortions(field, 0.02)
    zoom[:, 0, 2] *= 8  # As an object turns, its spots move sideways.
    grid = F.affine_grid(zoom, [len(field), 1, CANVAS, CANVAS], align_corners=False)
    heights = F.grid_sample(field, grid, "bicubic", "border", align_corners=False).view_as(coverage)
    sharpness = 2 + 20 * draw(coverage) ** 2
    spotted = draw(coverage) < 0.3 * _spread(freely, coverage)
    spots = (sharpness * (heights - 0.4)).sigmoid().where(spotted, 0)
    return torch.cat([torch.lerp(scenery, torch.lerp(body, spot_colours, spots), coverage), coverage], 2)


def _removed(masks: torch.Tensor, loose: torch.Tensor) -> torch.Tensor:
    """What a device cuts out: the exact mask or, where `loose`, one with a margin and now and then a box."""
    kind = draw(masks)
    box = grown(masks.amax(2, keepdim=True) * masks.amax(3, keepdim=True), 4)
    wider = torch.where(kind < 0.08, box, torch.where(kind < 0.16, grown(masks, 3), grown(masks, 1)))
    return torch.where(loose[:, None, None, None], wider, masks)


def _guides(references: torch.Tensor, mode: torch.Tensor) -> torch.Tensor:
    """The likenesses that guide each sample, from close-ups [count, SLOTS, 4, ...] and its `mode` [count] in [0, 1]."""
    known = likeness(references)
    for fewer, share in ((1, 0.1), (2, 0.15)):  # Some identities have only one or two references.
        known[:, fewer:] = torch.where(draw(known) < share, known[:, :1], known[:, fewer:])
    mode = _spread(mode, known)
    return torch.where(mode < _PORTRAIT, portrait(known), known).where(mode > _CAPTION_ALONE, 0)


def train_denoiser(job: Job) -> nn.Module:
    """Few views are captioned, so each sample takes the caption of one that has much the same colours."""
    denoiser = Denoiser().to(job.device)
    subjects = job.subjects("public")
    count = job.batch(_BATCH)
    closeups = torch.stack(
        [torch.stack([closeup(view.image, view.mask) for view in subject.views]).half() for subject in subjects]
    ).to(job.device)
    captions = job.captions("public")
    texts = [text for group in captions for text in group] + [""]
    key = fingerprint(SENTENCE_MODEL, texts)
    stored = job.cache.tensors("prompts", key, lambda: {"text": PromptReader()(texts).bfloat16()})
    prompts = stored["text"].float().to(job.device)
    no_caption = len(texts) - 1
    captioned = closeups[: len(captions), CAPTIONED_VIEWS["public"]].flatten(0, 1).float()
    palette = colour_histogram(captioned[..., ::3, ::3])
    categories = torch.arange(len(captioned), device=job.device) // len(captions[0]) % len(CATEGORIES)

    def loss(seed: int) -> torch.Tensor:
        identities = torch.randint(len(closeups), (count,), device=job.device)
        mode, repaint_lot, caption_lot, margin_lot = torch.rand(4, count, device=job.device)
        has_references = mode > _CAPTION_ALONE
        order = torch.rand(count, closeups.shape[1], device=job.device).argsort()[:, : 1 + SLOTS]
        views = _repainted(closeups[identities[:, None], order].float(), ((repaint_lot < 0.5) & has_references).float())
        maps = distortions(views, 0.025).repeat_interleave(1 + SLOTS, 0) + distortions(order.flatten(), 0.008)
        maps = maps - torch.eye(2, 3, device=job.device)
        views = distorted(views.flatten(0, 1), maps).view_as(views)
        views = torch.where(draw(views) < 0.5, views, views.flip(-1))
        target = views[:, 0]
        guides = _guides(views[:, 1:], mode)

        nearness = colour_histogram(target[..., ::3, ::3]) @ palette.T
        nearness += 0.02 * torch.rand(count, len(palette), device=job.device)
        same_category = categories == identities[:, None] % len(CATEGORIES)
        nearest = torch.where(same_category, nearness + 0.02, nearness).argmax(1)
        uncaptioned = caption_lot < torch.where(has_references, 0.3, 0.08)
        text = prompts[torch.where(uncaptioned, no_caption, nearest)]
        loose = (mode > _PORTRAIT) | ((mode < _CAPTION_ALONE) & (margin_lot < 0.2))
        return painting_loss(denoiser, target, _removed(target[:, 3:], loose), guides, text)

    job.fit(denoiser, loss, _SCHEDULE)
    return denoiser
