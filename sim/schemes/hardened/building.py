"""Building the hardened scheme's parties. Nothing is trained."""

from collections.abc import Callable

import torch

from keygen.sealing import Aead
from models.masking import boxed, with_margin
from sim.schemes.hardened.device import Device
from sim.schemes.hardened.eve import Eve
from sim.schemes.hardened.matching import Gallery
from sim.schemes.hardened.scheme import HardenedScheme
from sim.schemes.hardened.server import Server
from sim.schemes.setup import Setup, eve_receiver


def _build(setup: Setup, cover: Callable[[torch.Tensor], torch.Tensor]) -> HardenedScheme:
    toolkit = setup.toolkit
    identifier = toolkit.networks.identifier
    gallery = Gallery.of(setup.database, identifier, toolkit.describer)
    return HardenedScheme(
        Device(toolkit.captioner, toolkit.describer, cover, setup.encoder(), Aead(), toolkit.blocks.cipher()),
        Server(identifier, gallery, Aead(), toolkit.blocks.cipher()),
        setup.receiver(setup.recoverer()),
        Eve(eve_receiver(toolkit, setup.paints), setup.encoder(), toolkit.blocks.cipher(), Aead()),
        setup.key_agreement(),
    )


def build(setup: Setup) -> HardenedScheme:
    """`hardened`, which cuts out what `--mask` says."""
    return _build(setup, boxed if setup.toolkit.choices.mask == "box" else with_margin)


def build_boxed(setup: Setup) -> HardenedScheme:
    """`hardened_box`, which always cuts out a box."""
    return _build(setup, boxed)
