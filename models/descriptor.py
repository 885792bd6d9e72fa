"""How an object looks, in a few bytes: the signs of its DINOv2 features, its colours, and its exact shades."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from models.colours import colour_histogram
from models.hub import load_network
from models.likeness import closeup
from models.precision import fast_dtype

_SIGN_BYTES = 48
_COLOUR_BYTES = 32
_SHADES = 24
_SHADE_LEVELS = 12
DESCRIPTOR_BYTES = _SIGN_BYTES + _COLOUR_BYTES + 2 * _SHADES
CUE_WIDTHS = (8 * _SIGN_BYTES, 2 * _COLOUR_BYTES, 2**11)  # The parts of `descriptor_features`.
_SIDE = 140
_WEIGHTS = (0.4, 0.42, 0.18)  # Of signs, colours and shades. Shades tell look-alikes apart, but change with the light.
_MEAN = (0.485, 0.456, 0.406)
_DEVIATION = 0.226


def _colours(closeups: torch.Tensor) -> np.ndarray:
    """The histogram in four bits a bin, once most of the difference between bright and dim light is taken out."""
    colours = closeups[:, :3]
    inside = closeups[:, 3:] ** 4
    brightness = (colours.amax(1, keepdim=True) * inside).sum((2, 3), True) / inside.sum((2, 3), True).clamp(min=1e-6)
    evened = (colours * (0.55 / brightness.clamp(min=0.02)) ** 0.7).clamp(0, 1)
    levels = (15 * colour_histogram(torch.cat([evened, inside], 1)[..., ::2, ::2])).round().byte().cpu().numpy()
    return levels[:, 0::2] << 4 | levels[:, 1::2]


def _shades(closeups: torch.Tensor) -> np.ndarray:
    """The fullest bins of a fine histogram, each as 11 bits of index and 5 of value."""
    inside = torch.cat([closeups[:, :3], closeups[:, 3:] ** 4], 1)
    values, bins = colour_histogram(inside[..., ::2, ::2], _SHADE_LEVELS).topk(_SHADES)
    levels = (31 * values / values[:, :1].clamp(min=1e-6)).round().long()
    return (bins << 5 | levels).cpu().numpy().astype("<u2").view(np.uint8)


@dataclass(frozen=True)
class Describer:
    """Sees only the masked object, so a habitual background cannot stand in for it. It loads on first use."""

    model: str = "facebook/dinov2-small"
    device: str = "cpu"

    @cached_property
    def _network(self) -> Any:
        from transformers import AutoModel

        dtype = fast_dtype(torch.device(self.device))
        return load_network(AutoModel, self.model, dtype=dtype).to(self.device).eval()

    @torch.no_grad()
    def describe(self, images: Sequence[torch.Tensor], masks: Sequence[torch.Tensor]) -> list[bytes]:
        """`DESCRIPTOR_BYTES` for each image [3, height, width] and its boolean mask."""
        closeups = torch.stack([closeup(image, mask, _SIDE) for image, mask in zip(images, masks, strict=True)])
        closeups = closeups.to(self.device)
        pixels = (closeups[:, :3] - closeups.new_tensor(_MEAN)[:, None, None]) / _DEVIATION * closeups[:, 3:]
        states = self._network(pixels.to(self._network.dtype)).last_hidden_state.float()
        weights = F.avg_pool2d(closeups[:, 3:], self._network.config.patch_size).flatten(1)
        features = F.normalize(states[:, 0]) + F.normalize((states[:, 1:] * weights[..., None]).sum(1))
        signs = np.packbits((features[:, : 8 * _SIGN_BYTES] > 0).cpu().numpy(), axis=1)
        return [row.tobytes() for row in np.concatenate([signs, _colours(closeups), _shades(closeups)], 1)]


def descriptor_features(descriptors: Sequence[bytes]) -> torch.Tensor:
    """Unit vectors [count, sum(CUE_WIDTHS)], whose products say how alike two objects look."""
    raw = np.frombuffer(b"".join(descriptors), np.uint8).reshape(-1, DESCRIPTOR_BYTES)
    signs, colours, packed = np.split(raw, [_SIGN_BYTES, _SIGN_BYTES + _COLOUR_BYTES], 1)
    fullest = packed.copy().view("<u2")
    shades = np.zeros((len(raw), CUE_WIDTHS[2]))
    np.put_along_axis(shades, fullest >> 5, fullest & 31, 1)
    parts = (np.unpackbits(signs, axis=1) - 0.5, np.concatenate([colours >> 4, colours & 15], 1), shades)
    cues = [F.normalize(torch.from_numpy(part).float()) for part in parts]
    return torch.cat([cue * weight**0.5 for cue, weight in zip(cues, _WEIGHTS, strict=True)], 1)
