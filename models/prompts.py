"""Captions as the token embeddings that the denoiser attends to (eq. 39)."""

from collections.abc import Sequence

import torch
from torch import nn

from models.identifier import each_once, load_sentence_model
from models.precision import autocast

_TOKENS = 24


class PromptReader(nn.Module):
    """The frozen sentence encoder."""

    def __init__(self) -> None:
        super().__init__()
        self.sentences = load_sentence_model().eval()

    @torch.no_grad()
    def forward(self, texts: Sequence[str]) -> torch.Tensor:
        """[count, tokens, width]. Padding is zero."""
        return each_once(self._embeddings, texts)

    def _embeddings(self, texts: list[str]) -> torch.Tensor:
        options = {"max_length": _TOKENS, "padding": "max_length", "truncation": True, "return_tensors": "pt"}
        tokens = self.sentences.tokenizer(texts, **options).to(self.sentences.device)
        with autocast(self.sentences.device):
            return self.sentences(dict(tokens))["token_embeddings"].float() * tokens.attention_mask[..., None]
