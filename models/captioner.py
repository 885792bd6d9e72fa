"""Captions from a vision-language model (eq. 1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import torch
from PIL import Image
from torchvision.transforms.functional import to_pil_image

from models.hub import load_network, load_pretrained, model_file
from models.precision import fast_dtype


class Captioner(Protocol):
    """Turns pictures into sentences, at a device and at enrolment. A class of yours is built with no arguments.

    The `repr` of ours keys the caption cache, so it must show every setting.
    """

    def caption(self, images: Sequence[torch.Tensor]) -> list[str]:
        """A list of one sentence for each image.

        Each image is float RGB [3, height, width] in [0, 1], on the CPU. Their sizes may differ.
        """


def _load(model: str, device: str, **processor_options: Any) -> tuple[Any, Any]:
    from transformers import AutoModelForImageTextToText, AutoProcessor

    dtype = fast_dtype(torch.device(device))
    network = load_network(AutoModelForImageTextToText, model, dtype=dtype)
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
        """The answer to `prompt` for each image [3, height, width] in [0, 1], in at most `max_tokens` tokens."""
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
        """One sentence for each image [3, height, width] in [0, 1], in at most `max_tokens` tokens."""
        processor, network = self._loaded
        inputs = processor(images=[_picture(image) for image in images], return_tensors="pt").to(self.device)
        return _sentences(processor, network.generate(**inputs, max_new_tokens=self.max_tokens, do_sample=False))


def make_captioner(model: str, device: str) -> Captioner:
    """The captioner that suits this hub name or folder. Only the config is read until a caption is asked for."""
    is_blip = b'"BlipForConditionalGeneration"' in model_file(model, "config.json").read_bytes()
    return BlipCaptioner(model=model, device=device) if is_blip else VlmCaptioner(model=model, device=device)
