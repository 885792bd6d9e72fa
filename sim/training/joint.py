"""Algorithm 5's last stage: all the modules together, on objective 16a.

Public identities stand in for the database, because Eve holds the edge weights that this stage changes.
"""

import torch
import torch.nn.functional as F
from torch import nn

from channels.seeds import derive_seed, torch_stream
from keygen.raw import RAW_KEY_BITS
from models.denoiser import Denoiser
from models.identifier import Identifier, Threshold
from models.jscc import DeepJscc, ImageDecoder
from models.likeness import portrait
from models.masking import HoleDetector
from models.prompts import PromptReader
from models.recovery import DiffusionRecoverer
from models.text_codec import TextCodec, TextDecoder
from sim.data.database import Entry
from sim.data.scenes import DEVICES, Shots
from sim.data.views import Subject
from sim.protocol.conditions import Conditions
from sim.protocol.eavesdropping import overhear
from sim.protocol.receiver import ImageReceiver
from sim.schemes.paper.calibration import database_thresholds
from sim.schemes.paper.device import Device
from sim.schemes.paper.eve import Eve
from sim.schemes.paper.scheme import PaperScheme
from sim.schemes.paper.server import Server
from sim.support.fitting import Schedule
from sim.training.bottleneck import Bottleneck, Objective
from sim.training.conditions import PAPER_POINT
from sim.training.job import Job

NEEDS = (
    "identifier",
    "staged_text_codec",
    "staged_eve_text_decoder",
    "staged_image_codec",
    "staged_eve_decoder",
    "hole_detector",
    "eve_hole_detector",
    "denoiser",
)
_SCHEDULE = Schedule(60, 1e-5)
_CONDITIONALS = Schedule(200, 3e-2)
_STAND_INS, _SCENES = 18, 2  # A third of the stand-ins are not enrolled, so that both branches are taken.


def _scheme(job: Job, trained: nn.ModuleDict, identifier: Identifier, enrolled: list[Subject]) -> PaperScheme:
    """Both parties paint in one step, which has a gradient. Eve is frozen."""
    text, image, denoiser = trained.values()
    assert isinstance(text, TextCodec) and isinstance(image, DeepJscc) and isinstance(denoiser, Denoiser)
    captions = [job.captioner.caption([view.image for view in subject.references]) for subject in enrolled]
    threshold = Threshold()
    with torch.no_grad():
        threshold.table.copy_(database_thresholds(text, identifier, captions, job.seed))
        server = Server(text.decoder, identifier, threshold, torch.stack([identifier(group) for group in captions]))
    frozen = {
        "hole_detector": HoleDetector(),
        "eve_hole_detector": HoleDetector(),
        "staged_eve_decoder": ImageDecoder(),
        "denoiser": Denoiser(),
    }
    detector, eve_detector, eve_decoder, public = (
        job.store.load(*item).to(job.device).requires_grad_(False) for item in frozen.items()
    )
    surrogate = job.store.load("staged_eve_text_decoder", TextDecoder(key_bits=0)).to(job.device)
    prompts = PromptReader().to(job.device)
    portraits = [portrait(Entry(subject.name, subject.references, ()).likenesses()) for subject in enrolled]
    receiver = ImageReceiver(image.decode, detector, DiffusionRecoverer(denoiser, prompts, 1, portraits.__getitem__))  # type: ignore[arg-type]
    stolen = ImageReceiver(eve_decoder, eve_detector, DiffusionRecoverer(public, prompts, 1))  # type: ignore[arg-type]
    return PaperScheme(Device(job.captioner, text.encoder, image.encode), server, receiver, Eve(surrogate, stolen))


def train_jointly(job: Job) -> nn.Module:
    """Decisions, decoded captions and holes carry no gradient. So the pictures' errors train eta, psi and lambda, and
    the bottleneck trains Theta and beta. This lambda has learned the stand-ins, and is dropped.
    """
    text = job.store.load("staged_text_codec", TextCodec(RAW_KEY_BITS))
    modules = {
        "text_codec": text,
        "image_codec": job.store.load("staged_image_codec", DeepJscc()),
        "denoiser": job.store.load("denoiser", Denoiser()),
    }
    trained = nn.ModuleDict(modules).to(job.device)
    identifier = job.store.load("identifier", Identifier()).to(job.device)
    subjects = job.subjects("public", _STAND_INS)
    job.captioner.caption([view.image for subject in subjects for view in subject.views])
    scheme = _scheme(job, trained, identifier, subjects[: max(1, 2 * len(subjects) // 3)])
    bottleneck = Bottleneck(text, identifier, job.captions("public")).to(job.device)
    job.fit(bottleneck.conditionals, bottleneck.fitting_loss(text), _CONDITIONALS, "conditionals")

    def loss(seed: int) -> dict[str, torch.Tensor]:
        chosen = [subjects[index] for index in torch.randperm(len(subjects))[: job.batch(_SCENES)]]
        shots = [Shots.of([subject.queries[n] for subject in chosen], job.device) for n in range(DEVICES)]
        conditions = Conditions(*PAPER_POINT, seed)
        errors = []
        frame = scheme.exchange(shots, conditions)
        rng = torch_stream(seed, "painting")
        verdict = frame.verdict
        assert verdict is not None
        for n, (seen, one) in enumerate(zip(shots, frame.exchanges, strict=True)):
            ours = scheme.receiver.restore(
                one.received, one.size, one.maybe_cut, verdict.captions[n], verdict.named, rng
            )
            intercept = overhear(one, n, conditions)
            hers = scheme.eve.restore(intercept, scheme.eve.read(intercept), rng)
            errors.append(torch.stack([F.mse_loss(party.restored, seen.images) for party in (ours, hers)]))
        server, eve = torch.stack(errors).mean(0)  # Eqs. 13 and 14.
        terms = bottleneck(text, derive_seed(seed, "episode"))
        objective = Objective(job.recipe.mu, job.recipe.gamma)
        value = server - eve + objective.bottleneck(terms)  # Eq. 15.
        logged = {
            "objective": value,
            "server_error": server,
            "eve_error": eve,
            "protected": verdict.protect.float().mean(),
        }
        return {"loss": value + objective.fitting(terms), **logged, **terms}

    job.fit(nn.ModuleList([trained, bottleneck]), loss, _SCHEDULE)
    return trained
