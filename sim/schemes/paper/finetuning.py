"""Algorithm 4: a copy of the public diffusion model, fine-tuned on a database. Only the `paper` scheme needs it."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import nn

from models.denoiser import Denoiser
from models.latent_diffusion import LatentDiffusion, LatentRecoverer
from models.likeness import likeness, portrait
from models.painting import distorted, distortions, draw, painting_loss
from models.prompts import PromptReader
from models.recovery import DiffusionRecoverer, Recoverer
from models.store import trainable_state
from sim.blocks.choices import OUR_RECOVERER
from sim.blocks.toolkit import Toolkit
from sim.data.database import Database, views_in
from sim.schemes.setup import SAMPLING_STEPS
from sim.support.fitting import Loss, Schedule, fit
from sim.support.hashes import fingerprint

VERSION = 2  # Raise it with any change to fine-tuning, so that cached models are remade.
_STEPS_PER_IDENTITY = 12
_LEARNING_RATE = 3e-4
_BATCH = 8
_STAND_IN_DISTORTION = 0.1
_LATENT_STEPS_PER_IDENTITY = 200
_LATENT_LEARNING_RATE = 1e-6  # The paper's.


@dataclass(frozen=True)
class FineTuned:
    """The server's painter, and the loss at each step of its making."""

    recoverer: Recoverer
    losses: torch.Tensor


def portrait_painter(denoiser: Denoiser, prompts: PromptReader, database: Database) -> DiffusionRecoverer:
    """The paper's server's painter. Of the identity that was named it sees only a portrait, and no single reference."""
    return DiffusionRecoverer(
        denoiser, prompts, SAMPLING_STEPS, lambda identity: portrait(database[identity].likenesses())
    )


def _portrait_loss(denoiser: Denoiser, database: Database, toolkit: Toolkit) -> Loss:
    """Each reference is painted from its caption, and from a portrait made of the identity's other references."""
    closeups = [entry.closeups().to(toolkit.device) for entry in database]
    texts = [toolkit.networks.prompts(entry.captions) for entry in database]

    def example(identity: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        target, *others = torch.randperm(len(closeups[identity])).tolist()
        guides = others or [target]
        guide_views = closeups[identity][guides]
        if not others:  # A portrait of the target itself would teach copying, so it stands in for another view.
            guide_views = distorted(guide_views, distortions(guide_views, _STAND_IN_DISTORTION))
        return closeups[identity][target], portrait(likeness(guide_views)), texts[identity][guides[0]]

    def loss(seed: int) -> torch.Tensor:
        examples = map(example, torch.randint(len(database), (_BATCH,)).tolist())
        target, known, text = (torch.stack(column) for column in zip(*examples, strict=True))
        target = distorted(target, distortions(target, 0.015))
        # A background in new colours each time cannot be learned as a sign of the view that it belongs to.
        target[:, :3] = torch.lerp(
            target[:, torch.randperm(3)] * (0.6 + 0.4 * draw(target)), target[:, :3], target[:, 3:]
        )
        target = torch.where(draw(target) < 0.5, target, target.flip(-1))
        return painting_loss(denoiser, target, target[:, 3:], known, text)

    return loss


def _latent_loss(model: LatentDiffusion, database: Database, device: torch.device) -> Loss:
    examples = [
        (view.image[None], [caption], torch.tensor([identity]))
        for identity, entry in enumerate(database)
        for view, caption in zip(entry.views, entry.captions, strict=True)
    ]

    def loss(seed: int) -> torch.Tensor:
        image, caption, identity = examples[int(torch.randint(len(examples), ()))]
        return model.loss(image.to(device), caption, identity)

    return loss


def fine_tune(database: Database, toolkit: Toolkit, seed: int, steps: int | None = None) -> FineTuned:
    """Train, or recall, the server's copy of the chosen recoverer. By default the steps grow with the database."""
    name = toolkit.choices.model("recoverer")
    model: nn.Module
    if name == OUR_RECOVERER:
        model = denoiser = toolkit.networks.denoiser()
        steps_per_identity = _STEPS_PER_IDENTITY
        rate = _LEARNING_RATE
        origin = toolkit.networks.store.sha256("denoiser")
        loss = _portrait_loss(denoiser, database, toolkit)
        recoverer: Recoverer = portrait_painter(denoiser, toolkit.networks.prompts, database)
    else:
        model = latent = LatentDiffusion(name).to(toolkit.device).eval()
        steps_per_identity = _LATENT_STEPS_PER_IDENTITY
        rate = _LATENT_LEARNING_RATE
        origin = fingerprint(*trainable_state(latent).values())
        loss = _latent_loss(latent, database, toolkit.device)
        recoverer = LatentRecoverer(latent)
    schedule = Schedule(steps_per_identity * len(database) if steps is None else steps, rate)
    if schedule.steps == 0:
        return FineTuned(recoverer, torch.zeros(0))
    pixels = (tensor for view in views_in(database) for tensor in (view.image, view.mask))
    key = fingerprint(VERSION, origin, schedule, seed, [entry.captions for entry in database], *pixels)
    train = partial(fit, model, loss, schedule, label="Fine-tuning", seed=seed, key=key, cache=toolkit.memory.cache)
    return FineTuned(recoverer, toolkit.memory.train_once("enrolments", key, model, train))
