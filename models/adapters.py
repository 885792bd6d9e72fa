"""Low-rank adapters, so that only a small difference from a pretrained model is trained and stored."""

from collections.abc import Sequence

from peft import LoraConfig, inject_adapter_in_model
from torch import nn


def add_adapters(model: nn.Module, layers: Sequence[str] | str, rank: int) -> None:
    """Freeze `model` and give its linear `layers` (name endings, or one regular expression) trainable adapters."""
    targets = layers if isinstance(layers, str) else list(layers)
    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules=targets), model)
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0.0
