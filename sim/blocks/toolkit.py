"""The public models and blocks of a simulation, in one place. Nothing here knows a database."""

import copy
from dataclasses import replace

from models.store import open_weights
from sim.blocks.memory import Memory
from sim.blocks.networks import Networks
from sim.blocks.perception import CachedCaptioner, CachedDescriber, CachedSegmenter
from sim.blocks.replaceable import Blocks
from sim.blocks.users import users_classes
from sim.choices import Choices
from sim.command import torch_device
from sim.support.cache import Cache


class Toolkit:
    """The `networks`, the replaceable `blocks`, and a `memory` of their answers. Models load on first use.

    `classes` gives a user's blocks by role, as `Choices` does by name: captioner, segmenter, codec, recoverer,
    cipher or quantizer.

    >>> from keygen import Sign
    >>> Toolkit(device="cpu", quantizer=Sign).blocks.name("quantizer")
    'keygen.quantizers:Sign'
    """

    def __init__(self, choices: Choices | None = None, device: str = "auto", **classes: type) -> None:
        self.choices = choices or Choices()
        self.device = torch_device(device)
        self.networks = Networks(open_weights(self.choices.weights), self.device, self.choices.model("lpips"))
        self.blocks = Blocks(self.choices, users_classes(self.choices, classes), self.networks)
        self.memory = Memory()

    def caching_in(self, cache: Cache) -> "Toolkit":
        """The same models and memory, with what is new written to `cache`."""
        other = copy.copy(self)
        other.memory = replace(self.memory, cache=cache)
        return other

    @property
    def captioner(self) -> CachedCaptioner:
        """The devices' captioner, behind the memory."""
        return CachedCaptioner(self.blocks.captioner, self.memory, self.blocks.origin("captioner"))

    @property
    def segmenter(self) -> CachedSegmenter:
        """The devices' segmenter, behind the memory."""
        return CachedSegmenter(self.blocks.segmenter, self.memory, self.blocks.origin("segmenter"))

    @property
    def describer(self) -> CachedDescriber:
        """The devices' describer, behind the memory."""
        return CachedDescriber(self.networks.describer, self.memory, repr(self.networks.describer))
