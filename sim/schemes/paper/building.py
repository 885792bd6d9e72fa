"""Building the paper's parties. Each is handed only what it may hold: Eve's builder never sees a database."""

from functools import cache

import torch

from models.identifier import Threshold
from models.recovery import Recoverer
from models.text_codec import TextCodec
from sim.blocks.toolkit import Toolkit
from sim.data.database import Database, by_identity, captions_in
from sim.schemes.paper.calibration import CALIBRATION_VERSION, database_thresholds
from sim.schemes.paper.device import Device
from sim.schemes.paper.eve import Eve
from sim.schemes.paper.finetuning import fine_tune
from sim.schemes.paper.scheme import PaperScheme
from sim.schemes.paper.server import Server
from sim.schemes.setup import Setup, eve_receiver
from sim.support.cache import Tensors
from sim.support.hashes import fingerprint


def _eve(toolkit: Toolkit, paints: bool) -> Eve:
    """Given keys, she could train the server's text decoder from public data, so then she is given a fresh copy."""
    keyed = cache(lambda: toolkit.networks.text_codec().decoder)
    receiver = eve_receiver(toolkit, paints, toolkit.choices.model("recoverer"))
    return Eve(toolkit.networks.eve_text_decoder(), receiver, keyed)


@torch.no_grad()
def paper_server(toolkit: Toolkit, database: Database, text: TextCodec, seed: int) -> Server:
    """It tunes `text`'s decoder, and its threshold, to the database's captions."""
    identifier = toolkit.networks.identifier
    store = toolkit.networks.store
    captions = captions_in(database)
    text.decoder.expect(captions)
    fewest = min(len(entry.captions) for entry in database)
    even = [entry.captions[:fewest] for entry in database]
    key = fingerprint(CALIBRATION_VERSION, store.sha256("text_codec"), store.sha256("identifier"), captions, even, seed)

    def calibrate() -> Tensors:
        return {"table": database_thresholds(text, identifier, even, seed)}

    threshold = store.load("threshold", Threshold())
    threshold.table.clamp_(max=toolkit.memory.tensors("thresholds", key, calibrate)["table"])
    return Server(text.decoder, identifier, threshold, by_identity(identifier(captions), database))


def build(setup: Setup) -> PaperScheme:
    """`paper`. Algorithm 4 runs only if it paints, and with no recoverer of the user's."""
    toolkit = setup.toolkit
    text = toolkit.networks.text_codec()
    eve = _eve(toolkit, setup.paints)
    recoverer: Recoverer | None
    if setup.paints and not toolkit.blocks.is_users("recoverer"):
        recoverer = fine_tune(setup.database, toolkit, setup.seed, setup.fine_tuning_steps).recoverer
    else:
        recoverer = setup.recoverer()
    device = Device(toolkit.captioner, text.encoder, setup.encoder())
    return PaperScheme(device, paper_server(toolkit, setup.database, text, setup.seed), setup.receiver(recoverer), eve)
