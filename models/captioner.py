"""Captions from a vision-language model (eq. 1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import torch
from torchvision.transforms.functional import to_pil_image

from models.hub import load_pretrained
from models.precision import fast_dtype


class Captioner(Protocol):
    """Turns pictures into sentences. Its `repr` keys the caption cache, so it must show every setting."""

    def caption(self, images: Sequence[torch.Tensor]) -> list[str]:
        """One sentence for each image [3, height, width] in [0, 1]."""


@dataclass(frozen=True)
class VlmCaptioner:
    """A chat-tuned vision-language model, by hub name or folder, decoded greedily. It loads on first use."""

    model: str = "HuggingFaceTB/SmolVLM-256M-Instruct"
    prompt: str = "What is this object and what two colors is it?"
    max_tokens: int = 22
    device: str = "cpu"

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from transformers import AutoModelForImageTextToText, AutoProcessor

        dtype = fast_dtype(torch.device(self.device))
        network = load_pretrained(AutoModelForImageTextToText.from_pretrained, self.model, dtype=dtype)
        processor = load_pretrained(AutoProcessor.from_pretrained, self.model, do_image_splitting=False)
        return processor, network.to(self.device).eval()

    @torch.inference_mode()
    def caption(self, images: Sequence[torch.Tensor]) -> list[str]:
        processor, network = self._loaded
        question = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": self.prompt}]}]
        inputs = processor(
            text=[processor.apply_chat_template(question, add_generation_prompt=True)] * len(images),
            images=[[to_pil_image((255 * image).round().byte())] for image in images],
            return_tensors="pt",
            padding=True,
            padding_side="left",
        ).to(self.device)
        tokens = network.generate(**inputs, max_new_tokens=self.max_tokens, do_sample=False)
        answers = processor.batch_decode(tokens[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
        return [" ".join(answer.split()) for answer in answers]
