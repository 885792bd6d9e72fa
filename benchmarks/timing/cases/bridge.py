"""`kdr_sweep` on Sionna 1.2.2, whose draws cross over DLPack, against its stock composition under `tf.function`."""

import torch

from benchmarks.timing.cases import kdr_sweep
from benchmarks.timing.contest import Contest
from channels.backend import BACKEND


def prepare(seed: int, device: torch.device) -> Contest:
    """The contest of `kdr_sweep`. It refuses to run on Sionna 2."""
    if BACKEND != "tf":
        raise ValueError('the bridge case needs Sionna 1.2.2: run `pip install ".[tf]"` in another environment')
    return kdr_sweep.prepare(seed, device)
