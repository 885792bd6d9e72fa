"""Stable Diffusion: fine-tuning on a database (Algorithm 4), and recovery by latent blending (eqs. 35-37)."""

import copy
import math
import re
from collections.abc import Sequence
from itertools import islice, zip_longest
from typing import Any

import diffusers
import torch
import torch.nn.functional as F
from torch import nn

from models.crops import dilate
from models.hub import load_pretrained
from models.precision import autocast
from models.recovery import FRINGE_PIXELS

MAX_IDENTITIES = 1000
_BATCH = 4  # Bounds the memory of sampling.


def _load_pipeline(name: str) -> Any:
    diffusers.logging.disable_progress_bar()
    unused = {"safety_checker": None, "feature_extractor": None, "requires_safety_checker": False}
    pipeline = load_pretrained(diffusers.StableDiffusionPipeline.from_pretrained, name, **unused)
    unet = pipeline.unet.config
    if unet.in_channels != pipeline.vae.config.latent_channels or unet.addition_embed_type is not None:
        raise ValueError(f"{name!r} is not a text-to-image Stable Diffusion 1.x or 2.x: give one, not inpainting or XL")
    return pipeline


def _rare_words(tokenizer: Any) -> list[str]:
    """DreamBooth's identifiers: words of one token, short ones first. The later a token was merged, the rarer it is."""
    ids = {token[:-4]: index for token, index in tokenizer.get_vocab().items() if re.fullmatch("[a-z]+</w>", token)}
    ranked = sorted(ids, key=lambda word: (len(word) > 3, -ids[word]))
    return list(islice((word for word in ranked if len(tokenizer.tokenize(word)) == 1), MAX_IDENTITIES))


class LatentDiffusion(nn.Module):
    """U_lambda: Stable Diffusion 1.x or 2.x, by hub name or folder. Only the U-Net learns."""

    def __init__(self, name: str) -> None:
        super().__init__()
        pipeline = _load_pipeline(name)
        self.unet = pipeline.unet.requires_grad_(True)
        self.tokenizer = pipeline.tokenizer
        self.vae = pipeline.vae.requires_grad_(False)
        self.text_encoder = pipeline.text_encoder.requires_grad_(False)
        self.scheduler = diffusers.DDIMScheduler.from_config(
            pipeline.scheduler.config, clip_sample=False, timestep_spacing="trailing"
        )
        self.identifiers = _rare_words(self.tokenizer)
        self._native_side = self.unet.config.sample_size * pipeline.vae_scale_factor
        self._stride = pipeline.vae_scale_factor * 2**self.unet.num_upsamplers
        self.float().eval()

    @torch.no_grad()
    def encode(self, images: torch.Tensor) -> torch.Tensor:
        """Latents of images [count, 3, height, width] in [0, 1], resized to the area that the model was trained on."""
        zoom = self._native_side / math.sqrt(images.shape[2:].numel())
        size = [self._stride * max(1, round(side * zoom / self._stride)) for side in images.shape[2:]]
        pixels = F.interpolate(2 * images.to(self.unet.device) - 1, size, mode="bilinear", antialias=True)
        with autocast(pixels.device):
            return self.vae.eval().encode(pixels).latent_dist.mode().float() * self.vae.config.scaling_factor

    @torch.no_grad()
    def decode(self, latents: torch.Tensor, size: Sequence[int]) -> torch.Tensor:
        """The inverse of `encode`, for images of `size` (height, width)."""
        with autocast(latents.device):
            pixels = self.vae.eval().decode(latents / self.vae.config.scaling_factor).sample.float()
        return F.interpolate(pixels / 2 + 0.5, size, mode="bilinear", antialias=True).clamp(0, 1)

    @torch.no_grad()
    def read(self, captions: Sequence[str], identities: torch.Tensor | None = None) -> torch.Tensor:
        """Token embeddings [count, tokens, width] for the cross-attention. Identifiers lead, so are never cut off."""
        prompts = list(captions)
        if identities is not None:
            if identities.min() < 0 or identities.max() >= len(self.identifiers):
                raise ValueError(f"Stable Diffusion can tell at most {len(self.identifiers):,} identities apart")
            prompts = [f"{self.identifiers[n]} {text}" for n, text in zip(identities.tolist(), captions, strict=True)]
        length = self.text_encoder.config.max_position_embeddings
        tokens = self.tokenizer(prompts, max_length=length, padding="max_length", truncation=True, return_tensors="pt")
        return self.text_encoder.eval()(tokens.input_ids.to(self.unet.device)).last_hidden_state

    def forward(self, noisy: torch.Tensor, timesteps: torch.Tensor, text: torch.Tensor) -> torch.Tensor:
        """The U-Net's estimate of whatever the scheduler's `prediction_type` names (eqs. 38 and 39)."""
        with autocast(noisy.device):
            return self.unet(noisy, timesteps, text).sample.float()

    def loss(self, images: torch.Tensor, captions: Sequence[str], identities: torch.Tensor) -> torch.Tensor:
        """The denoising loss on images [count, 3, height, width] in [0, 1], each at a random timestep."""
        clean = self.encode(images)
        noise = torch.randn(clean.shape).to(clean.device)
        timesteps = torch.randint(len(self.scheduler), (len(clean),)).to(clean.device)
        targets = {
            "epsilon": noise,
            "sample": clean,
            "v_prediction": self.scheduler.get_velocity(clean, noise, timesteps),
        }
        estimate = self(self.scheduler.add_noise(clean, noise, timesteps), timesteps, self.read(captions, identities))
        return F.mse_loss(estimate, targets[self.scheduler.config.prediction_type])


class LatentRecoverer:
    """Deterministic, guided sampling that puts the received background's latents back after every step."""

    def __init__(self, model: LatentDiffusion, steps: int = 50, guidance_scale: float = 7.5) -> None:
        if not 1 <= steps <= len(model.scheduler):
            raise ValueError(f"sampling takes from 1 to {len(model.scheduler):,} steps, not {steps}")
        self._model = model
        self._guidance_scale = guidance_scale
        self._scheduler = copy.deepcopy(model.scheduler)
        self._scheduler.set_timesteps(steps)
        self._timesteps = self._scheduler.timesteps[:steps]  # Rounding gives some counts one more, at timestep -1.

    @torch.no_grad()
    def recover(
        self,
        images: torch.Tensor,
        masks: torch.Tensor,
        captions: Sequence[str],
        identities: torch.Tensor | None,
        generator: torch.Generator,
    ) -> torch.Tensor:
        """See `Recoverer.recover`. An identity enters as its rare word at the head of the caption."""
        holes = dilate(masks, FRINGE_PIXELS)[:, None]
        texts = self._model.read(captions, identities)
        parts = zip(images.split(_BATCH), holes.split(_BATCH), texts.split(_BATCH), strict=True)
        painted = torch.cat([self._paint(*part, generator) for part in parts])
        return torch.where(holes, painted.to(images), images)

    def _paint(
        self, images: torch.Tensor, holes: torch.Tensor, text: torch.Tensor, generator: torch.Generator
    ) -> torch.Tensor:
        background = self._model.encode(images.masked_fill(holes, 0.5))  # The fill's colour would seep into the rest.
        holes = F.adaptive_max_pool2d(holes.to(background), background.shape[2:]) > 0
        noise = torch.randn(background.shape, generator=generator).to(background.device)
        texts = torch.cat([self._model.read([""]).expand_as(text), text])
        latents = noise * self._scheduler.init_noise_sigma
        for timestep, following in zip_longest(self._timesteps, self._timesteps[1:]):
            free, prompted = self._model(latents.repeat(2, 1, 1, 1), timestep, texts).chunk(2)
            generated = self._scheduler.step(free.lerp(prompted, self._guidance_scale), timestep, latents).prev_sample
            retained = background if following is None else self._scheduler.add_noise(background, noise, following)
            latents = torch.where(holes, generated, retained)  # Eqs. 35 to 37.
        return self._model.decode(latents, images.shape[2:])
