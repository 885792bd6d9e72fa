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
from models.hub import load_pretrained
from models.precision import autocast
from models.symbols import received_features, unit_power_symbols

TEXT_MODEL = "google-t5/t5-small"
TOKENS = 24  # Every message has this many, padding included, so that no length reaches a receiver for free.
SYMBOLS_PER_TOKEN = 16
SENDERS = 3  # Each device has a small head of its own on the shared backbone. A fourth reuses the first one's.
_WIDTH, _CODE = 48, 64
_GUESSES = 4
_OFFSET = 3.0


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


def _rectify(mlp: Any, pick: torch.Tensor, combine: torch.Tensor, bias: float) -> None:
    """Make the first outputs of an `_mlp` a `combine`d mix of the positive and negative parts of `pick`ed inputs."""
    first, last, parts = mlp[0], mlp[2], len(pick)
    first.weight[: 2 * parts], first.bias[: 2 * parts] = torch.cat([pick, -pick]), 0.0
    last.weight.zero_()[:parts, : 2 * parts], last.bias[:parts] = combine, bias


def _t5() -> Any:
    return load_pretrained(T5ForConditionalGeneration.from_pretrained, TEXT_MODEL, dropout_rate=0.0).requires_grad_(
        False
    )


def meaning(logits: torch.Tensor, embeddings: torch.Tensor) -> torch.Tensor:
    """What messages came to mean, [count, width]: the expected embedding of their tokens, averaged over positions."""
    return logits.softmax(-1).mean(1) @ embeddings


class SenderHeads(nn.Module):
    """A residual linear map of token features for each device. They all start as the identity."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(SENDERS, _WIDTH, _WIDTH))

    def forward(self, features: torch.Tensor, senders: torch.Tensor | int) -> torch.Tensor:
        return features + 0.2 * features @ self.weight[senders % SENDERS]


class KeyMixer(nn.Module):
    """Fig. 5 at reduced width: one linear map of the flattened tokens and the key, with tokens sharing their block."""

    def __init__(self, inputs: int, outputs: int, key_bits: int) -> None:
        super().__init__()
        self.tokens, self.key = nn.Linear(inputs, outputs), nn.Linear(key_bits, TOKENS * outputs, bias=False)

    def forward(self, features: torch.Tensor, key: torch.Tensor) -> torch.Tensor:
        return self.tokens(features) + self.key(2.0 * key - 1).unflatten(-1, (TOKENS, -1))


class TextEncoder(nn.Module):
    """The device's half."""

    def __init__(self, key_bits: int) -> None:
        super().__init__()
        self.tokenizer = load_pretrained(AutoTokenizer.from_pretrained, TEXT_MODEL)
        self.t5 = _t5().encoder
        self.encryptor = KeyMixer(self.t5.config.d_model, _WIDTH, key_bits)
        self.heads = SenderHeads()
        self.channel_encoder = _mlp(_WIDTH, 256, 2 * SYMBOLS_PER_TOKEN)

    def tokenize(self, texts: Sequence[str]) -> torch.Tensor:
        """Token ids [count, TOKENS], cut or padded."""
        ids = self.tokenizer(list(texts), max_length=TOKENS, padding="max_length", truncation=True).input_ids
        return torch.tensor(ids, device=self.t5.device)

    @torch.no_grad()
    def features(self, ids: torch.Tensor) -> torch.Tensor:
        """T5's reading of each token, plus its embedding, which lets words never seen in training through."""
        with autocast(ids.device):
            context = self.t5(input_ids=ids, attention_mask=ids != self.t5.config.pad_token_id).last_hidden_state
        shape = context.shape[-1:]
        return 0.3 * F.rms_norm(context.float(), shape) + F.rms_norm(self.t5.embed_tokens(ids), shape)

    def modulate(self, features: torch.Tensor, key: torch.Tensor, senders: torch.Tensor | int) -> torch.Tensor:
        """Unit-power symbols [count, TOKENS * SYMBOLS_PER_TOKEN] under boolean keys [count, key_bits]."""
        return unit_power_symbols(self.channel_encoder(self.heads(self.encryptor(features, key), senders)))

    def forward(self, texts: Sequence[str], key: torch.Tensor, senders: torch.Tensor | int = 0) -> torch.Tensor:
        distinct, places = self.tokenize(texts).unique(dim=0, return_inverse=True)
        return self.modulate(self.features(distinct)[places], key, senders)


class TokenReader(nn.Module):
    """From received symbols to scores over T5's vocabulary. With `key_bits` 0 it is Eve's keyless surrogate.

    The surrogate spends the decryptor's weights, and more, on wider layers.
    """

    def __init__(self, embeddings: torch.Tensor, key_bits: int) -> None:
        super().__init__()
        hidden = 256 if key_bits else 384
        self.channel_decoder = _mlp(3 * SYMBOLS_PER_TOKEN, hidden, _WIDTH)
        self.heads = SenderHeads()
        self.decryptor = KeyMixer(_WIDTH, _WIDTH, key_bits) if key_bits else None
        self.context = _mlp(TOKENS * _WIDTH, 64 if key_bits else 320, TOKENS * _WIDTH)
        self.position = nn.Parameter(torch.zeros(1, TOKENS, _WIDTH))
        self.head = _mlp(_WIDTH, hidden, _CODE)
        self.codebook = nn.Linear(embeddings.shape[1], _CODE, bias=False)
        self.embeddings = nn.Buffer(F.rms_norm(embeddings, embeddings.shape[-1:]), persistent=False)
        self.log_prior = nn.Buffer(torch.zeros(len(embeddings)))

    def forward(
        self,
        symbols: torch.Tensor,
        error_variance: torch.Tensor,
        key: torch.Tensor | None,
        senders: torch.Tensor | int,
        candidates: torch.Tensor | slice = slice(None),
    ) -> torch.Tensor:
        """Logits [count, TOKENS, candidates]."""
        features = self.channel_decoder(received_features(symbols, error_variance, SYMBOLS_PER_TOKEN))
        features = self.heads(features, senders)
        if self.decryptor is not None:
            features = self.decryptor(features, key)
        features = features + self.context(features.flatten(1)).view_as(features)
        codes = self.codebook(self.embeddings[candidates])
        return (self.head(features + self.position) @ codes.T).float() + self.log_prior[candidates]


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
        ids = [token for ids in self.tokenizer(list(texts)).input_ids for token in ids]
        prior = self.reader.log_prior
        counts = torch.tensor(ids, device=prior.device).bincount(minlength=len(prior))
        prior.copy_(torch.maximum(prior, (counts / (2 * TOKENS * len(texts))).log()))

    @torch.no_grad()
    def memory(
        self, symbols: torch.Tensor, error_variance: torch.Tensor, key: torch.Tensor | None, senders: torch.Tensor | int
    ) -> BaseModelOutput:
        """The recovered T5 representation: each position is the blend of its likeliest tokens."""
        scores, ids = self.reader(symbols, error_variance, key, senders).topk(_GUESSES)
        return self.t5.encoder(inputs_embeds=(scores.softmax(-1)[..., None] * self.t5.shared(ids)).sum(-2))

    @torch.no_grad()
    def forward(
        self,
        symbols: torch.Tensor,
        error_variance: torch.Tensor,
        key: torch.Tensor | None = None,
        senders: torch.Tensor | int = 0,
    ) -> list[str]:
        with autocast(symbols.device):
            memory = self.memory(symbols, error_variance, key, senders)
            ids = self.t5.generate(encoder_outputs=memory, max_new_tokens=TOKENS, do_sample=False, num_beams=1)
        return self.tokenizer.batch_decode(ids, skip_special_tokens=True)


class TextCodec(nn.Module):
    """The device's and the server's halves, which are trained and stored together."""

    def __init__(self, key_bits: int) -> None:
        super().__init__()
        self.encoder, self.decoder = TextEncoder(key_bits), TextDecoder(key_bits)

    @torch.no_grad()
    def start_with_sign_flips(self) -> None:
        """Set the layers so that each key bit flips the sign of one real symbol, and the receiver flips it back.

        From random weights Algorithm 1 only learns to ignore the key. The paper's layers can do better, because
        |f + c k| - c = f k for a key bit k of +1 or -1 and a large enough c. Training is free to leave this start.
        """
        reader, parts = self.decoder.reader, 2 * SYMBOLS_PER_TOKEN
        assert reader.decryptor is not None
        identity = torch.eye(parts, _WIDTH)
        for mixer in (self.encoder.encryptor, reader.decryptor):
            bit = torch.arange(TOKENS * parts).view(TOKENS, parts) % mixer.key.in_features
            mixer.key.weight.zero_().view(TOKENS, _WIDTH, -1)[:, :parts] = _OFFSET * F.one_hot(bit)
        reader.decryptor.tokens.weight.copy_(torch.eye(_WIDTH))
        for magnitude in (self.encoder.channel_encoder, reader.head):
            _rectify(magnitude, identity, torch.cat([torch.eye(parts), torch.eye(parts)], 1), -_OFFSET)
        symbol_parts = torch.eye(3 * SYMBOLS_PER_TOKEN)[torch.arange(3 * SYMBOLS_PER_TOKEN) % 3 < 2]
        _rectify(reader.channel_decoder, symbol_parts, torch.cat([torch.eye(parts), -torch.eye(parts)], 1), 0.0)
        reader.context.get_parameter("2.weight").zero_()
