"""Which models and blocks a simulation uses. These are also flags, so nothing heavy is imported here."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

Preset = Literal["default", "paper"]

OUR_RECOVERER = "semveil"
PHOTO_SIZE = 256


@dataclass(frozen=True)
class PresetValues:
    """What a preset chooses where no flag does. Sizes are in pixels, and `photo_size` is for `enrol` and `send`."""

    captioner: str
    recoverer: str
    lpips: str
    scene_size: int
    photo_size: int
    rendered_objects: int
    training_objects: int


PRESETS = {
    "default": PresetValues(
        captioner="HuggingFaceTB/SmolVLM-256M-Instruct",
        recoverer=OUR_RECOVERER,
        lpips="timm/vgg16.tv_in1k",
        scene_size=128,
        photo_size=PHOTO_SIZE,
        rendered_objects=30,
        training_objects=390,
    ),
    "paper": PresetValues(
        captioner="Qwen/Qwen2.5-VL-3B-Instruct",
        recoverer="stable-diffusion-v1-5/stable-diffusion-v1-5",
        lpips="alexnet",
        scene_size=512,
        photo_size=512,
        rendered_objects=3926,
        training_objects=3926,
    ),
}


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The models and blocks of a run. Where a field is None, the preset or our block fills it."""

    preset: Preset = "default"
    """paper: Qwen2.5-VL, Stable Diffusion, AlexNet LPIPS and 512 pixels, for a GPU. Other flags override it."""
    captioner: str | None = None
    """A hub name, a folder or module:Class."""
    segmenter: str | None = None
    """A SAM model by hub name or folder, or module:Class. If given, devices use it even where there are masks."""
    recoverer: str | None = None
    """semveil, a Stable Diffusion model by hub name or folder (for the paper scheme), or module:Class."""
    lpips: str | None = None
    """alexnet, or VGG16 or AlexNet weights by hub name or folder."""
    codec: str | None = None
    """Your own image codec, as module:Class."""
    cipher: str | None = None
    """Your own cipher for image symbols, as module:Class."""
    quantizer: str | None = None
    """Your own quantizer for agreed keys, as module:Class."""
    mask: Literal["outline", "box"] = "outline"
    """What the hardened scheme cuts out: the object with a margin, or a coarse box around it."""
    weights: Path | None = None
    """A folder from `python -m sim train`. By default the shipped weights are used."""

    def choices(self) -> "Choices":
        """These flags alone, without those of a command that inherits them."""
        return Choices(**{item.name: getattr(self, item.name) for item in fields(Choices)})

    def model(self, role: str) -> str:
        """The captioner, recoverer or lpips model that was chosen, or else the preset's."""
        return str(getattr(self, role) or getattr(PRESETS[self.preset], role))

    def scene_size(self, chosen: int | None) -> int:
        """The longest side of a benchmark's pictures: the `chosen` one, or else the preset's."""
        return PRESETS[self.preset].scene_size if chosen is None else chosen

    def photo_size(self, chosen: int | None) -> int:
        """The same for `enrol` and `send`."""
        return PRESETS[self.preset].photo_size if chosen is None else chosen
