"""Captions from a vision-language model (eq. 1)."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from PIL import Image
from torchvision.transforms.functional import to_pil_image

from models.hub import load_pretrained
from models.precision import fast_dtype


class Captioner(Protocol):
    """Turns pictures into sentences. The `repr` of ours keys the caption cache, so it must show every setting."""

    def caption(self, images: Sequence[torch.Tensor]) -> list[str]:
        """One sentence for each image [3, height, width] in [0, 1]."""


def _load(model: str, device: str, **processor_options: Any) -> tuple[Any, Any]:
    from transformers import AutoModelForImageTextToText, AutoProcessor

    dtype = fast_dtype(torch.device(device))
    network = load_pretrained(AutoModelForImageTextToText.from_pretrained, model, dtype=dtype)
    return load_pretrained(AutoProcessor.from_pretrained, model, **processor_options), network.to(device).eval()


def _picture(image: torch.Tensor) -> Image.Image:
    return to_pil_image((255 * image).round().byte())


def _sentences(processor: Any, tokens: torch.Tensor) -> list[str]:
    return [" ".join(text.split()) for text in processor.batch_decode(tokens, skip_special_tokens=True)]


@dataclass(frozen=True)
class VlmCaptioner:
    """A chat-tuned model such as SmolVLM or Qwen2.5-VL, by hub name or folder, decoded greedily. Loads on first use."""

    model: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    prompt: str = "What is this object and what two colors is it?"
    max_tokens: int = 22
    device: str = "cpu"

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        return _load(self.model, self.device, do_image_splitting=False)  # SmolVLM would read each picture 17 times.

    @torch.inference_mode()
    def caption(self, images: Sequence[torch.Tensor]) -> list[str]:
        processor, network = self._loaded
        question = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": self.prompt}]}]
        inputs = processor(
            text=[processor.apply_chat_template(question, add_generation_prompt=True)] * len(images),
            images=[[_picture(image)] for image in images],
            return_tensors="pt",
            padding=True,
            padding_side="left",
        ).to(self.device)
        tokens = network.generate(**inputs, max_new_tokens=self.max_tokens, do_sample=False)
        return _sentences(processor, tokens[:, inputs.input_ids.shape[1] :])


@dataclass(frozen=True)
class BlipCaptioner:
    """BLIP, by hub name or folder, with no prompt and decoded greedily. Loads on first use."""

    model: str = "Salesforce/blip-image-captioning-base"
    max_tokens: int = 22
    device: str = "cpu"

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        return _load(self.model, self.device)

    @torch.inference_mode()
    def caption(self, images: Sequence[torch.Tensor]) -> list[str]:
        processor, network = self._loaded
        inputs = processor(images=[_picture(image) for image in images], return_tensors="pt").to(self.device)
        return _sentences(processor, network.generate(**inputs, max_new_tokens=self.max_tokens, do_sample=False))


def _architectures(model: str) -> list[str]:
    """The classes that the model's config names. It is read without transformers, which takes seconds to import."""
    try:
        if Path(model).is_dir():
            config = Path(model, "config.json")
        else:
            cached = try_to_load_from_cache(model, "config.json")
            config = Path(cached if isinstance(cached, str) else hf_hub_download(model, "config.json"))
        return json.loads(config.read_bytes()).get("architectures") or []
    except (OSError, ValueError) as error:
        raise OSError(
            f"cannot read the config of the model {model!r} ({str(error).splitlines()[0]}): check the name and the "
            "connection to huggingface.co, or give a folder that holds the model"
        ) from error


def make_captioner(model: str, device: str) -> Captioner:
    """The captioner that suits this hub name or folder. Only the config is read until a caption is asked for."""
    kind = BlipCaptioner if "BlipForConditionalGeneration" in _architectures(model) else VlmCaptioner
    return kind(model=model, device=device)
