"""Tuning the identifier (Algorithm 2), and calibrating its threshold on identities that it never saw."""

import re

import torch
from torch import nn

from keygen.raw import RAW_KEY_BITS
from models.identifier import Identifier, Threshold, contrastive_loss
from models.precision import autocast
from models.text_codec import TextCodec
from sim.schemes.paper.calibration import public_thresholds
from sim.support.fitting import Schedule
from sim.training.job import Job

_SCHEDULE = Schedule(200, 2e-3)
_TEMPERATURE = 0.1
_PAIRS = 16
_COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "white", "black")
_COLOUR_WORD = re.compile(rf"\b({'|'.join(_COLOURS)})\b")


def _recoloured(texts: list[str]) -> list[str]:
    """The captions that a twin in other colours might get: a hard negative for the original."""
    order = torch.randperm(len(_COLOURS)).tolist()
    return [_COLOUR_WORD.sub(lambda word: _COLOURS[order[_COLOURS.index(word[0])]], text) for text in texts]


def train_identifier(job: Job) -> nn.Module:
    """Tune G_phi's adapters by eq. 23, on two captions of each public identity."""
    identifier = Identifier()
    pairs = job.captions("public")

    def loss(seed: int) -> torch.Tensor:
        batch = [pairs[index] for index in torch.randperm(len(pairs))[:_PAIRS]]
        batch += [_recoloured(pair) for pair in batch if _COLOUR_WORD.search(pair[0])]
        with autocast(job.device):
            features = identifier([text for pair in batch for text in pair])
        return contrastive_loss(features[0::2], features[1::2], _TEMPERATURE)

    job.fit(identifier, loss, _SCHEDULE)
    return identifier


def calibrate_threshold(job: Job) -> nn.Module:
    """The public `Threshold`, from the calibration identities' captions sent through the final text codec."""
    identifier = job.load("identifier", Identifier())
    codec = job.load("text_codec", TextCodec(RAW_KEY_BITS))
    threshold = Threshold()
    threshold.table.copy_(public_thresholds(codec, identifier, job.captions("calibration"), job.seed))
    return threshold
