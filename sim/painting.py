"""The denoising objective, shared by public pretraining and by fine-tuning on a database (Algorithm 4)."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F

from models.crops import Window
from models.denoiser import CANVAS, Denoiser, Guidance, make_scheduler
from models.precision import autocast
from models.recovery import layers_of, likeness
from sim.scenes.views import REFERENCES_PER_IDENTITY, View

_BATCH = 16


def _jittered(window: Window) -> Window:
    grow, down, right = (window.side * 0.02 * torch.randn(3).clamp(-2, 2)).round().int().tolist()
    return Window(window.top + down - grow // 2, window.left + right - grow // 2, window.side + grow)


def _random_colour_maps(count: int) -> torch.Tensor:
    """Matrices [count, 3, 3] that shuffle the colour channels and wash them out by a random amount."""
    shuffles = F.one_hot(torch.rand(count, 3).argsort(1), 3).float()
    return torch.lerp(shuffles, torch.rand(count, 3, 3) * 0.6, torch.rand(count, 1, 1) * 0.8)


def _recolour(maps: torch.Tensor, pictures: torch.Tensor) -> torch.Tensor:
    return torch.einsum("bij,bjhw->bihw", maps, pictures)


def _roughened(masks: torch.Tensor) -> torch.Tensor:
    """Masks with the wavering edges that a hole detector gives."""
    waver = F.interpolate(torch.randn(len(masks), 1, 12, 12), CANVAS, mode="bilinear") * 0.25
    rough = (6 * (F.avg_pool2d(masks, 3, 1, 1) + waver.clamp(-0.35, 0.35) - 0.5) + 0.5).clamp(0, 1)
    return torch.lerp(masks, rough, torch.rand(len(masks), 1, 1, 1))


class PaintingLoss:
    """The loss on random views of some identities, each guided by a portrait made of its other views.

    `anonymous_share` of the samples get no portrait, which is how a party without a database uses the network.
    `recoloured_share` of the rest become a new identity in other colours, and lose their caption.
    """

    def __init__(
        self,
        denoiser: Denoiser,
        views: Sequence[Sequence[View]],
        captions: Sequence[Sequence[str]],
        anonymous_share: float = 0.0,
        recoloured_share: float = 0.0,
    ) -> None:
        self._denoiser, self._scheduler, self._views = denoiser, make_scheduler(), views
        self._anonymous_share, self._recoloured_share = anonymous_share, recoloured_share
        self._likenesses = [torch.stack([likeness(view.image, view.mask) for view in group]) for group in views]
        self._texts = [denoiser.read(group).cpu() for group in captions]
        self._no_text = denoiser.read([""]).cpu()

    def _example(self, identity: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        target, *others = torch.randperm(len(self._views[identity])).tolist()
        view, texts = self._views[identity][target], self._texts[identity]
        canvas = _jittered(Window.around(view.mask)).cut(layers_of(view.image, view.mask), CANVAS)
        sitters = others[: int(torch.randint(1, REFERENCES_PER_IDENTITY + 3, ()))][:REFERENCES_PER_IDENTITY] or [target]
        portrait = self._likenesses[identity][sitters].mean(0)
        if torch.rand(()) < 0.5:
            canvas, portrait = canvas.flip(-1), portrait.flip(-1)
        return canvas, portrait, texts[torch.randint(len(texts), ())]

    def __call__(self, seed: int) -> torch.Tensor:
        examples = map(self._example, torch.randint(len(self._views), (_BATCH,)).tolist())
        canvas, portrait, text = (torch.stack(column) for column in zip(*examples, strict=True))
        clean, mask, hole = canvas.split([3, 1, 1], 1)

        anonymous, recoloured, mute = torch.rand(3, _BATCH, 1, 1)
        anonymous = anonymous < self._anonymous_share
        recoloured = (recoloured < self._recoloured_share) & ~anonymous
        colours = torch.where(recoloured, _random_colour_maps(_BATCH), torch.eye(3))
        # A background in new colours each time cannot be learned as a sign of the object that stood before it.
        scenery = torch.lerp(_random_colour_maps(_BATCH), torch.eye(3), 1 - float(self._recoloured_share > 0))
        clean = torch.lerp(_recolour(scenery, clean), _recolour(colours, clean), mask)
        portrait[:, :3] = _recolour(colours, portrait[:, :3])
        portrait *= ~anonymous[..., None]
        text = torch.where(recoloured | (mute < 0.1), self._no_text, text)

        device = self._denoiser.unet.device
        guidance = Guidance(*(item.to(device) for item in (clean, _roughened(mask), hole, portrait, text)))
        clean = guidance.background
        timesteps = (torch.rand(_BATCH) ** 0.7 * len(self._scheduler)).long().to(device)
        noisy = self._scheduler.add_noise(clean, torch.randn(clean.shape).to(device), timesteps)
        with autocast(device):
            error = (self._denoiser(noisy, timesteps, guidance) - clean).square().mean(1, keepdim=True)
        weight = guidance.hole + 0.02
        # The root keeps samples that cannot be predicted from drowning those that can.
        return ((error * weight).sum((1, 2, 3)) / weight.sum((1, 2, 3)) + 1e-3).sqrt().mean()
