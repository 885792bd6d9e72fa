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
from models.masking import HoleDetector
from models.prompts import PromptReader
from models.recovery import DiffusionRecoverer
from models.store import ModuleT
from models.text_codec import TextCodec, TextDecoder
from sim.data.database import Database, Entry
from sim.data.scenes import DEVICES, Shots
from sim.protocol.conditions import Conditions
from sim.protocol.eavesdropping import overhear
from sim.protocol.receiver import ImageReceiver
from sim.schemes.paper.calibration import database_thresholds
from sim.schemes.paper.device import Device
from sim.schemes.paper.eve import Eve
from sim.schemes.paper.finetuning import portrait_painter
from sim.schemes.paper.scheme import PaperScheme
from sim.schemes.paper.server import Server
from sim.schemes.setup import SAMPLING_STEPS
from sim.support.fitting import Schedule
from sim.training.bottleneck import CONDITIONALS, Bottleneck, Objective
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
_STAND_INS = 18  # A third of them are not enrolled, so that both branches are taken.
_SCENES = 2


def _frozen(job: Job, name: str, module: ModuleT) -> ModuleT:
    return job.load(name, module).requires_grad_(False)


@torch.no_grad()
def _server(text: TextCodec, identifier: Identifier, database: Database, seed: int) -> Server:
    """Unlike `paper_server`, it leaves the decoder's prior alone, and the public threshold is not calibrated yet."""
    captions = [entry.captions for entry in database]
    threshold = Threshold()
    threshold.table.copy_(database_thresholds(text, identifier, captions, seed))
    return Server(text.decoder, identifier, threshold, torch.stack([identifier(group) for group in captions]))


def _scheme(
    job: Job, text: TextCodec, image: DeepJscc, denoiser: Denoiser, identifier: Identifier, database: Database
) -> PaperScheme:
    """Both parties paint in one step, which has a gradient. Eve is frozen."""
    server = _server(text, identifier, database, job.seed)
    detector = _frozen(job, "hole_detector", HoleDetector())
    eve_detector = _frozen(job, "eve_hole_detector", HoleDetector())
    eve_decoder = _frozen(job, "staged_eve_decoder", ImageDecoder())
    eve_denoiser = _frozen(job, "denoiser", Denoiser())
    surrogate = job.load("staged_eve_text_decoder", TextDecoder(key_bits=0))
    prompts = PromptReader().to(job.device)
    receiver = ImageReceiver(image.decode, detector, portrait_painter(denoiser, prompts, database))
    eve_receiver = ImageReceiver(eve_decoder, eve_detector, DiffusionRecoverer(eve_denoiser, prompts, SAMPLING_STEPS))
    device = Device(job.captioner, text.encoder, image.encode)
    return PaperScheme(device, server, receiver, Eve(surrogate, eve_receiver))


def train_jointly(job: Job) -> nn.Module:
    """Decisions, decoded captions and holes carry no gradient. So the pictures' errors train eta, psi and lambda, and
    the bottleneck trains Theta and beta. This lambda has learned the stand-ins, and is dropped.
    """
    text = job.load("staged_text_codec", TextCodec(RAW_KEY_BITS))
    image = job.load("staged_image_codec", DeepJscc())
    denoiser = job.load("denoiser", Denoiser())
    trained = nn.ModuleDict({"text_codec": text, "image_codec": image, "denoiser": denoiser})
    identifier = job.load("identifier", Identifier())
    subjects = job.subjects("public", _STAND_INS)
    # The captioner remembers these, so no training step waits for it.
    job.captioner.caption([view.image for subject in subjects for view in subject.views])
    database = []
    for subject in subjects[: max(1, 2 * len(subjects) // 3)]:
        captions = job.captioner.caption([view.image for view in subject.references])
        database.append(Entry(subject.name, subject.references, tuple(captions)))
    scheme = _scheme(job, text, image, denoiser, identifier, database)
    bottleneck = Bottleneck(text, identifier, job.captions("public")).to(job.device)
    job.fit(bottleneck.conditionals, bottleneck.fitting_loss(text), CONDITIONALS, "conditionals")

    def loss(seed: int) -> dict[str, torch.Tensor]:
        chosen = [subjects[index] for index in torch.randperm(len(subjects))[: job.batch(_SCENES)]]
        shots = [Shots.of([subject.queries[sender] for subject in chosen], job.device) for sender in range(DEVICES)]
        conditions = Conditions(*PAPER_POINT, seed)
        errors = []
        frame = scheme.exchange(shots, conditions)
        rng = torch_stream(seed, "painting")
        verdict = frame.verdict
        assert verdict is not None
        for sender, (seen, one) in enumerate(zip(shots, frame.exchanges, strict=True)):
            at_server = scheme.receiver.restore(
                one.received, one.size, one.maybe_cut, verdict.captions[sender], verdict.named, rng
            )
            intercept = overhear(one, sender, conditions)
            at_eve = scheme.eve.restore(intercept, scheme.eve.read(intercept), rng)
            errors.append(torch.stack([F.mse_loss(party.restored, seen.images) for party in (at_server, at_eve)]))
        server_error, eve_error = torch.stack(errors).mean(0)  # Eqs. 13 and 14.
        terms = bottleneck(text, derive_seed(seed, "episode"))
        objective = Objective(job.recipe.mu, job.recipe.gamma)
        value = server_error - eve_error + objective.bottleneck(terms)  # Eq. 15.
        logged = {
            "objective": value,
            "server_error": server_error,
            "eve_error": eve_error,
            "protected": verdict.protect.float().mean(),
        }
        return {"loss": value + objective.fitting(terms), **logged, **terms}

    job.fit(nn.ModuleList([trained, bottleneck]), loss, _SCHEDULE)
    return trained
