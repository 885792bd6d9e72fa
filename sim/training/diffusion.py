"""Pretraining the public diffusion model, which the server fine-tunes and Eve uses as it is."""

from torch import nn

from models.denoiser import Denoiser
from sim.fitting import Schedule
from sim.painting import PaintingLoss
from sim.training.job import Job

_SCHEDULE = Schedule(9_000, 1e-3)


def train_denoiser(job: Job) -> nn.Module:
    denoiser = Denoiser().to(job.device)
    views = [subject.views for subject in job.subjects("public")]
    loss = PaintingLoss(denoiser, views, job.captions("public"), anonymous_share=0.45, recoloured_share=0.6)
    job.fit(denoiser, loss, _SCHEDULE)
    return denoiser
