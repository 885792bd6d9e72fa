"""The seam through which every Sionna call passes: plain on Sionna 2, over DLPack on Sionna 1.2.2."""

import os
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

import torch

from channels.bridge import call_tensorflow, to_tensorflow

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

# With Sionna RT installed, the package's __init__ imports it, which needs LLVM and takes over Mitsuba's one global
# variant. That file does nothing else, so the package is registered without running it.
if (
    "sionna" not in sys.modules
    and (_package := find_spec("sionna"))
    and PathFinder.find_spec("sionna.rt", _package.submodule_search_locations)
):
    sys.modules["sionna"] = module_from_spec(_package)

with torch.random.fork_rng(devices=[]):  # Importing Sionna reseeds PyTorch at random.
    import sionna.phy as phy

BACKEND = "torch" if issubclass(phy.Block, torch.nn.Module) else "tf"


def build(kind: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """A Sionna object that works in single precision on the CPU, whatever Sionna's global settings are."""
    placement = {"device": "cpu"} if BACKEND == "torch" else {}
    return kind(*arguments, precision="single", **placement, **options)


def call(function: Callable[..., Any], *inputs: torch.Tensor, seed: int | None = None) -> Any:
    """`function(*inputs)` with PyTorch tensors in and out, differentiably. `seed` fixes what Sionna draws."""
    with torch.random.fork_rng(devices=[]):  # Seeding Sionna also reseeds PyTorch's global generator.
        if seed is not None:
            phy.config.seed = seed
        return function(*inputs) if BACKEND == "torch" else call_tensorflow(function, *inputs)


def native(tensor: torch.Tensor) -> Any:
    """A PyTorch tensor as the kind that Sionna's objects hold."""
    return tensor if BACKEND == "torch" else to_tensorflow(tensor)


def constant(value: Any) -> torch.Tensor:
    """A tensor attribute of a Sionna object."""
    return torch.as_tensor(value.numpy())


_AWGN = build(phy.channel.AWGN)


def add_noise(signal: torch.Tensor, variance: float, seed: int) -> torch.Tensor:
    """`signal` plus complex Gaussian noise of this variance per sample."""
    return call(lambda clean: _AWGN(clean, variance), signal.cpu(), seed=seed).to(signal.device)


def complex_gaussian(shape: tuple[int, ...], seed: int) -> torch.Tensor:
    """Independent unit-variance circular Gaussian samples."""
    return call(lambda: phy.utils.complex_normal(list(shape), precision="single"), seed=seed).cpu()


def impulse_responses(model: Any, times_s: torch.Tensor, seed: int, *batch: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Path gains and delays of a Sionna channel model at any times. One seed gives one process.

    Sionna samples step i at time i / rate. A rate for each step therefore reaches uneven times.
    """
    steps = len(times_s) + 1
    rates = torch.cat([torch.ones(1), torch.arange(1, steps) / times_s.float()])
    if times_s.any():
        gains, delays_s = call(lambda rate: model(*batch, steps, rate), rates, seed=seed)
        return gains[..., 1:], delays_s
    gains, delays_s = call(lambda: model(*batch, 1, 1.0), seed=seed)
    return gains.expand(*gains.shape[:-1], len(times_s)), delays_s
