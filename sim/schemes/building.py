"""Building each scheme's parties. Each is handed only what it may hold: Eve's builders never see a database."""

from dataclasses import replace
from functools import cache, partial

import torch

from keygen.ciphers import NoCipher
from keygen.raw import RAW_KEY_BITS
from keygen.sealing import Aead
from models.identifier import Threshold
from models.jscc import ImageDecoder
from models.masking import HoleDetector, boxed, with_margin
from models.recovery import DiffusionRecoverer, Recoverer
from models.text_codec import TextCodec, TextDecoder
from sim.blocks.toolkit import Toolkit
from sim.calibration import CALIBRATION_VERSION, database_thresholds
from sim.choices import OWN_RECOVERER
from sim.database import Database, likenesses_in, padded
from sim.finetuning import SAMPLING_STEPS, fine_tune, public_recoverer
from sim.handshake import agreed_handshake, no_handshake
from sim.parties.hardened import device as hardened_device
from sim.parties.hardened import eve as hardened_eve
from sim.parties.hardened import server as hardened_server
from sim.parties.hardened.matching import Gallery
from sim.parties.paper.device import Device
from sim.parties.paper.eve import Eve
from sim.parties.paper.server import Server
from sim.parties.receiver import ImageReceiver
from sim.schemes.hardened import HardenedScheme
from sim.schemes.paper import PaperScheme
from sim.schemes.unmasked import UnmaskedScheme
from sim.support.hashes import fingerprint


def _server_receiver(toolkit: Toolkit, recoverer: Recoverer | None, codec: str = "image_codec") -> ImageReceiver:
    return ImageReceiver(
        toolkit.blocks.image_codec(codec).decode, toolkit.networks.trained("hole_detector", HoleDetector()), recoverer
    )


def eve_receiver(toolkit: Toolkit, recoverer: str | None) -> ImageReceiver:
    """Her surrogate image path. Against a user's codec she is simply given its decoder."""
    own = toolkit.blocks.is_users("codec")
    decode = (
        toolkit.blocks.image_codec().decode if own else toolkit.networks.trained("eve_image_decoder", ImageDecoder())
    )
    painter = recoverer and public_recoverer(
        toolkit, OWN_RECOVERER if toolkit.blocks.is_users("recoverer") else recoverer
    )
    return ImageReceiver(decode, toolkit.networks.trained("eve_hole_detector", HoleDetector()), painter or None)


def paper_eve(toolkit: Toolkit, paints: bool = True) -> Eve:
    """Given keys, she could train the server's text decoder from public data, so then she is given a fresh copy."""
    keyed = cache(lambda: toolkit.networks.trained("text_codec", TextCodec(RAW_KEY_BITS)).decoder)
    receiver = eve_receiver(toolkit, toolkit.choices.model("recoverer") if paints else None)
    return Eve(toolkit.networks.trained("eve_text_decoder", TextDecoder(key_bits=0)), receiver, keyed)


@torch.no_grad()
def paper_server(toolkit: Toolkit, database: Database, text: TextCodec, seed: int) -> Server:
    """It tunes `text`'s decoder, and its threshold, to the database's captions."""
    captions = [caption for entry in database for caption in entry.captions]
    text.decoder.expect(captions)
    even = [entry.captions[: min(len(entry.captions) for entry in database)] for entry in database]
    key = fingerprint(
        CALIBRATION_VERSION, *map(toolkit.networks.store.sha256, ("text_codec", "identifier")), captions, even, seed
    )
    own = toolkit.memory.tensors(
        "thresholds", key, lambda: {"table": database_thresholds(text, toolkit.networks.identifier, even, seed)}
    )
    threshold = toolkit.networks.store.load("threshold", Threshold())
    threshold.table.clamp_(max=own["table"])
    return Server(
        text.decoder, toolkit.networks.identifier, threshold, padded(toolkit.networks.identifier(captions), database)
    )


def paper_scheme(
    toolkit: Toolkit, database: Database, seed: int = 0, paints: bool = True, steps: int | None = None
) -> PaperScheme:
    """Unless it `paints`, the scheme stops at the decoded picture, and Algorithm 4 (of `steps`) is not run."""
    text, recoverer = toolkit.networks.trained("text_codec", TextCodec(RAW_KEY_BITS)), None
    eve = paper_eve(toolkit, paints)
    if paints:
        name = toolkit.choices.model("recoverer")
        recoverer = (
            toolkit.blocks.users_recoverer(database) or fine_tune(database, toolkit, seed, name, steps).recoverer
        )
    device = Device(toolkit.captioner, text.encoder, toolkit.blocks.image_codec("image_codec").encode)
    return PaperScheme(device, paper_server(toolkit, database, text, seed), _server_receiver(toolkit, recoverer), eve)


def hardened_scheme(
    toolkit: Toolkit, database: Database, paints: bool = True, mask: str | None = None
) -> HardenedScheme:
    """Nothing is trained: the public diffusion model is shown the references of the identity that was named."""
    sealer, cipher, recoverer = Aead(), toolkit.blocks.cipher(), None
    if paints:
        recoverer = toolkit.blocks.users_recoverer(database) or DiffusionRecoverer(
            toolkit.networks.denoiser(), toolkit.networks.prompts, SAMPLING_STEPS, likenesses_in(database)
        )
    cover = boxed if (mask or toolkit.choices.mask) == "box" else with_margin
    encode = toolkit.blocks.image_codec("image_codec").encode
    return HardenedScheme(
        hardened_device.Device(toolkit.captioner, toolkit.describer, cover, encode, sealer, cipher),
        hardened_server.Server(
            toolkit.networks.identifier,
            Gallery.of(database, toolkit.networks.identifier, toolkit.describer),
            sealer,
            cipher,
        ),
        _server_receiver(toolkit, recoverer),
        hardened_eve.Eve(
            eve_receiver(toolkit, OWN_RECOVERER if paints else None),
            toolkit.blocks.image_codec().encode,
            cipher,
            sealer,
        ),
        partial(agreed_handshake, quantizer=toolkit.blocks.quantizer, place=toolkit.device),
    )


def unmasked_scheme(toolkit: Toolkit, encrypted: bool) -> UnmaskedScheme:
    receiver, cipher = (
        _server_receiver(toolkit, None, "baseline_codec"),
        toolkit.blocks.cipher() if encrypted else NoCipher(),
    )
    scheme = UnmaskedScheme(
        toolkit.blocks.image_codec("baseline_codec").encode,
        cipher,
        receiver,
        hardened_eve.Eve(receiver, toolkit.blocks.image_codec("baseline_codec").encode, cipher),
        partial(agreed_handshake, quantizer=toolkit.blocks.quantizer, place=toolkit.device),
    )
    return scheme if encrypted else replace(scheme, agree=lambda conditions, count, device: no_handshake(count, True))
