"""The text-conditioned U-Net that paints objects, and its noise schedule (eqs. 35, 38 and 39)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from diffusers import DDIMScheduler, UNet2DConditionModel
from torch import nn

from models.identifier import load_sentence_model

CANVAS = 80  # Every object is painted in a square of this side, whatever its size in the picture.
_PATCH = 5
_TEXT_TOKENS = 24
_TEXT_WIDTH = 384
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

    `mask` is the object, and `hole` the slightly larger area to paint. `background` is the picture around it.
    `portrait` stands for the identity: the mean of its references, as colour times coverage and coverage. It is
    zero for a party with no database. `text` is [count, tokens, width].
    """

    background: torch.Tensor
    mask: torch.Tensor
    hole: torch.Tensor
    portrait: torch.Tensor
    text: torch.Tensor


class Denoiser(nn.Module):
    """U_lambda."""

    def __init__(self) -> None:
        super().__init__()
        self.sentences = load_sentence_model()
        self.unet = UNet2DConditionModel(
            in_channels=12 * _PATCH**2,
            out_channels=3 * _PATCH**2,
            conv_in_kernel=1,
            down_block_types=("DownBlock2D", "DownBlock2D"),
            mid_block_type="UNetMidBlock2DCrossAttn",
            up_block_types=("UpBlock2D", "UpBlock2D"),
            block_out_channels=(96, 144),
            layers_per_block=1,
            transformer_layers_per_block=2,
            attention_head_dim=4,
            norm_num_groups=8,
            use_linear_projection=True,
            encoder_hid_dim=_TEXT_WIDTH,
            cross_attention_dim=96,
            time_embedding_dim=160,
            class_embed_type="projection",
            projection_class_embeddings_input_dim=_TEXT_WIDTH + 4,
        )
        self.unet.set_default_attn_processor()  # Plain products beat fused attention on so few tokens.

    @torch.no_grad()
    def read(self, texts: Sequence[str]) -> torch.Tensor:
        """Token embeddings [count, tokens, width] for the cross-attention. Padding is zero."""
        options = {"max_length": _TEXT_TOKENS, "padding": "max_length", "truncation": True, "return_tensors": "pt"}
        tokens = self.sentences.tokenizer(list(texts), **options).to(self.unet.device)
        return self.sentences.eval()(dict(tokens))["token_embeddings"].float() * tokens.attention_mask[..., None]

    def forward(self, noisy: torch.Tensor, timesteps: torch.Tensor, guidance: Guidance) -> torch.Tensor:
        """The estimate of the clean picture."""
        layers = [noisy, guidance.background * (1 - guidance.hole), guidance.mask, guidance.hole, guidance.portrait]
        patches = F.pixel_unshuffle(torch.cat(layers, 1), _PATCH).contiguous(memory_format=torch.channels_last)
        summary = torch.cat([F.normalize(guidance.text.sum(1)) * 12, 8 * guidance.portrait.mean((2, 3))], 1)
        return F.pixel_shuffle(self.unet(patches, timesteps, guidance.text, summary).sample, _PATCH).float()
