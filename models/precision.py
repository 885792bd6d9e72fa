"""Mixed precision, where the hardware makes it fast."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

_mixed = ContextVar("mixed", default=True)


def _cpu_has_bfloat16() -> bool:
    """PyTorch 2.9 has no public way to ask. Where there is no answer, float32 is right and only slower."""
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    ask = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return ask is not None and bool(ask())


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 on hardware that computes it natively, else float32."""
    native = torch.cuda.is_bf16_supported(including_emulation=False) if device.type == "cuda" else _cpu_has_bfloat16()
    return torch.bfloat16 if native and _mixed.get() else torch.float32


def autocast(device: torch.device) -> torch.autocast:
    """A context in which convolutions and matrix products run in `fast_dtype`."""
    return torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16)


@contextmanager
def full_precision() -> Iterator[None]:
    """A context in which `fast_dtype` is float32."""
    token = _mixed.set(False)
    try:
        yield
    finally:
        _mixed.reset(token)
