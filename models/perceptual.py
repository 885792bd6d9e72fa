"""LPIPS (eq. 41), over a whole image or inside a mask."""

import hashlib
import io
import warnings
from pathlib import Path

import lpips
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

from models.hub import load_pretrained
from models.precision import autocast

LPIPS_BACKBONE = "timm/vgg16.tv_in1k"
_CHANNEL_WEIGHTS_SHA256 = "a78928a0af1e5f0fcb1f3b9e8f8c3a2a5a3de244d830ad5c1feddc79b8432868"
_BATCH_PIXELS = 6 * 128 * 128  # Small batches stay in the processor's cache.


def _channel_weights() -> dict[str, torch.Tensor]:
    """The package's calibration. Its format is too old for PyTorch's safe loader, so only the known file is opened."""
    content = (Path(lpips.__file__).parent / "weights" / "v0.1" / "vgg.pth").read_bytes()
    if hashlib.sha256(content).hexdigest() != _CHANNEL_WEIGHTS_SHA256:
        raise ValueError("the lpips package's vgg.pth is corrupt: reinstall lpips")
    stored = torch.load(io.BytesIO(content), map_location="cpu", weights_only=False)
    # The package registers each layer twice, as linN and as lins.N.
    return stored | {name.replace("lin", "lins.", 1): weight for name, weight in stored.items()}


def load_lpips(backbone: str = LPIPS_BACKBONE) -> nn.Module:
    """The `lpips` package's VGG16 metric, with ImageNet weights from a hub name or a folder."""
    file = Path(backbone) / "model.safetensors"
    weights = load_file(file if file.exists() else load_pretrained(hf_hub_download, backbone, filename=file.name))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # The package calls torchvision by a deprecated argument.
        metric = lpips.LPIPS(net="vgg", pnet_rand=True, pretrained=False, verbose=False)
    metric.load_state_dict({**metric.state_dict(), **_channel_weights()})
    metric.net.load_state_dict({name: weights["features." + name.split(".", 1)[1]] for name in metric.net.state_dict()})
    return metric.to(memory_format=torch.channels_last).requires_grad_(False)


class LpipsAgainst:
    """LPIPS of many candidates against fixed originals [count, 3, height, width], whose features are found once."""

    def __init__(self, metric: lpips.LPIPS, originals: torch.Tensor) -> None:
        self._metric, self._originals = metric, originals
        self._batch = max(1, _BATCH_PIXELS // originals[0, 0].numel())
        self._features = [self._describe(part) for part in originals.split(self._batch)]

    def full(self, images: torch.Tensor) -> torch.Tensor:
        """One distance for each image."""
        return torch.stack([layer.mean((1, 2, 3)) for layer in self._maps(images)]).sum(0)

    def region(self, images: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        """The mean of the spatial distance inside each mask, once the image has the original's background."""
        maps = self._maps(torch.where(masks[:, None], images, self._originals))
        spatial = torch.cat([F.interpolate(layer, masks.shape[1:], mode="bilinear") for layer in maps], 1).sum(1)
        return (spatial * masks).sum((1, 2)) / masks.sum((1, 2))

    def _describe(self, images: torch.Tensor) -> list[torch.Tensor]:
        scaled = self._metric.scaling_layer(2 * images - 1).contiguous(memory_format=torch.channels_last)
        with autocast(images.device):
            layers = self._metric.net(scaled)
        return [F.normalize(layer.permute(0, 2, 3, 1).float(), dim=-1, eps=1e-10) for layer in layers]

    def _maps(self, images: torch.Tensor) -> list[torch.Tensor]:
        weights = [layer.model[-1].weight.flatten() for layer in self._metric.lins]
        parts = [
            [
                ours.sub_(theirs).square_() @ weight
                for ours, theirs, weight in zip(self._describe(part), known, weights, strict=True)
            ]
            for part, known in zip(images.split(self._batch), self._features, strict=True)
        ]
        return [torch.cat(layer)[:, None] for layer in zip(*parts, strict=True)]
