"""The small learned layers of the text transceiver, between T5 and the channel (Fig. 5)."""

import torch
import torch.nn.functional as F
from torch import nn

from models.symbols import received_features

TOKENS = 24  # Every message has this many, padding included, so that no length reaches a receiver for free.
SYMBOLS_PER_TOKEN = 16
SENDERS = 3  # Each device has a small head of its own on the shared backbone. A fourth reuses the first one's.
WIDTH = 48
_CODE = 64
_GUESSES = 4


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    """Two linear layers with a SiLU between them, from [..., inputs] to [..., outputs]."""
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


def meaning(logits: torch.Tensor, embeddings: torch.Tensor) -> torch.Tensor:
    """What messages came to mean, [count, width]: the expected embedding of their tokens, averaged over positions."""
    return logits.softmax(-1).mean(1) @ embeddings


class SenderHeads(nn.Module):
    """A residual linear map of token features for each device. They all start as the identity."""

    def __init__(self) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(SENDERS, WIDTH, WIDTH))

    def forward(self, features: torch.Tensor, senders: torch.Tensor | int) -> torch.Tensor:
        """Features [count, TOKENS, WIDTH] through the head of each row's sender [count], or of one sender."""
        return features + 0.2 * features @ self.weight[senders % SENDERS]


class KeyMixer(nn.Module):
    """Fig. 5 at reduced width: one linear map of the flattened tokens and the key, with tokens sharing their block."""

    def __init__(self, inputs: int, outputs: int, key_bits: int) -> None:
        super().__init__()
        self.tokens = nn.Linear(inputs, outputs)
        self.key = nn.Linear(key_bits, TOKENS * outputs, bias=False)

    def forward(self, features: torch.Tensor, key: torch.Tensor) -> torch.Tensor:
        """Features [count, TOKENS, inputs] and boolean keys [count, key_bits], as [count, TOKENS, outputs]."""
        return self.tokens(features) + self.key(2.0 * key - 1).unflatten(-1, (TOKENS, -1))


class TokenReader(nn.Module):
    """From received symbols to scores over T5's vocabulary. With `key_bits` 0 it is Eve's keyless surrogate.

    The surrogate spends the decryptor's weights, and more, on wider layers.
    """

    def __init__(self, embeddings: torch.Tensor, key_bits: int) -> None:
        super().__init__()
        hidden = 256 if key_bits else 384
        self.channel_decoder = mlp(3 * SYMBOLS_PER_TOKEN, hidden, WIDTH)
        self.heads = SenderHeads()
        self.decryptor = KeyMixer(WIDTH, WIDTH, key_bits) if key_bits else None
        self.context = mlp(TOKENS * WIDTH, 64 if key_bits else 320, TOKENS * WIDTH)
        self.position = nn.Parameter(torch.zeros(1, TOKENS, WIDTH))
        self.head = mlp(WIDTH, hidden, _CODE)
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
        """Logits [count, TOKENS, candidates] over these token ids. The other inputs are those of `TextDecoder`."""
        codes = self.codebook(self.embeddings[candidates])
        return (self._read(symbols, error_variance, key, senders) @ codes.T).float() + self.log_prior[candidates]

    def likeliest(
        self, symbols: torch.Tensor, error_variance: torch.Tensor, key: torch.Tensor | None, senders: torch.Tensor | int
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The best four logits at each position and their token ids, both [count, TOKENS, 4].

        The whole vocabulary is scored in small parts.
        """
        codes = self.codebook(self.embeddings)
        read = self._read(symbols, error_variance, key, senders)
        best = [F.linear(part, codes, self.log_prior).topk(_GUESSES) for part in read.split(4)]
        return torch.cat([part.values for part in best]).float(), torch.cat([part.indices for part in best])

    def _read(
        self, symbols: torch.Tensor, error_variance: torch.Tensor, key: torch.Tensor | None, senders: torch.Tensor | int
    ) -> torch.Tensor:
        features = self.channel_decoder(received_features(symbols, error_variance, SYMBOLS_PER_TOKEN))
        features = self.heads(features, senders)
        if self.decryptor is not None:
            features = self.decryptor(features, key)
        features = features + self.context(features.flatten(1)).view_as(features)
        return self.head(features + self.position)
