"""Identification from captions (eqs. 20-23)."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from sentence_transformers import SentenceTransformer
from torch import nn

from models.adapters import add_adapters
from models.hub import load_pretrained

SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 128


def load_sentence_model() -> Any:
    """The pretrained sentence encoder, frozen."""
    return load_pretrained(SentenceTransformer, SENTENCE_MODEL, device="cpu").requires_grad_(False)


def each_once(read: Callable[[list[str]], torch.Tensor], texts: Sequence[str]) -> torch.Tensor:
    """`read(texts)`, worked out for each distinct text, a batch at a time."""
    distinct, places = np.unique(np.array(texts, dtype=object), return_inverse=True)
    parts = [read(distinct[start : start + _BATCH].tolist()) for start in range(0, len(distinct), _BATCH)]
    return torch.cat(parts)[places]


class Identifier(nn.Module):
    """G_phi: the sentence encoder, with adapters that are tuned to tell identities apart."""

    def __init__(self) -> None:
        super().__init__()
        self.sentences = load_sentence_model()
        add_adapters(self.sentences, ["query", "value", "dense"], rank=4)

    def forward(self, texts: Sequence[str]) -> torch.Tensor:
        """Unit vectors [count, 384] (eq. 20)."""
        return each_once(self._features, texts)

    def _features(self, texts: list[str]) -> torch.Tensor:
        tokens = self.sentences.tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        return F.normalize(self.sentences(dict(tokens.to(self.sentences.device)))["sentence_embedding"].float())


def match_scores(queries: torch.Tensor, references: torch.Tensor) -> torch.Tensor:
    """Eqs. 21-22: for each identity, the mean over devices of the best cosine among its references.

    `queries` is [scenes, devices, width] and `references` [identities, views, width]; the result [scenes, identities].

    >>> references = torch.tensor([[[1.0, 0.0]], [[0.0, 1.0]]])
    >>> match_scores(torch.tensor([[[0.0, 1.0]]]), references).tolist()
    [[0.0, 1.0]]
    """
    return torch.einsum("snd,imd->sinm", queries, references).amax(-1).mean(-1)


def contrastive_loss(anchors: torch.Tensor, positives: torch.Tensor, temperature: float) -> torch.Tensor:
    """Eq. 23, with each of the unit vectors as the anchor in turn and left out of its own sum."""
    features = torch.cat([anchors, positives])
    logits = (features @ features.T / temperature).fill_diagonal_(-torch.inf)
    return F.cross_entropy(logits, torch.arange(len(features), device=features.device).roll(len(anchors)))


class Threshold(nn.Module):
    """The least best score at which a scene counts as private, by number of devices and by SNR.

    Noise garbles captions into ones that match nothing, so one fixed threshold would clear private scenes.
    """

    DEVICES = (1, 2, 3)
    SNRS_DB = (-6.0, -3.0, 0.0, 3.0, 6.0, 9.0, 12.0, 18.0)

    def __init__(self) -> None:
        super().__init__()
        self.table = nn.Buffer(torch.zeros(len(self.DEVICES), len(self.SNRS_DB)))

    def forward(self, devices: int, snrs_db: torch.Tensor) -> torch.Tensor:
        """A threshold [scenes] for each of `snrs_db` [scenes]. More than three `devices` are treated as three."""
        row = self.table[min(devices, len(self.table)) - 1]
        return torch.as_tensor(np.interp(snrs_db.cpu().numpy(), self.SNRS_DB, row.cpu().numpy())).to(snrs_db)
