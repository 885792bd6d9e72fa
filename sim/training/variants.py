"""Variants of the trained text transceiver that Fig. 9 compares. Each is tuned from it briefly, and remembered."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import nn

from channels import Reception
from channels.seeds import seed_torch
from models.text_codec import TextCodec, TextDecoder, TextEncoder
from models.text_layers import SYMBOLS_PER_TOKEN
from sim.blocks.toolkit import Toolkit
from sim.support.fitting import History, Loss, Schedule, fit
from sim.support.hashes import fingerprint
from sim.training.bottleneck import CONDITIONALS, Bottleneck, Objective
from sim.training.corpus import Corpus
from sim.training.text import adversarial_loss, listening_loss

_VERSION = 1  # Raise it with any change here, so that remembered variants are remade.
_BOTTLENECK = Schedule(600, 1.5e-3)
_OPEN_READER = Schedule(2000, 3e-3)
_SENTENCES = 6000


def punctured(heard: Reception, kept: torch.Tensor | int) -> Reception:
    """As if only the first `kept` symbols of each token had been sent: one number, or one for each row [count, 1]."""
    sent = (torch.arange(heard.symbols.shape[1]) % SYMBOLS_PER_TOKEN < kept).to(heard.symbols.device)
    return Reception(heard.symbols * sent, heard.error_variance.where(sent, 1.0))


def _punctured_at_random(heard: Reception) -> Reception:
    return punctured(heard, torch.randint(2, 2 * SYMBOLS_PER_TOKEN, (len(heard.symbols), 1)))


@dataclass(frozen=True)
class Variants:
    """`captions` holds two views of each of some public identities."""

    toolkit: Toolkit
    captions: Sequence[Sequence[str]]
    seed: int = 0
    steps_scale: float = 1.0

    def open_eve_decoder(self) -> TextDecoder:
        """Eve's surrogate, trained on as she would be if there were no encryption."""
        decoder = self.toolkit.networks.eve_text_decoder()
        key = self._key("open")

        def train() -> History:
            seed_torch(self.seed)
            corpus = self._corpus(self.toolkit.networks.text_codec().encoder, encrypted=False)
            return self._fit(decoder.reader, listening_loss(decoder.reader, corpus), _OPEN_READER, "Training Eve", key)

        self.toolkit.memory.train_once("variants", key, decoder.reader, train)
        return decoder.eval()

    def bottlenecked(self, objective: Objective) -> TextCodec:
        """The codec after more of Algorithm 1 on `objective`. It also learns to do with fewer symbols."""
        codec = self.toolkit.networks.text_codec()
        key = self._key(objective)

        def train() -> History:
            seed_torch(self.seed)
            adversary = self.toolkit.networks.eve_text_decoder().reader
            bottleneck = Bottleneck(codec, self.toolkit.networks.identifier, self.captions).to(self.toolkit.device)
            self._fit(bottleneck.conditionals, bottleneck.fitting_loss(codec), CONDITIONALS, "Fitting q", key + "q")
            corpus = self._corpus(codec.encoder)
            loss = adversarial_loss(codec, adversary, bottleneck, corpus, objective, _punctured_at_random)
            trained = nn.ModuleList([codec.encoder, codec.decoder.reader, adversary, bottleneck])
            return self._fit(trained, loss, _BOTTLENECK, "Tuning the bottleneck", key)

        self.toolkit.memory.train_once("variants", key, codec, train)
        return codec.eval()

    def _key(self, variant: object) -> str:
        weights = map(self.toolkit.networks.store.sha256, ("text_codec", "eve_text_decoder", "identifier"))
        return fingerprint(_VERSION, variant, *weights, self.captions, self.seed, self.steps_scale)

    def _corpus(self, encoder: TextEncoder, encrypted: bool = True) -> Corpus:
        sentences = math.ceil(_SENTENCES * min(1, self.steps_scale))
        return Corpus(encoder, [text for pair in self.captions for text in pair], sentences, self.seed, encrypted)

    def _fit(self, module: nn.Module, loss: Loss, schedule: Schedule, label: str, key: str) -> History:
        scaled = schedule.scaled(self.steps_scale)
        return fit(module, loss, scaled, label=label, seed=self.seed, key=key, cache=self.toolkit.memory.cache)
