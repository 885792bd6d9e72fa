"""LPIPS (eq. 41), over a whole image or inside a mask."""

import copy
import hashlib
import io
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import lpips
import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import nn
from torchvision.models import AlexNet_Weights

from models.hub import model_file
from models.precision import fast_dtype

LPIPS_BACKBONE = "timm/vgg16.tv_in1k"
_CHANNEL_WEIGHTS_SHA256 = {
    "alex": "df73285e35b22355a2df87cdb6b70b343713b667eddbda73e1977e0c860835c0",
    "vgg": "a78928a0af1e5f0fcb1f3b9e8f8c3a2a5a3de244d830ad5c1feddc79b8432868",
}
_BATCH_PIXELS = 6 * 128 * 128  # Small batches stay in the processor's cache.


def _channel_weights(net: str) -> dict[str, torch.Tensor]:
    """The package's calibration. Its format is too old for PyTorch's safe loader, so only the known file is opened."""
    content = (Path(lpips.__file__).parent / "weights" / "v0.1" / f"{net}.pth").read_bytes()
    if hashlib.sha256(content).hexdigest() != _CHANNEL_WEIGHTS_SHA256[net]:
        raise ValueError(f"the lpips package's {net}.pth is corrupt: reinstall lpips")
    stored = torch.load(io.BytesIO(content), map_location="cpu", weights_only=False)
    # The package registers each layer twice, as linN and as lins.N.
    return stored | {name.replace("lin", "lins.", 1): weight for name, weight in stored.items()}


def _imagenet_weights(name: str) -> dict[str, torch.Tensor]:
    if name != "alexnet":
        return load_file(model_file(name, "model.safetensors"))
    source = AlexNet_Weights.IMAGENET1K_V1
    try:
        return source.get_state_dict(check_hash=True, weights_only=True)
    except (OSError, RuntimeError) as error:
        raise OSError(
            f"cannot load AlexNet ({error}): save {source.url} in {Path(torch.hub.get_dir(), 'checkpoints')}, or give "
            "a folder that holds its weights as model.safetensors"
        ) from error


def load_lpips(name: str = LPIPS_BACKBONE) -> nn.Module:
    """The `lpips` package's metric on VGG16 or AlexNet, whichever the weights are.

    `name` is `alexnet` for torchvision's, or a hub name or folder with a model.safetensors in torchvision's layout.
    """
    try:
        weights = _imagenet_weights(name)
        net = "alex" if weights["features.0.weight"].shape[-1] == 11 else "vgg"
        with warnings.catch_warnings(), torch.device("meta"):
            warnings.simplefilter("ignore", UserWarning)  # The package calls torchvision by a deprecated argument.
            metric = lpips.LPIPS(net=net, pnet_rand=True, pretrained=False, verbose=False)
        trunk = {key: weights["features." + key.split(".", 1)[1]].float() for key in metric.net.state_dict()}
        metric.net.load_state_dict(trunk, assign=True)
    except (KeyError, RuntimeError, SafetensorError) as error:
        raise ValueError(f"{name!r} holds no VGG16 or AlexNet weights: give {LPIPS_BACKBONE} or alexnet") from error
    metric.load_state_dict({**metric.state_dict(), **_channel_weights(net)}, assign=True)
    return metric.to(memory_format=torch.channels_last).requires_grad_(False)


class _RectifiedConvolution(nn.Module):
    """A convolution and its ReLU in one pass over memory, by oneDNN."""

    def __init__(self, layer: nn.Conv2d) -> None:
        super().__init__()
        self._settings = (layer.weight, layer.bias, layer.padding, layer.stride, layer.dilation, layer.groups)

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._convolution_pointwise(features, *self._settings, "relu", [], "")


@cache
def _can_fuse() -> bool:
    """PyTorch does not publish oneDNN's fused operator, so it is used only where it is seen to be right."""
    layer = nn.Conv2d(1, 1, 1, device="meta").requires_grad_(False)
    layer.load_state_dict({"weight": torch.full((1, 1, 1, 1), 2.0), "bias": torch.ones(1)}, assign=True)
    try:
        return _RectifiedConvolution(layer)(torch.tensor([[[[-1.0, 1.0]]]])).flatten().tolist() == [0, 3]
    except (AttributeError, RuntimeError, TypeError):
        return False


def _fast_trunk(net: nn.Module, device: torch.device) -> nn.Module:
    """A copy of the package's feature network in `fast_dtype`."""
    net = copy.deepcopy(net).to(fast_dtype(device))
    if device.type == "cpu" and fast_dtype(device) == torch.bfloat16 and _can_fuse():
        for stage in net.children():
            for name, layer in stage.named_children():
                if isinstance(layer, nn.Conv2d):
                    setattr(stage, name, _RectifiedConvolution(layer))
                elif isinstance(layer, nn.ReLU):
                    setattr(stage, name, nn.Identity())
    return net


def _norms(features: torch.Tensor) -> torch.Tensor:
    return torch.linalg.vector_norm(features, dim=-1, keepdim=True).clamp_min_(1e-10)


class LpipsAgainst:
    """LPIPS of many candidates against fixed originals [count, 3, height, width], whose features are found once.

    It only scores: no gradient passes through it.
    """

    def __init__(self, metric: lpips.LPIPS, originals: torch.Tensor) -> None:
        self._metric = metric
        self._originals = originals
        self._batch = max(1, _BATCH_PIXELS // originals[0, 0].numel())
        self._net = _fast_trunk(metric.net, originals.device)
        self._features = [
            [layer.div_(_norms(layer)) for layer in self._describe(part)] for part in originals.split(self._batch)
        ]

    def full(self, images: torch.Tensor) -> torch.Tensor:
        """The distance [count] of each of `images` [count, 3, height, width] in [0, 1] from its original."""
        return torch.stack([layer.mean((1, 2, 3)) for layer in self._maps(images)]).sum(0)

    def region(self, images: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        """The mean distance [count] inside each boolean mask [count, height, width].

        Each image is first given its original's background.
        """
        maps = self._maps(torch.where(masks[:, None], images, self._originals))
        spatial = torch.cat([F.interpolate(layer, masks.shape[1:], mode="bilinear") for layer in maps], 1).sum(1)
        return (spatial * masks).sum((1, 2)) / masks.sum((1, 2))

    @torch.no_grad()
    def _describe(self, images: torch.Tensor) -> Iterator[torch.Tensor]:
        """Each layer's features [count, height, width, channels]."""
        scaled = self._metric.scaling_layer(2 * images - 1)
        for layer in self._net(scaled.to(fast_dtype(images.device), memory_format=torch.channels_last)):
            yield layer.permute(0, 2, 3, 1).float()

    def _maps(self, images: torch.Tensor) -> list[torch.Tensor]:
        weights = [layer.model[-1].weight.flatten() for layer in self._metric.lins]
        parts = []
        for part, originals in zip(images.split(self._batch), self._features, strict=True):
            distances = []
            for features, original, weight in zip(self._describe(part), originals, weights, strict=True):
                difference = torch.addcdiv(original, features, _norms(features), value=-1, out=features)
                distances.append(difference.square_() @ weight)
            parts.append(distances)
        return [torch.cat(layer)[:, None] for layer in zip(*parts, strict=True)]
