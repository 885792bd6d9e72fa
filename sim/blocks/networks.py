"""Our trained networks and the fixed pretrained ones, loaded as they are first needed."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from models.descriptor import Describer
from models.store import ModuleT, WeightStore

if TYPE_CHECKING:
    from models.denoiser import Denoiser
    from models.identifier import Identifier
    from models.prompts import PromptReader


@dataclass(frozen=True)
class Networks:
    """Networks with the weights of `store`, on `device`. A pickled copy holds the weights' files, and no network."""

    store: WeightStore
    device: torch.device
    lpips_model: str

    def __reduce__(self) -> tuple[Any, ...]:
        return Networks, (self.store.packed(), self.device, self.lpips_model)

    def trained(self, name: str, module: ModuleT) -> ModuleT:
        """`module` with the weights `name`."""
        return self.store.load(name, module).to(self.device)

    def denoiser(self) -> "Denoiser":
        """A fresh copy of the public diffusion model."""
        from models.denoiser import Denoiser

        return self.trained("denoiser", Denoiser()).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @cached_property
    def describer(self) -> Describer:
        """The public model behind visual descriptors."""
        return Describer(device=str(self.device))

    @cached_property
    def identifier(self) -> "Identifier":
        """The server's sentence encoder."""
        from models.identifier import Identifier

        return self.trained("identifier", Identifier())

    @cached_property
    def prompts(self) -> "PromptReader":
        """The public sentence encoder."""
        from models.prompts import PromptReader

        return PromptReader().to(self.device)

    @cached_property
    def lpips(self) -> nn.Module:
        """The referee's perceptual metric."""
        from models.perceptual import load_lpips

        return load_lpips(self.lpips_model).to(self.device)
