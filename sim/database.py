"""The server's privacy database, and the diffusion model fine-tuned on it (Algorithm 4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from models.captioner import Captioner
from models.denoiser import Denoiser
from models.recovery import likeness
from models.store import WeightStore, load_own_state, own_state
from sim.cache import Tensors, cached_tensors, fingerprint
from sim.fitting import Schedule, fit
from sim.painting import PaintingLoss
from sim.scenes.views import View

ENROLMENT_VERSION = 1  # Raise it with any change to enrolling, so that cached enrolments are remade.
_STEPS_PER_IDENTITY = 25
_LEARNING_RATE = 4e-4


@dataclass(frozen=True)
class Database:
    """For each identity, its references' captions and its portrait; and the model that has learned them all."""

    captions: list[list[str]]
    portraits: torch.Tensor
    denoiser: Denoiser


def enrol(
    references: Sequence[Sequence[View]], captioner: Captioner, store: WeightStore, seed: int, device: torch.device
) -> Database:
    """A database of these identities' reference views. The public model is copied, never changed."""
    views = [view for group in references for view in group]
    texts = iter(captioner.caption([view.image for view in views]))
    captions = [[next(texts) for _ in group] for group in references]
    denoiser = store.load("denoiser", Denoiser()).to(device)
    schedule = Schedule(_STEPS_PER_IDENTITY * len(references), _LEARNING_RATE)
    pixels = (tensor for view in views for tensor in (view.image, view.mask))
    key = fingerprint(ENROLMENT_VERSION, store.sha256("denoiser"), schedule, seed, device, captions, *pixels)

    def fine_tune() -> Tensors:
        fit(denoiser, PaintingLoss(denoiser, references, captions), schedule, label="Enrolling", seed=seed, key=key)
        return own_state(denoiser)

    load_own_state(denoiser, cached_tensors("enrolments", key, fine_tune))
    portraits = [torch.stack([likeness(view.image, view.mask) for view in group]).mean(0) for group in references]
    return Database(captions, torch.stack(portraits), denoiser)
