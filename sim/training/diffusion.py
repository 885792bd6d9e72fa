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
from sim.support.cache import Cache
from sim.support.fitting import Schedule
from sim.support.hashes import fingerprint
from sim.training.job import CAPTIONED_VIEWS, Job

_SCHEDULE = Schedule(9_000, 1.5e-3)
_BATCH = 16
# A sample is guided by its caption alone, by a portrait too, or by separate references: these are the shares' limits.
_CAPTION_ALONE = 0.27
_PORTRAIT = 0.57


def embedded(texts: list[str], cache: Cache) -> torch.Tensor:
    """The prompts of `texts`, remembered."""
    key = fingerprint(SENTENCE_MODEL, texts)
    return cache.tensors("prompts", key, lambda: {"text": PromptReader()(texts).bfloat16()})["text"].float()


def _colour_maps(washed: torch.Tensor) -> torch.Tensor:
    """Matrices [count, 3, 3] that may shuffle the colour channels, and that mix them by the share `washed`."""
    order = (
        torch.arange(3, device=washed.device) + 99 * draw(washed, 3)[..., 0] * (draw(washed)[..., 0] < 0.6)
    ).argsort()
    mixes = (
        (2 * draw(washed, 3, 3) + 3 * draw(washed, 1, 3)).softmax(2)
        * (0.3 + 0.7 * draw(washed))
        * (1 - 0.5 * draw(washed, 3))
    )
    return torch.lerp(torch.eye(3, device=washed.device)[order], mixes, washed)


def _repainted(views: torch.Tensor, freely: torch.Tensor) -> torch.Tensor:
    """Close-ups [count, views, 4, ...] of new identities. Those repainted `freely` take any colours, and maybe spots."""
    colours, coverage = views.split([3, 1], 2)
    washed = freely[:, None, None] * (1.3 * draw(freely[:, None, None])).clamp(max=1)
    first, second, scenery = (
        torch.einsum("bij,bvjhw->bvihw", _colour_maps(share), colours) for share in (washed, washed, washed / 2)
    )
    count, sides = views.shape[:2]
    field = torch.randn(count, 1, 12, 12, device=views.device).repeat_interleave(sides, 0)
    zoom = (0.3 + 0.7 * draw(washed)).repeat_interleave(sides, 0) * distortions(field, 0.02)
    zoom[:, 0, 2] *= 8  # As an object turns, its spots move sideways.
    spots = F.grid_sample(
        field, F.affine_grid(zoom, [len(field), 1, CANVAS, CANVAS], False), "bicubic", "border", False
    )
    spots = ((2 + 20 * draw(coverage) ** 2) * (spots.view_as(coverage) - 0.4)).sigmoid()
    spots = spots * (draw(coverage) < 0.3 * freely.view_as(draw(coverage)))
    return torch.cat([torch.lerp(scenery, torch.lerp(first, second, spots), coverage), coverage], 2)


def _removed(masks: torch.Tensor, loose: torch.Tensor) -> torch.Tensor:
    """What a device cuts out: the exact mask or, where `loose`, one with a margin and now and then a box."""
    kind = draw(masks)
    box = grown(masks.amax(2, keepdim=True) * masks.amax(3, keepdim=True), 4)
    wider = torch.where(kind < 0.08, box, torch.where(kind < 0.16, grown(masks, 3), grown(masks, 1)))
    return torch.where(loose[:, None, None, None], wider, masks)


def train_denoiser(job: Job) -> nn.Module:
    """Few views are captioned, so each sample takes the caption of one that has much the same colours."""
    denoiser = Denoiser().to(job.device)
    subjects = job.subjects("public")
    count = job.batch(_BATCH)
    closeups = torch.stack(
        [torch.stack([closeup(view.image, view.mask) for view in subject.views]).half() for subject in subjects]
    ).to(job.device)
    captions = job.captions("public")
    texts = embedded([text for group in captions for text in group] + [""], job.cache).to(job.device)
    captioned = closeups[: len(captions), CAPTIONED_VIEWS["public"]].flatten(0, 1).float()
    palette = colour_histogram(captioned[..., ::3, ::3])
    kinds = torch.arange(len(captioned), device=job.device) // len(captions[0]) % len(CATEGORIES)

    def loss(seed: int) -> torch.Tensor:
        who = torch.randint(len(closeups), (count,), device=job.device)
        mode, freely, mute, loose = torch.rand(4, count, device=job.device)
        order = torch.rand(count, closeups.shape[1], device=job.device).argsort()[:, : 1 + SLOTS]
        views = _repainted(closeups[who[:, None], order].float(), ((freely < 0.5) & (mode > _CAPTION_ALONE)).float())
        maps = distortions(views, 0.025).repeat_interleave(1 + SLOTS, 0) + distortions(order.flatten(), 0.008)
        maps = maps - torch.eye(2, 3, device=job.device)
        views = distorted(views.flatten(0, 1), maps).view_as(views)
        views = torch.where(draw(views) < 0.5, views, views.flip(-1))
        target = views[:, 0]
        known = likeness(views[:, 1:])

        for fewer, share in ((1, 0.1), (2, 0.15)):  # Some identities have only one or two references.
            known[:, fewer:] = torch.where(draw(known) < share, known[:, :1], known[:, fewer:])
        how = mode.view_as(draw(known))
        known = torch.where(how < _PORTRAIT, portrait(known), known) * (how > _CAPTION_ALONE)
        nearness = colour_histogram(target[..., ::3, ::3]) @ palette.T + 0.02 * torch.rand(
            count, len(palette), device=job.device
        )
        nearest = (nearness + 0.02 * (kinds == who[:, None] % len(CATEGORIES))).argmax(1)
        text = texts[torch.where(mute < torch.where(mode > _CAPTION_ALONE, 0.3, 0.08), -1, nearest)]
        loose = (mode > _PORTRAIT) | ((mode < _CAPTION_ALONE) & (loose < 0.2))
        return painting_loss(denoiser, target, _removed(target[:, 3:], loose), known, text)

    job.fit(denoiser, loss, _SCHEDULE)
    return denoiser
