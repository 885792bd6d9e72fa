"""Variants of the trained text transceiver that Fig. 9 compares. Each is tuned from it briefly, and remembered."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import nn

from channels import Reception
from channels.seeds import seed_torch
from keygen.raw import RAW_KEY_BITS
from models.store import ModuleT, load_own_state, own_state
from models.text_codec import TextCodec, TextDecoder, TextEncoder
from models.text_layers import SYMBOLS_PER_TOKEN
from sim.blocks.toolkit import Toolkit
from sim.fitting import Loss, Schedule, fit
from sim.support.cache import Tensors
from sim.support.hashes import fingerprint
from sim.training.bottleneck import Bottleneck, Objective
from sim.training.corpus import Corpus
from sim.training.text import adversarial_loss, listening_loss

_VERSION = 1  # Raise it with any change here, so that remembered variants are remade.
_CONDITIONALS, _BOTTLENECK, _OPEN_READER = Schedule(200, 3e-2), Schedule(600, 1.5e-3), Schedule(2000, 3e-3)
_SENTENCES = 6000


def punctured(heard: Reception, kept: torch.Tensor | int) -> Reception:
    """As if only the first `kept` symbols of each token had been sent."""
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

    def codec(self) -> TextCodec:
        return self.toolkit.networks.trained("text_codec", TextCodec(RAW_KEY_BITS))

    def eve_decoder(self) -> TextDecoder:
        return self.toolkit.networks.trained("eve_text_decoder", TextDecoder(key_bits=0))

    def open_eve_decoder(self) -> TextDecoder:
        """Eve's surrogate, trained on as she would be if there were no encryption."""
        decoder = self.eve_decoder()

        def train(key: str) -> None:
            corpus = self._corpus(self.codec().encoder, encrypted=False)
            self._fit(decoder.reader, listening_loss(decoder.reader, corpus), _OPEN_READER, "Training Eve", key)

        self._remembered(decoder.reader, "open", train)
        return decoder

    def bottlenecked(self, objective: Objective) -> TextCodec:
        """The codec after more of Algorithm 1 on `objective`. It also learns to do with fewer symbols."""
        codec = self.codec()

        def train(key: str) -> None:
            adversary = self.eve_decoder().reader
            bottleneck = Bottleneck(codec, self.toolkit.networks.identifier, self.captions).to(self.toolkit.device)
            self._fit(bottleneck.conditionals, bottleneck.fitting_loss(codec), _CONDITIONALS, "Fitting q", key + "q")
            loss = adversarial_loss(
                codec, adversary, bottleneck, self._corpus(codec.encoder), objective, _punctured_at_random
            )
            trained = nn.ModuleList([codec.encoder, codec.decoder.reader, adversary, bottleneck])
            self._fit(trained, loss, _BOTTLENECK, "Tuning the bottleneck", key)

        return self._remembered(codec, objective, train)

    def _corpus(self, encoder: TextEncoder, encrypted: bool = True) -> Corpus:
        sentences = math.ceil(_SENTENCES * min(1, self.steps_scale))
        return Corpus(encoder, [text for pair in self.captions for text in pair], sentences, self.seed, encrypted)

    def _fit(self, module: nn.Module, loss: Loss, schedule: Schedule, label: str, key: str) -> None:
        fit(
            module,
            loss,
            schedule.scaled(self.steps_scale),
            label=label,
            seed=self.seed,
            key=key,
            cache=self.toolkit.memory.cache,
        )

    def _remembered(self, module: ModuleT, variant: object, train: Callable[[str], None]) -> ModuleT:
        weights = map(self.toolkit.networks.store.sha256, ("text_codec", "eve_text_decoder", "identifier"))
        key = fingerprint(_VERSION, variant, *weights, self.captions, self.seed, self.steps_scale)

        def make() -> Tensors:
            seed_torch(self.seed)
            train(key)
            return own_state(module)

        return load_own_state(module, self.toolkit.memory.tensors("variants", key, make)).eval()
