"""The bottleneck's terms of eq. 33, on episodes of public identities."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import torch
import torch.nn.functional as F
from torch import nn

from models.bottleneck import Conditional, Whitener, task_loss
from models.identifier import Identifier
from models.text_codec import TextCodec
from models.text_layers import SENDERS, meaning
from sim.scoring.information import WIDTH
from sim.support.fitting import Loss, Schedule
from sim.training.conditions import PAPER_POINT
from sim.training.corpus import modulated

CONDITIONALS = Schedule(200, 3e-2)  # For `Bottleneck.fitting_loss`.
_EPISODE = 24
_PAIRS = tuple(combinations(range(SENDERS), 2))


@dataclass(frozen=True)
class Objective:
    """The weights of the bottleneck's terms."""

    mu: float
    gamma: float

    def bottleneck(self, terms: dict[str, torch.Tensor]) -> torch.Tensor:
        """mu (L_task + gamma L_red)."""
        return self.mu * (terms["task"] + self.gamma * terms["redundancy"])

    def fitting(self, terms: dict[str, torch.Tensor]) -> torch.Tensor:
        """The term that fits q_omega. Adam ignores its scale, which only keeps it from setting the clipping."""
        return 0.01 * terms["likelihood"]


class Bottleneck(nn.Module):
    """Holds what only training needs: the head into G_phi's space, and a q_omega for each pair of devices.

    The penalty falls on decrypted features. Under independent keys, ciphertexts are independent whatever gamma is.
    """

    def __init__(self, codec: TextCodec, identifier: Identifier, captions: Sequence[Sequence[str]]) -> None:
        """`captions` holds two views of each identity."""
        super().__init__()
        texts = [text for pair in captions for text in pair]
        self._ids = codec.encoder.tokenize(texts).unflatten(0, (-1, 2))
        self._features = codec.encoder.features(self._ids.flatten(0, 1)).unflatten(0, (-1, 2))
        self._words = self._ids.unique()
        with torch.no_grad():
            self._references = identifier(texts).unflatten(0, (-1, 2))
        clean = codec.decoder.reader.embeddings[self._ids].mean(2).flatten(0, 1)
        self.whitener = Whitener(clean, WIDTH)
        self._wide = Whitener(clean, 4 * WIDTH)
        self.head = nn.Linear(self._wide.basis.shape[1], self._references.shape[-1])
        with torch.no_grad():  # The head starts as the least-squares map from clean captions.
            self.head.weight.copy_(self._references.flatten(0, 1).T @ self._wide(clean) / len(clean))
            self.head.bias.copy_(self._references.mean((0, 1)))
        self.conditionals = nn.ModuleList(Conditional(self.whitener.basis.shape[1]) for _ in _PAIRS)

    def fitting_loss(self, codec: TextCodec) -> Loss:
        """The loss that brings q_omega up to date with a codec, before it is trusted."""
        return lambda seed: self(codec, seed)["likelihood"]

    def forward(self, codec: TextCodec, seed: int) -> dict[str, torch.Tensor]:
        """`task` (eq. 25) and `redundancy` (eq. 32, from one pair at random), and the `likelihood` that fits q."""
        encoder = codec.encoder
        reader = codec.decoder.reader
        pair = int(torch.randint(len(_PAIRS), ()))
        identities = torch.randperm(len(self._ids))[:_EPISODE, None]
        views = torch.rand(len(identities), 2).argsort()
        senders = torch.tensor(_PAIRS[pair], device=self._ids.device).repeat(len(identities))
        ids = self._ids[identities, views].flatten(0, 1)
        features = self._features[identities, views].flatten(0, 1)
        sent = modulated(encoder, ids, features, senders, PAPER_POINT, seed)
        heard = sent.air.data.send(sent.symbols, PAPER_POINT.snr_db)
        logits = reader(heard.symbols, heard.error_variance, sent.server_key, senders, self._words)
        decrypted = meaning(logits, reader.embeddings[self._words]).unflatten(0, (-1, 2))

        # Standardizing stops the codec from lowering the estimate by mere scale.
        u, v = (F.batch_norm(part, None, None, training=True) for part in self.whitener(decrypted).unbind(1))
        conditional = self.conditionals[pair]
        assert isinstance(conditional, Conditional)
        likelihood = conditional.loss(u.detach(), v.detach())
        conditional.requires_grad_(False)  # Only the codec may lower vCLUB.
        redundancy = len(_PAIRS) * conditional.information(u, v).mean()
        conditional.requires_grad_(True)
        task = task_loss(self.head(self._wide(decrypted)), self._references[identities, 1 - views])
        return {"task": task, "redundancy": redundancy, "likelihood": likelihood}
