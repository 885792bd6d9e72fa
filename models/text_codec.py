"""The paper's encrypted text transceiver (eqs. 2 and 4, Figs. 4 and 5).

Sending: T5 encoder, encryptor, channel encoder. Receiving: channel decoder, decryptor, a soft guess at each token,
and T5 with adapters, which reads those guesses and writes the sentence. The encryptor is learned: it is no cipher.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import nn
from transformers import AutoTokenizer, T5ForConditionalGeneration
from transformers.modeling_outputs import BaseModelOutput

from models.adapters import add_adapters
from models.hub import load_network, load_pretrained
from models.precision import autocast
from models.symbols import unit_power_symbols
from models.text_layers import SYMBOLS_PER_TOKEN, TOKENS, WIDTH, KeyMixer, SenderHeads, TokenReader, mlp

TEXT_MODEL = "google-t5/t5-small"
_OFFSET = 3.0
_BATCH = 96


def _rectify(layers: Any, pick: torch.Tensor, combine: torch.Tensor, bias: float) -> None:
    """Make the first outputs of an `mlp` a `combine`d mix of the positive and negative parts of `pick`ed inputs."""
    first = layers[0]
    last = layers[2]
    parts = len(pick)
    first.weight[: 2 * parts] = torch.cat([pick, -pick])
    first.bias[: 2 * parts] = 0.0
    last.weight.zero_()[:parts, : 2 * parts] = combine
    last.bias[:parts] = bias


def _t5() -> Any:
    return load_network(T5ForConditionalGeneration, TEXT_MODEL, dropout_rate=0.0).requires_grad_(False)


class TextEncoder(nn.Module):
    """The device's half."""

    def __init__(self, key_bits: int) -> None:
        super().__init__()
        self.tokenizer = load_pretrained(AutoTokenizer.from_pretrained, TEXT_MODEL)
        self.t5 = _t5().encoder
        self.encryptor = KeyMixer(self.t5.config.d_model, WIDTH, key_bits)
        self.heads = SenderHeads()
        self.channel_encoder = mlp(WIDTH, 256, 2 * SYMBOLS_PER_TOKEN)

    def tokenize(self, texts: Sequence[str]) -> torch.Tensor:
        """Token ids [count, TOKENS], cut or padded."""
        ids = self.tokenizer(list(texts), max_length=TOKENS, padding="max_length", truncation=True).input_ids
        return torch.tensor(ids, device=self.t5.device)

    @torch.no_grad()
    def features(self, ids: torch.Tensor) -> torch.Tensor:
        """T5's reading [count, TOKENS, 512] of token ids [count, TOKENS].

        Each token's embedding is added, which lets words never seen in training through.
        """
        with autocast(ids.device):
            context = self.t5(input_ids=ids, attention_mask=ids != self.t5.config.pad_token_id).last_hidden_state
        shape = context.shape[-1:]
        return 0.3 * F.rms_norm(context.float(), shape) + F.rms_norm(self.t5.embed_tokens(ids), shape)

    def modulate(self, features: torch.Tensor, key: torch.Tensor, senders: torch.Tensor | int) -> torch.Tensor:
        """Unit-power symbols [count, TOKENS * SYMBOLS_PER_TOKEN] under boolean keys [count, key_bits]."""
        return unit_power_symbols(self.channel_encoder(self.heads(self.encryptor(features, key), senders)))

    def forward(self, texts: Sequence[str], key: torch.Tensor, senders: torch.Tensor | int = 0) -> torch.Tensor:
        """The unit-power symbols [count, TOKENS * SYMBOLS_PER_TOKEN] of `texts` (eq. 2).

        `key` is boolean [count, key_bits]. `senders` numbers the device of each text [count], or of all.
        """
        distinct, places = self.tokenize(texts).unique(dim=0, return_inverse=True)
        return self.modulate(torch.cat([self.features(part) for part in distinct.split(_BATCH)])[places], key, senders)


class TextDecoder(nn.Module):
    """A receiver's half: the server's if it takes a key, Eve's surrogate (eq. 10) if `key_bits` is 0."""

    def __init__(self, key_bits: int) -> None:
        super().__init__()
        self.tokenizer = load_pretrained(AutoTokenizer.from_pretrained, TEXT_MODEL)
        self.t5 = _t5()
        add_adapters(self.t5, r"decoder\..*Attention\.[qvo]", rank=8)
        self.reader = TokenReader(self.t5.shared.weight.detach(), key_bits)

    def expect(self, texts: Sequence[str]) -> None:
        """Raise each token's prior to half its rate in `texts`, so that their rare words are heard more easily."""
        ids = [token for sentence in self.tokenizer(list(texts)).input_ids for token in sentence]
        prior = self.reader.log_prior
        counts = torch.tensor(ids, device=prior.device).bincount(minlength=len(prior))
        prior.copy_(torch.maximum(prior, (counts / (2 * TOKENS * len(texts))).log()))

    @torch.no_grad()
    def memory(
        self, symbols: torch.Tensor, error_variance: torch.Tensor, key: torch.Tensor | None, senders: torch.Tensor | int
    ) -> BaseModelOutput:
        """The recovered T5 representation: each position is the blend of its likeliest tokens."""
        return self._recall(*self.reader.likeliest(symbols, error_variance, key, senders))

    @torch.no_grad()
    def forward(
        self,
        symbols: torch.Tensor,
        error_variance: torch.Tensor,
        key: torch.Tensor | None = None,
        senders: torch.Tensor | int = 0,
    ) -> list[str]:
        """One sentence for each message (eqs. 4 and 10), from symbols and their error variances.

        Both are [count, TOKENS * SYMBOLS_PER_TOKEN]. `key` is boolean [count, key_bits], or None for Eve's surrogate.
        `senders` numbers the device of each message [count], or of all.
        """
        texts = []
        with autocast(symbols.device):
            scores, ids = self.reader.likeliest(symbols, error_variance, key, senders)
            for batch in zip(scores.split(_BATCH), ids.split(_BATCH), strict=True):
                memory = self._recall(*batch)
                written = self.t5.generate(encoder_outputs=memory, max_new_tokens=TOKENS, do_sample=False, num_beams=1)
                texts += self.tokenizer.batch_decode(written, skip_special_tokens=True)
        return texts

    def _recall(self, scores: torch.Tensor, ids: torch.Tensor) -> BaseModelOutput:
        return self.t5.encoder(inputs_embeds=(scores.softmax(-1)[..., None] * self.t5.shared(ids)).sum(-2))


class TextCodec(nn.Module):
    """The device's and the server's halves, which are trained and stored together."""

    def __init__(self, key_bits: int) -> None:
        super().__init__()
        self.encoder = TextEncoder(key_bits)
        self.decoder = TextDecoder(key_bits)

    @torch.no_grad()
    def start_with_sign_flips(self) -> None:
        """Set the layers so that each key bit flips the sign of one real symbol, and the receiver flips it back.

        From random weights Algorithm 1 only learns to ignore the key. The paper's layers can do better, because
        |f + c k| - c = f k for a key bit k of +1 or -1 and a large enough c. Training is free to leave this start.
        """
        reader = self.decoder.reader
        parts = 2 * SYMBOLS_PER_TOKEN
        assert reader.decryptor is not None
        first_features = torch.eye(parts, WIDTH)
        for mixer in (self.encoder.encryptor, reader.decryptor):
            bit = torch.arange(TOKENS * parts).view(TOKENS, parts) % mixer.key.in_features
            mixer.key.weight.zero_().view(TOKENS, WIDTH, -1)[:, :parts] = _OFFSET * F.one_hot(bit)
        reader.decryptor.tokens.weight.copy_(torch.eye(WIDTH))
        for magnitude in (self.encoder.channel_encoder, reader.head):
            _rectify(magnitude, first_features, torch.cat([torch.eye(parts), torch.eye(parts)], 1), -_OFFSET)
        symbol_parts = torch.eye(3 * SYMBOLS_PER_TOKEN)[torch.arange(3 * SYMBOLS_PER_TOKEN) % 3 < 2]
        _rectify(reader.channel_decoder, symbol_parts, torch.cat([torch.eye(parts), -torch.eye(parts)], 1), 0.0)
        reader.context.get_parameter("2.weight").zero_()
