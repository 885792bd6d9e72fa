"""Tuning the identifier (Algorithm 2), and calibrating its threshold on identities that it never saw."""

import re
from itertools import combinations

import torch
from torch import nn

from channels.seeds import derive_seed
from keygen.raw import RAW_KEY_BITS, raw_key
from models.identifier import Identifier, Threshold, contrastive_loss, match_scores
from models.precision import autocast
from models.text_codec import TextCodec
from sim.air import Air
from sim.fitting import Schedule
from sim.progress import track
from sim.scenes.views import REFERENCES_PER_IDENTITY
from sim.training.job import Job

TARGET_MISS_RATE = 0.01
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
    identifier, pairs = Identifier(), job.captions("public")

    def loss(seed: int) -> torch.Tensor:
        batch = [pairs[index] for index in torch.randperm(len(pairs))[:_PAIRS]]
        batch += [_recoloured(pair) for pair in batch if _COLOUR_WORD.search(pair[0])]
        with autocast(job.device):
            features = identifier([text for pair in batch for text in pair])
        return contrastive_loss(features[0::2], features[1::2], _TEMPERATURE)

    job.fit(identifier, loss, _SCHEDULE)
    return identifier


@torch.no_grad()
def calibrate_threshold(job: Job) -> nn.Module:
    """At each SNR on `awgn`, the score that all but `TARGET_MISS_RATE` of private scenes reach.

    Every way to split an identity's views into references and queries counts as a scene.
    """
    identifier = job.store.load("identifier", Identifier()).to(job.device)
    codec = job.store.load("text_codec", TextCodec(RAW_KEY_BITS)).to(job.device)
    captions = job.captions("calibration")
    texts = [text for views in captions for text in views]
    references, threshold = identifier(texts).unflatten(0, (len(captions), -1)), Threshold()
    views = range(references.shape[1])
    for column, snr_db in enumerate(track(threshold.SNRS_DB, job.name)):
        air = Air.draw("awgn", len(texts), derive_seed(job.seed, job.name, snr_db))
        probes = air.keys.probe(snr_db)
        heard = air.data.send(codec.encoder(texts, raw_key(probes.device).to(job.device)), snr_db)
        decoded = codec.decoder(heard.symbols, heard.error_variance, raw_key(probes.server).to(job.device))
        queries = identifier(decoded).view_as(references)
        for row in range(len(threshold.table)):
            best = [
                match_scores(queries[:, seen], references[:, enrolled]).amax(1)
                for enrolled in combinations(views, REFERENCES_PER_IDENTITY)
                for seen in combinations([view for view in views if view not in enrolled], row + 1)
            ]
            threshold.table[row, column] = torch.cat(best).quantile(TARGET_MISS_RATE)
    threshold.table.copy_(threshold.table.flip(1).cummin(1).values.flip(1))  # Never stricter at a lower SNR.
    return threshold
