"""The blocks that a user may replace: theirs where they gave one, and otherwise ours."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from keygen.ciphers import Cipher, Rotation
from keygen.quantizers import MultiBit, Quantizer
from models.captioner import Captioner, make_captioner
from models.hub import revision
from models.jscc import DeepJscc, ImageCodec
from models.masking import Segmenter
from models.segmenter import SamSegmenter
from sim.blocks.checked import CheckedCipher, CheckedCodec, CheckedRecoverer
from sim.blocks.choices import Choices
from sim.blocks.networks import Networks

if TYPE_CHECKING:
    from models.recovery import Recoverer

_OUR_NAMES = {"codec": "semveil DeepJSCC", "cipher": "rotation", "quantizer": "multi-bit"}


@dataclass(frozen=True)
class Blocks:
    """`classes` holds the user's, by role. A pickled copy holds no loaded model."""

    choices: Choices
    classes: Mapping[str, type]
    networks: Networks

    def __reduce__(self) -> tuple[Any, ...]:
        return Blocks, (self.choices, self.classes, self.networks)

    def is_users(self, role: str) -> bool:
        """Whether a class of the user's fills `role`."""
        return role in self.classes

    def name(self, role: str) -> str:
        """What fills `role`, for the record."""
        if self.is_users(role):
            return getattr(self.choices, role) or f"{self.classes[role].__module__}:{self.classes[role].__name__}"
        if role == "segmenter":
            return f"{self.choices.segmenter or SamSegmenter.model}, prompted by {SamSegmenter.saliency_model}"
        return _OUR_NAMES.get(role) or self.choices.model(role)

    def origin(self, role: str) -> str | None:
        """The settings and revision of the captioner or segmenter, which key the cache. A user's class has none."""
        if self.is_users(role):
            return None
        block = getattr(self, role)
        return f"{block!r} {revision(block.model)}"

    @cached_property
    def captioner(self) -> Captioner:
        """It loads its model at the first caption."""
        if self.is_users("captioner"):
            return self.classes["captioner"]()
        return make_captioner(self.choices.model("captioner"), str(self.networks.device))

    @cached_property
    def segmenter(self) -> Segmenter:
        """It loads its models at the first mask."""
        if self.is_users("segmenter"):
            return self.classes["segmenter"]()
        return SamSegmenter(self.choices.segmenter or SamSegmenter.model, device=str(self.networks.device))

    @property
    def always_segments(self) -> bool:
        """A segmenter that was asked for is used even where there are masks, which the referee then keeps."""
        return bool(self.choices.segmenter) or self.is_users("segmenter")

    @cached_property
    def quantizer(self) -> Quantizer:
        """The quantizer of agreed keys, which is public."""
        return self.classes.get("quantizer", MultiBit)()

    def cipher(self) -> Cipher:
        """A fresh cipher, for one party."""
        return CheckedCipher(self.classes["cipher"]()) if self.is_users("cipher") else Rotation()

    def image_codec(self, weights: str = "image_codec") -> ImageCodec:
        """A fresh codec, for one party. Ours has these `weights`."""
        if self.is_users("codec"):
            return CheckedCodec(self.classes["codec"]())
        return self.networks.trained(weights, DeepJscc())

    def users_recoverer(self, database: Any) -> "Recoverer | None":
        """The user's recoverer for this database, if they gave one."""
        return CheckedRecoverer(self.classes["recoverer"](database)) if self.is_users("recoverer") else None
