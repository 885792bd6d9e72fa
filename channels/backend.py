"""The seam through which every Sionna call passes: plain on Sionna 2, over DLPack on Sionna 1.2.2."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

import torch

from channels.bridge import call_tensorflow, to_tensorflow
from channels.seeds import reseed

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

CPU = torch.device("cpu")
_GPUS = range(torch.cuda.device_count() if torch.cuda.is_available() else 0)

with torch.random.fork_rng(devices=_GPUS):  # Importing Sionna reseeds PyTorch at random.
    import sionna.phy as phy

BACKEND = "torch" if issubclass(phy.Block, torch.nn.Module) else "tf"

# Sionna 1.2.2 knows only release 16.1 of TR 38.901, so Sionna 2 is held to it. Pass these to each 3GPP model.
TR38901_RELEASE: dict[str, Any] = {"spec_version": "16.1"} if BACKEND == "torch" else {}


def sionna_device(device: torch.device) -> torch.device:
    """Where Sionna works for a channel on `device`. Sionna 1.2.2 is kept on the CPU, and Sionna 2 needs an index."""
    return torch.empty(0, device=device).device if BACKEND == "torch" else CPU


@contextmanager
def _placed(device: torch.device) -> Iterator[None]:
    """Left alone, either Sionna takes the first GPU that it sees."""
    if BACKEND == "tf":
        import tensorflow as tf

        with tf.device("/CPU:0"):
            yield
        return
    usual = phy.config.device
    phy.config.device = str(sionna_device(device))
    try:
        yield
    finally:
        phy.config.device = usual


def build(kind: Callable[..., Any], *arguments: Any, device: torch.device = CPU, **options: Any) -> Any:
    """A Sionna object that works in single precision for `device`, whatever Sionna's global settings are."""
    with _placed(device):
        return kind(*arguments, precision="single", **options)


def _seed_sionna(seed: int) -> None:
    phy.config.seed = seed
    if BACKEND == "torch":
        reseed(phy.config.torch_rng("cpu"), seed)


def call(
    function: Callable[..., Any], *inputs: torch.Tensor, seed: int | None = None, device: torch.device = CPU
) -> Any:
    """`function(*inputs)` with PyTorch tensors in and out, differentiably. `seed` fixes what Sionna draws.

    The objects that it uses must have been built for `device`. Its results lie on `sionna_device(device)`.
    """
    moved = [tensor.to(sionna_device(device)) for tensor in inputs]
    with _placed(device), torch.random.fork_rng(devices=_GPUS):  # Seeding Sionna reseeds PyTorch's generators too.
        if seed is not None:
            _seed_sionna(seed)
        return function(*moved) if BACKEND == "torch" else call_tensorflow(function, *moved)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` as users of this Sionna run it: under `tf.function`, or eagerly, which beats `torch.compile`."""
    if BACKEND == "torch":
        return function
    import tensorflow as tf

    return tf.function(function)


def native(tensor: torch.Tensor, device: torch.device = CPU) -> Any:
    """A PyTorch tensor as the kind that Sionna's objects for `device` hold."""
    return tensor.to(device) if BACKEND == "torch" else to_tensorflow(tensor)


def constant(value: Any) -> torch.Tensor:
    """A tensor attribute of a Sionna object that was built for the CPU."""
    return torch.as_tensor(value.numpy())


def complex_gaussian(shape: Sequence[int], seed: int, device: torch.device = CPU) -> torch.Tensor:
    """Independent unit-variance circular Gaussian samples."""
    draw = partial(phy.utils.complex_normal, list(shape), precision="single")
    if BACKEND == "tf":
        return call(draw, seed=seed).to(device)
    place = str(sionna_device(device))
    return draw(device=place, generator=reseed(torch.Generator(place), seed))
