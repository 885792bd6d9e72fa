"""The paper's feedback: one bit, sent in the clear."""

import torch

from channels import Reception

FLAG_SYMBOLS = 16


def flag_symbols(protect: torch.Tensor) -> torch.Tensor:
    """Each boolean, as repeated BPSK symbols."""
    return (2.0 * protect - 1).to(torch.complex64)[:, None].expand(-1, FLAG_SYMBOLS)


def read_flag(heard: Reception) -> torch.Tensor:
    """The maximum-ratio decision on each flag."""
    return (heard.symbols.real / heard.error_variance).sum(1) >= 0
