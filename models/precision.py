"""Mixed precision, where the hardware makes it fast."""

import torch


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 on hardware that computes it natively, else float32."""
    native = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def autocast(device: torch.device) -> torch.autocast:
    """A context in which convolutions and matrix products run in `fast_dtype`."""
    return torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16)
