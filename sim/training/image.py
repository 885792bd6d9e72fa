"""Training the image transceivers (Algorithm 3), Eve's surrogate decoder and both hole detectors.

A codec is first pretrained on unmasked pictures, and that checkpoint is public. The `deepjscc` baseline, the
paper's codec and Eve's decoder each continue from it, the first two for equal steps and Eve for more.
"""

import torch
import torch.nn.functional as F
from torch import nn

from models.crops import dilate
from models.jscc import DeepJscc, ImageDecoder
from models.masking import HoleDetector, cut_out
from models.precision import autocast
from sim.data.render.natural import natural_images
from sim.data.render.rendered import Split
from sim.data.views import stack_views
from sim.protocol.conditions import Air
from sim.support.fitting import Schedule
from sim.training.conditions import random_point
from sim.training.job import Job

_PRETRAINING = Schedule(15_000, 1.5e-3, decay_share=0.0)
_BRANCH = Schedule(5_000, 1.2e-3, decay_share=1.0)
_EVE = Schedule(5_500, 1.2e-3, decay_share=1.0)
_EVE_ADAPTING = Schedule(300, 3e-5, decay_share=1.0)
_DETECTOR = Schedule(1_000, 3e-3)
# Pictures in a batch. The masked ones are among the others.
_NATURAL = 12
_RENDERED = 4
_MASKED = 4
_NATURAL_POOL = 1500


class _Pictures:
    """Batches of generated natural-looking crops and renders, some with an object's outline cut out."""

    def __init__(self, job: Job, *splits: Split) -> None:
        self._job = job
        self._natural = natural_images("public", job.sized(_NATURAL_POOL), job.seed).to(job.device)
        subjects = [subject for split in splits for subject in job.subjects(split)]
        views = [view for subject in subjects for view in subject.views]
        renders, masks = stack_views(views)
        self._renders = renders.to(job.device)
        self._masks = masks.to(job.device)

    def _crops(self, count: int, size: int) -> torch.Tensor:
        device = self._job.device
        places = self._natural.shape[-1] - size + 1
        source = torch.randint(len(self._natural), (count,), device=device)
        top, left = torch.randint(places, (2, count), device=device)
        crops = self._natural.unfold(2, size, 1).unfold(3, size, 1)[source, :, top, left] / 255
        light = 0.1 * torch.rand(count, 1, 1, 1, device=device) + 0.02 * torch.randn(count, 3, 1, 1, device=device)
        return (crops.rot90(int(torch.randint(4, ())), (2, 3)) + light - 0.05).clamp(0, 1)

    def batch(self, masked: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Pictures as they are sent, and the masks of what was cut from them: exact, or with a margin."""
        natural = self._job.batch(_NATURAL)
        rendered = self._job.batch(_RENDERED)
        chosen = torch.randint(len(self._renders), (rendered + natural,), device=self._job.device)
        images = torch.cat([self._renders[chosen[:rendered]], self._crops(natural, self._renders.shape[-1])])
        masks = self._masks[chosen]
        first_masked = self._job.batch(1)  # The renders before it go whole.
        masks[:first_masked] = False
        masks[first_masked + self._job.batch(masked) :] = False
        masks[::2] = dilate(masks[::2], 1)
        images = cut_out(images, masks) if masked else images
        return (images.flip(-1), masks.flip(-1)) if torch.rand(()) < 0.5 else (images, masks)


def _transmit(codec: DeepJscc, images: torch.Tensor, seed: int, encoder_learns: bool) -> torch.Tensor:
    channel, snr_db = random_point(seed)
    with torch.set_grad_enabled(encoder_learns):
        symbols = codec.encode(images)
    heard = Air.draw(channel, len(images), seed, place=images.device).data.send(symbols, snr_db)
    return codec.decode(heard.symbols, heard.error_variance, (images.shape[2], images.shape[3]))


def _fit(job: Job, codec: DeepJscc, trained: nn.Module, pictures: _Pictures, schedule: Schedule, masked: int) -> None:
    codec.to(job.device)

    def loss(seed: int) -> torch.Tensor:
        images, _ = pictures.batch(masked)
        error = F.mse_loss(_transmit(codec, images, seed, encoder_learns=trained is codec), images)  # Eq. 34.
        return error.log()  # The log weighs every SNR alike.

    job.fit(trained, loss, schedule)


def pretrain_codec(job: Job) -> nn.Module:
    """The public codec from which all others continue, trained on unmasked pictures."""
    codec = DeepJscc()
    _fit(job, codec, codec, _Pictures(job, "public"), _PRETRAINING, masked=0)
    return codec


def train_baseline(job: Job) -> nn.Module:
    """The codec of `deepjscc`: the pretrained one, trained further on unmasked pictures."""
    codec = job.store.load("pretrained_codec", DeepJscc())
    _fit(job, codec, codec, _Pictures(job, "public"), _BRANCH, masked=0)
    return codec


def train_codec(job: Job) -> nn.Module:
    """The paper's codec: the pretrained one, trained further with some objects cut out."""
    codec = job.store.load("pretrained_codec", DeepJscc())
    _fit(job, codec, codec, _Pictures(job, "public"), _BRANCH, _MASKED)
    return codec


def train_eve_decoder(job: Job) -> nn.Module:
    """Eve's surrogate: the pretrained decoder, trained against the devices' frozen encoder."""
    codec = job.store.load("pretrained_codec", DeepJscc())
    codec.encoder = job.store.load("staged_image_codec", DeepJscc()).encoder
    _fit(job, codec, codec.decoder, _Pictures(job, "public", "eve"), _EVE, _MASKED)
    return codec.decoder


def adapt_eve_decoder(job: Job) -> nn.Module:
    """The joint stage has moved the encoder, so Eve follows it."""
    codec = job.store.load("image_codec", DeepJscc())
    codec.decoder = job.store.load("staged_eve_decoder", ImageDecoder())
    _fit(job, codec, codec.decoder, _Pictures(job, "public", "eve"), _EVE_ADAPTING, _MASKED)
    return codec.decoder


def _fit_detector(job: Job, codec: DeepJscc, pictures: _Pictures) -> nn.Module:
    detector = HoleDetector()
    codec.to(job.device)

    def loss(seed: int) -> torch.Tensor:
        images, masks = pictures.batch(masked=8)
        with torch.no_grad():
            received = _transmit(codec, images, seed, encoder_learns=False)
        with autocast(job.device):
            return F.binary_cross_entropy_with_logits(detector(received), masks.float())

    job.fit(detector, loss, _DETECTOR)
    return detector


def train_detector(job: Job) -> nn.Module:
    """The server's `HoleDetector`, trained on what its decoder gives."""
    return _fit_detector(job, job.store.load("staged_image_codec", DeepJscc()), _Pictures(job, "public"))


def train_eve_detector(job: Job) -> nn.Module:
    """Eve's `HoleDetector`, trained on what her decoder gives."""
    codec = job.store.load("staged_image_codec", DeepJscc())
    codec.decoder = job.store.load("staged_eve_decoder", ImageDecoder())
    return _fit_detector(job, codec, _Pictures(job, "public", "eve"))
