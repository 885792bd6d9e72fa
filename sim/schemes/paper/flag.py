"""The paper's feedback: one bit, sent in the clear."""

import torch

from channels import Reception

FLAG_SYMBOLS = 16


def flag_symbols(protect: torch.Tensor) -> torch.Tensor:
    """Booleans [scenes] as repeated BPSK symbols [scenes, FLAG_SYMBOLS]."""
    return (2.0 * protect - 1).to(torch.complex64)[:, None].expand(-1, FLAG_SYMBOLS)


def read_flag(heard: Reception) -> torch.Tensor:
    """The maximum-ratio decision on each flag: boolean [scenes].

    >>> symbols = flag_symbols(torch.tensor([True, False]))
    >>> read_flag(Reception(symbols, torch.ones(symbols.shape))).tolist()
    [True, False]
    """
    return (heard.symbols.real / heard.error_variance).sum(1) >= 0
