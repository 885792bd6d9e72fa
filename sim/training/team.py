"""The processes that train together under `accelerate launch`. Without it, the team is this process alone."""

import os

import torch
from accelerate import PartialState


def team() -> PartialState:
    """accelerate joins processes without a GPU only when it is told to use the CPU."""
    return PartialState(cpu=not torch.cuda.is_available() and "WORLD_SIZE" in os.environ)
