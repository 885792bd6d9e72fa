"""The public models and blocks of a simulation, loaded as they are first needed. Nothing here knows a database."""

from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from channels.plugins import is_class_name, load_class
from keygen.ciphers import Cipher, Rotation
from keygen.quantizers import MultiBit, Quantizer
from models.captioner import make_captioner
from models.descriptor import Describer
from models.jscc import DeepJscc, ImageCodec
from models.segmenter import SamSegmenter
from models.store import ModuleT, open_weights
from sim.cache import Tensors, cached_tensors
from sim.checked import CheckedCipher, CheckedCodec
from sim.choices import Choices
from sim.command import torch_device
from sim.perception import CachedCaptioner, CachedDescriber, CachedSegmenter

if TYPE_CHECKING:
    from models.denoiser import Denoiser
    from models.identifier import Identifier
    from models.prompts import PromptReader

# Each role's protocol, and whether a model's name will do in place of a class.
_ROLES = {
    "captioner": ("models.captioner:Captioner", True),
    "segmenter": ("models.masking:Segmenter", True),
    "recoverer": ("models.recovery:Recoverer", True),
    "codec": ("models.jscc:ImageCodec", False),
    "cipher": ("keygen.ciphers:Cipher", False),
    "quantizer": ("keygen.quantizers:Quantizer", False),
}


class Toolkit:
    """A copy that is sent to a worker holds the weights and all that was worked out so far, but no loaded model.

    `own` gives a user's classes by role, as `Choices` does by name: captioner, segmenter, codec, recoverer, cipher
    or quantizer.
    """

    def __init__(self, choices: Choices | None = None, device: str = "auto", **own: type) -> None:
        self.choices, self.device = choices or Choices(), torch_device(device)
        self.store = open_weights(self.choices.weights)
        self._known: dict[str, dict[str, Any]] = defaultdict(dict)
        if unknown := own.keys() - _ROLES:
            raise ValueError(f"there is no block {min(unknown)!r}: choose from {', '.join(_ROLES)}")
        self.own = own
        for role, (protocol, takes_models) in _ROLES.items():
            if (spec := getattr(self.choices, role)) and (is_class_name(spec) or not takes_models):
                self.own[role] = load_class(spec, resolve_name(protocol))

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("choices", "device", "_known", "own")} | {
            "store": self.store.packed()
        }

    def name(self, role: str) -> str:
        """What fills `role`, for the record."""
        if role in self.own:
            return getattr(self.choices, role) or f"{self.own[role].__module__}:{self.own[role].__name__}"
        if role in ("captioner", "recoverer", "lpips"):
            return self.choices.model(role)
        segmenter = f"{self.choices.segmenter or SamSegmenter.model}, prompted by {SamSegmenter.saliency_model}"
        return {"segmenter": segmenter, "codec": "semveil DeepJSCC", "cipher": "rotation", "quantizer": "multi-bit"}[
            role
        ]

    def remember(self, kind: str, key: str, make: Callable[[], Tensors]) -> Tensors:
        """`cached_tensors`, which also travels to workers."""
        if key not in self._known[kind]:
            self._known[kind][key] = cached_tensors(kind, key, make)
        return self._known[kind][key]

    def trained(self, name: str, module: ModuleT) -> ModuleT:
        """`module` with the weights `name`, on the device."""
        return self.store.load(name, module).to(self.device)

    def image_codec(self, name: str) -> ImageCodec:
        """The user's codec if there is one, or else ours with the weights `name`."""
        return CheckedCodec(self.own["codec"]()) if "codec" in self.own else self.trained(name, DeepJscc())

    @cached_property
    def captioner(self) -> CachedCaptioner:
        own = self.own.get("captioner")
        inner = own() if own else make_captioner(self.choices.model("captioner"), str(self.device))
        return CachedCaptioner(inner, self._known["captions"], lasting=not own)

    @property
    def always_segments(self) -> bool:
        """A segmenter that was asked for is used even where there are masks, which the referee then keeps."""
        return bool(self.choices.segmenter) or "segmenter" in self.own

    @cached_property
    def segmenter(self) -> CachedSegmenter:
        own = self.own.get("segmenter")
        inner = own() if own else SamSegmenter(self.choices.segmenter or SamSegmenter.model, device=str(self.device))
        return CachedSegmenter(inner, self._known["masks"], lasting=not own)

    @cached_property
    def describer(self) -> CachedDescriber:
        return CachedDescriber(Describer(device=str(self.device)), self._known["descriptors"])

    @cached_property
    def eve_describer(self) -> CachedDescriber:
        """The same model, with a memory that holds nothing of the devices'."""
        return CachedDescriber(self.describer.inner, lasting=False)

    @cached_property
    def cipher(self) -> Cipher:
        return CheckedCipher(self.own["cipher"]()) if "cipher" in self.own else Rotation()

    @cached_property
    def quantizer(self) -> Quantizer:
        return self.own.get("quantizer", MultiBit)()

    @cached_property
    def identifier(self) -> "Identifier":
        from models.identifier import Identifier

        return self.trained("identifier", Identifier())

    @cached_property
    def prompts(self) -> "PromptReader":
        from models.prompts import PromptReader

        return PromptReader().to(self.device)

    def denoiser(self) -> "Denoiser":
        """A copy of the public diffusion model."""
        from models.denoiser import Denoiser

        return self.trained("denoiser", Denoiser()).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    @cached_property
    def lpips(self) -> nn.Module:
        from models.perceptual import load_lpips

        return load_lpips(self.choices.model("lpips")).to(self.device)
