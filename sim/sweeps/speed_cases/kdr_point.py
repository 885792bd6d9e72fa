"""`kdr_sweep` at one SNR, so that shared draws give no help."""

import torch

from sim.sweeps.speed import Contest
from sim.sweeps.speed_cases import kdr_sweep


def prepare(seed: int, device: torch.device) -> Contest:
    return kdr_sweep.prepare(seed, device, snrs_db=(10.0,))
