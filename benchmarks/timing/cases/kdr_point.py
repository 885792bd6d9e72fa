"""`kdr_sweep` at one SNR, so that shared draws give no help."""

import torch

from benchmarks.timing.cases import kdr_sweep
from benchmarks.timing.contest import Contest


def prepare(seed: int, device: torch.device) -> Contest:
    """The contest of `kdr_sweep`, at 10 dB alone."""
    return kdr_sweep.prepare(seed, device, snrs_db=(10.0,))
