"""Building each scheme's parties from trained weights. Each party is handed only what it may hold."""

from collections.abc import Callable, Sequence

import torch

from keygen.raw import RAW_KEY_BITS
from models.captioner import Captioner, VlmCaptioner
from models.denoiser import Denoiser
from models.identifier import SENTENCE_MODEL, Identifier, Threshold
from models.jscc import DeepJscc, ImageDecoder
from models.masking import HoleDetector
from models.recovery import DiffusionRecoverer
from models.store import WeightStore
from models.text_codec import TEXT_MODEL, TextCodec, TextDecoder
from sim.cache import cached_tensors, fingerprint
from sim.calibration import database_thresholds
from sim.captions import default_captioner
from sim.database import ENROLMENT_VERSION, enrol
from sim.parties.device import Device
from sim.parties.eve import Eve
from sim.parties.receiver import ImageReceiver
from sim.parties.server import Server
from sim.protocol import BaselineScheme, PaperScheme, Scheme
from sim.scenes.views import View

DETECTION_MODELS = {"captioner": VlmCaptioner.model, "text codec": TEXT_MODEL, "identifier": SENTENCE_MODEL}
# Unsure of the object, Eve scores best in both PSNR and LPIPS with one step, which paints her mean guess.
EVE_SAMPLING_STEPS = 1


def make_eve(store: WeightStore, device: torch.device) -> Eve:
    """Eve, from her own and the public weights."""
    receiver = ImageReceiver(
        store.load("eve_image_decoder", ImageDecoder()).to(device),
        store.load("eve_hole_detector", HoleDetector()).to(device),
        DiffusionRecoverer(store.load("denoiser", Denoiser()).to(device), steps=EVE_SAMPLING_STEPS),
    )
    return Eve(store.load("eve_text_decoder", TextDecoder(key_bits=0)).to(device), receiver)


def make_paper_scheme(
    references: Sequence[Sequence[View]], captioner: Captioner, store: WeightStore, seed: int, device: torch.device
) -> PaperScheme:
    """The paper's scheme, with these identities' `references` enrolled at the server."""
    text = store.load("text_codec", TextCodec(RAW_KEY_BITS)).to(device)
    image = store.load("image_codec", DeepJscc()).to(device)
    identifier = store.load("identifier", Identifier()).to(device)
    detector = store.load("hole_detector", HoleDetector()).to(device)
    threshold, eve = store.load("threshold", Threshold()), make_eve(store, device)
    database = enrol(references, captioner, store, seed, device)
    text.decoder.expect([caption for group in database.captions for caption in group])
    key = fingerprint(
        ENROLMENT_VERSION, store.sha256("text_codec"), store.sha256("identifier"), database.captions, seed
    )
    own = cached_tensors(
        "thresholds", key, lambda: {"table": database_thresholds(text, identifier, database.captions, seed)}
    )
    threshold.table.clamp_(max=own["table"])
    receiver = ImageReceiver(image.decoder, detector, DiffusionRecoverer(database.denoiser, database.portraits))
    server = Server(text.decoder, identifier, threshold, database.captions, receiver)
    return PaperScheme(Device(captioner, text.encoder, image.encoder), server, eve)


def make_schemes(
    names: Sequence[str], references: Sequence[Sequence[View]], store: WeightStore, seed: int, device: torch.device
) -> dict[str, Scheme]:
    """The schemes `paper` and `deepjscc` by name, with the default models."""
    makers: dict[str, Callable[[], Scheme]] = {
        "paper": lambda: make_paper_scheme(references, default_captioner(device), store, seed, device),
        "deepjscc": lambda: BaselineScheme(store.load("baseline_codec", DeepJscc()).to(device)),
    }
    return {name: makers[name]() for name in names}
