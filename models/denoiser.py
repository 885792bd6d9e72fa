"""The conditioned U-Net that paints objects, and its noise schedule (eqs. 35, 38 and 39)."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from diffusers import DDIMScheduler, UNet2DConditionModel
from torch import nn

from models.likeness import CANVAS, SLOTS

TEXT_WIDTH = 384
_PATCH = 4
_TIMESTEPS = 1000
_NOISE_SHIFT = 4.0  # Large areas of one colour outlast much noise, so the cosine schedule is moved towards more.


def make_scheduler() -> DDIMScheduler:
    """The schedule of eq. 35. The network predicts the clean image."""
    angle = torch.linspace(0, torch.pi / 2 - 1e-3, _TIMESTEPS + 1, dtype=torch.float64)
    signal = 1 / (1 + (_NOISE_SHIFT * angle.tan()) ** 2)
    betas = (1 - signal[1:] / signal[:-1]).tolist()
    return DDIMScheduler(_TIMESTEPS, trained_betas=betas, prediction_type="sample", timestep_spacing="trailing")


@dataclass(frozen=True)
class Guidance:
    """What the U-Net is told. Pictures are [count, channels, CANVAS, CANVAS], with colours in [-1, 1].

    `mask` is what was cut out, and `hole` the slightly larger area to paint. `background` is the picture around it.
    `likenesses` [count, SLOTS, 4, CANVAS, CANVAS] stand for the identity, and are zero for a party with no database.
    `text` is [count, tokens, TEXT_WIDTH].
    """

    background: torch.Tensor
    mask: torch.Tensor
    hole: torch.Tensor
    likenesses: torch.Tensor
    text: torch.Tensor


def _borrowed(likenesses: torch.Tensor, steering: torch.Tensor) -> torch.Tensor:
    """The colours that `steering` [count, SLOTS * 3, h, w] picks: an offset into each likeness, and its weight."""
    steering = F.interpolate(steering, CANVAS, mode="bilinear").unflatten(1, (SLOTS, 3))
    ramp = (2 * torch.arange(CANVAS, device=steering.device) + 1) / CANVAS - 1
    offsets = steering[:, :, :2].flatten(0, 1).movedim(1, 3)
    grid = torch.stack(torch.meshgrid(ramp, ramp, indexing="xy"), -1) + 0.2 * offsets
    moved = F.grid_sample(likenesses.flatten(0, 1), grid, align_corners=False).view_as(likenesses)
    blend = (moved * steering[:, :, 2:].softmax(1)).sum(1)
    return blend[:, :3] / (blend[:, 3:] + 0.03)


class Denoiser(nn.Module):
    """U_lambda. It copies from the likenesses as well as drawing, so it can paint textures that it never learned."""

    def __init__(self) -> None:
        super().__init__()
        self.unet = UNet2DConditionModel(
            in_channels=(8 + 4 * SLOTS) * _PATCH**2,
            out_channels=4 * _PATCH**2 + 3 * SLOTS,
            conv_in_kernel=1,
            down_block_types=("DownBlock2D", "DownBlock2D"),
            mid_block_type="UNetMidBlock2DCrossAttn",
            up_block_types=("UpBlock2D", "UpBlock2D"),
            block_out_channels=(96, 144),
            layers_per_block=1,
            transformer_layers_per_block=2,
            attention_head_dim=3,
            norm_num_groups=8,
            use_linear_projection=True,
            encoder_hid_dim=TEXT_WIDTH,
            cross_attention_dim=96,
            time_embedding_dim=160,
            class_embed_type="projection",
            projection_class_embeddings_input_dim=TEXT_WIDTH + 4,
        )

    def forward(self, noisy: torch.Tensor, timesteps: torch.Tensor, guidance: Guidance) -> torch.Tensor:
        """The estimate of the clean picture from the `noisy` one, both [count, 3, CANVAS, CANVAS] in about [-1, 1]."""
        likenesses = guidance.likenesses
        around = guidance.background * (1 - guidance.hole)
        layers = torch.cat([noisy, around, guidance.mask, guidance.hole, likenesses.flatten(1, 2)], 1)
        patches = F.pixel_unshuffle(layers, _PATCH).contiguous(memory_format=torch.channels_last)
        summary = torch.cat([F.normalize(guidance.text.sum(1)) * 12, 8 * likenesses.mean((1, 3, 4))], 1)
        output = self.unet(patches, timesteps, guidance.text, summary).sample.float().contiguous()
        drawn, light = F.pixel_shuffle(output[:, : -3 * SLOTS], _PATCH).split([3, 1], 1)
        return 2 * light.sigmoid() * (_borrowed(likenesses, output[:, -3 * SLOTS :]) + 1) - 1 + drawn
