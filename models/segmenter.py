"""Masks for pictures that come without them: Segment Anything, prompted by saliency."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from scipy import ndimage
from torchvision.transforms.functional import normalize

from models.hub import load_network
from models.precision import autocast, fast_dtype
from models.saliency import Region, bounding_box, salient_regions, spread_points

_SALIENCY_SIZE = 224
_POINTS = 7  # In a region's core, and as many in its extent.
_CONFIDENT = 0.8  # SAM's own estimate of a proposal's IoU.
_STABLE = 0.7  # The share of a proposal that stays when its threshold moves. Mere boxes and blobs have less.
_INSIDE = 0.85  # A proposal with this share of its area in the salient region is a part of the object.


def _resized(maps: torch.Tensor, size: int | tuple[int, int]) -> torch.Tensor:
    return F.interpolate(maps[None].float(), size, mode="bilinear", antialias=True)[0]


def _input(image: torch.Tensor, size: int) -> torch.Tensor:
    """Stretched to a square, so that no patch is spent on padding, and scaled by ImageNet's statistics."""
    return normalize(_resized(image, size), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])[None]


def _set_size(sam: Any, size: int) -> None:
    """Make SAM take `size` pixels a side in place of 1,024. It interpolates its relative positions itself."""
    encoder = sam.vision_encoder
    side = size // encoder.config.patch_size
    positions = _resized(encoder.pos_embed.data[0].permute(2, 0, 1), side)
    encoder.pos_embed.data = positions.permute(1, 2, 0)[None].to(encoder.pos_embed)
    encoder.patch_embed.image_size = (size, size)
    sam.prompt_encoder.input_image_size = size
    sam.prompt_encoder.image_embedding_size = (side, side)
    sam.config.prompt_encoder_config.image_embedding_size = side


def _merged(logits: torch.Tensor, confidence: torch.Tensor, region: Region) -> torch.Tensor:
    """The log-odds of a union of proposals [count, side, side]: the best fit to the core, and every part in reach."""
    masks = logits > 0
    soft_extent, soft_core = _resized(torch.stack(region), logits.shape[-1])
    extent = soft_extent > 0.3
    core = soft_core > 0.5
    stability = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp(min=1)
    inside = (masks & extent).sum((1, 2)) > _INSIDE * masks.sum((1, 2))
    chosen = inside & (confidence > _CONFIDENT) & (stability > _STABLE)
    fit = (masks & core).sum((1, 2)) / (masks | core).sum((1, 2))
    chosen[(fit * (confidence * stability) ** 2).argmax()] = True
    return logits[chosen].amax(0)


@dataclass(frozen=True)
class SamSegmenter:
    """SAM, prompted with boxes and points where a DINOv2 `saliency_model` sees the object. Both load on first use.

    SAM sees `size` pixels a side; multiples of 224 fill its attention windows. Masks are grown by `margin`, a share
    of the picture's side. A picture in which nothing stands out gets an empty mask.
    """

    model: str = "facebook/sam-vit-base"
    saliency_model: str = "facebook/dinov2-small"
    size: int = 448
    margin: float = 0.016
    device: str = "cpu"

    def __post_init__(self) -> None:
        if self.size % 16 or not 224 <= self.size <= 1024:
            raise ValueError(f"the segmenter's size must be a multiple of 16 from 224 to 1024, not {self.size}")
        if not 0 <= self.margin < 1:
            raise ValueError(f"the segmenter's margin must be at least 0 and below 1, not {self.margin}")

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from transformers import AutoModel, SamModel

        dtype = fast_dtype(torch.device(self.device))
        dino = load_network(AutoModel, self.saliency_model, dtype=dtype, attn_implementation="eager")
        sam = load_network(SamModel, self.model)
        _set_size(sam, self.size)
        sam.vision_encoder.to(dtype)  # Prompt coordinates need more digits than bfloat16 has.
        return dino.to(self.device).eval(), sam.to(self.device).eval()

    @torch.no_grad()
    def segment(self, images: torch.Tensor) -> torch.Tensor:
        """Boolean masks [count, height, width] for images [count, 3, height, width] in [0, 1]."""
        masks = torch.zeros_like(images[:, 0], dtype=torch.bool)
        for index, image in enumerate(images.to(self.device)):
            if regions := self._regions(image):
                embedding = self._embedding(image)
                logits = torch.stack([_merged(*self._proposals(embedding, region), region) for region in regions])
                masks[index] = self._grown(_resized(logits, image.shape[1:]).amax(0) > 0)
        return masks

    def _regions(self, image: torch.Tensor) -> list[Region]:
        dino, _ = self._loaded
        seen = dino(_input(image, _SALIENCY_SIZE).to(dino.dtype), output_attentions=True)
        side = _SALIENCY_SIZE // dino.config.patch_size
        attention = seen.attentions[-1][0, :, 0, -(side**2) :].float().mean(0).view(side, side)
        return salient_regions(seen.last_hidden_state[0, -(side**2) :].float().cpu(), attention.cpu())

    def _embedding(self, image: torch.Tensor) -> torch.Tensor:
        _, sam = self._loaded
        return sam.get_image_embeddings(_input(image, self.size).to(sam.vision_encoder.dtype)).float()

    def _proposals(self, embedding: torch.Tensor, region: Region) -> tuple[torch.Tensor, torch.Tensor]:
        """Log-odds [count, side, side] and confidence [count]: three for each box and for each point."""
        _, sam = self._loaded
        boxes = self.size * torch.stack([bounding_box(patches) for patches in region]).to(self.device)
        points = self.size * torch.cat([spread_points(patches, _POINTS) for patches in region]).to(self.device)
        with autocast(embedding.device):
            answers = [
                sam(image_embeddings=embedding, input_boxes=boxes[None]),
                sam(image_embeddings=embedding, input_points=points[None, :, None]),
            ]
        logits = torch.cat([answer.pred_masks.flatten(0, 2) for answer in answers])
        confidence = torch.cat([answer.iou_scores.flatten() for answer in answers])
        return logits.float().cpu(), confidence.float().cpu()

    def _grown(self, mask: torch.Tensor) -> torch.Tensor:
        if not mask.any():
            return mask
        return torch.from_numpy(ndimage.distance_transform_edt(~mask.numpy()) <= self.margin * mask.numel() ** 0.5)
