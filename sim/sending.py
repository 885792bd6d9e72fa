"""One scene of a user's photos, through the whole system."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from channels.names import key_channel
from sim.blocks.choices import PHOTO_SIZE
from sim.blocks.inputs import model_revisions
from sim.blocks.toolkit import Toolkit
from sim.data.database import Database
from sim.data.folder import read_photos
from sim.data.pairing import with_masks
from sim.data.scenes import Shots
from sim.enrolment.population import mask_source, segmenter_used
from sim.metrics import psnr_db
from sim.protocol.conditions import Conditions
from sim.protocol.costs import channel_uses
from sim.protocol.frame import Delivery, run
from sim.protocol.keys import RawProbe
from sim.protocol.outage import violations
from sim.protocol.verdict import DECISIONS, NOBODY
from sim.schemes.catalog import Schemes
from sim.schemes.setup import Setup
from sim.support.cache import PERSONAL
from sim.support.hashes import fingerprint

MAX_DEVICES = 32
_PICTURE_NAMES = ("1_original", "2_mask", "3_sent", "4_received", "5_painted_area", "6_restored", "7_eve")


@dataclass(frozen=True)
class Outcome:
    """`trace` is plain data, and holds no key. `pictures` has each device's stages, as [channels, height, width]."""

    trace: dict[str, Any]
    pictures: list[dict[str, torch.Tensor]]


def _device_record(photo: Path, seen: Shots, delivery: Delivery, conditions: Conditions) -> dict[str, Any]:
    exchange = delivery.exchange
    keys = delivery.exchange.handshake
    held_back = "nothing" if not exchange.removed.any() else "everything" if exchange.removed.all() else "object"
    return {
        "image": photo.name,
        "resolution": {"width": exchange.size[1], "height": exchange.size[0]},
        "object_found": bool(seen.masks.any()),
        "held_back": held_back,
        "key_agreed": bool(keys.agreed),
        "key_layers": list(keys.layers[0]) if keys.layers else [],
        "no_channel_key": keys.no_channel_key or None,
        "key_ledger": keys.ledger and keys.ledger.as_dict(),
        "constraints_met": {name: not broken for name, broken in violations(exchange, conditions).items()},
        "channel_uses": {name: round(float(count)) for name, count in channel_uses(exchange).items()},
        "psnr_db": {
            party: float(psnr_db(getattr(delivery, party).restored, seen.images)) for party in ("server", "eve")
        },
    }


def _has_channel_key(delivery: Delivery) -> bool:
    handshake = delivery.exchange.handshake
    return isinstance(handshake.transcript, RawProbe) or any("channel" in layers for layers in handshake.layers)


def _stages(seen: Shots, delivery: Delivery) -> dict[str, torch.Tensor]:
    stages = (
        seen.images,
        seen.masks[:, None],
        delivery.exchange.transmitted,
        delivery.server.received,
        (delivery.server.restored != delivery.server.received).any(1, keepdim=True),
        delivery.server.restored,
        delivery.eve.restored,
    )
    return {name: pictures[0].float().cpu() for name, pictures in zip(_PICTURE_NAMES, stages, strict=True)}


def send_scene(
    images: Sequence[Path | str],
    database: Database,
    toolkit: Toolkit,
    conditions: Conditions | None = None,
    scheme: str = "hardened",
    size: int = PHOTO_SIZE,
) -> Outcome:
    """One image for each device, shrunk so that no side exceeds `size`.

    The frame's seed also depends on the images, so two scenes never meet the same fading, or the same key.
    """
    photos = with_masks([Path(image) for image in images])
    conditions = conditions or Conditions()
    if not 1 <= len(photos) <= MAX_DEVICES:
        raise ValueError(f"a scene takes 1 to {MAX_DEVICES} images, not {len(photos)}")
    if not database:
        raise ValueError("the database is empty: enrol something first")
    toolkit = toolkit.caching_in(PERSONAL)
    views = read_photos(photos, size, toolkit.segmenter.masks, toolkit.blocks.always_segments)
    schemes = Schemes([scheme], Setup(toolkit, database, conditions.seed))
    shots = [Shots.of([view], toolkit.device) for view in views]
    scene = fingerprint(*(tensor for view in views for tensor in (view.image, view.mask)))
    frame = conditions.frame(scene, scheme, toolkit.choices, [(entry.name, entry.captions) for entry in database])
    deliveries = run(schemes.prepare(shots)[scheme], shots, frame)

    verdict = deliveries[0].verdict
    names = {NOBODY: None} | {index: entry.name for index, entry in enumerate(database)}
    devices = [
        _device_record(photo.image, seen, delivery, frame)
        for photo, seen, delivery in zip(photos, shots, deliveries, strict=True)
    ]
    shared = {
        name: [device.pop(name) for device in devices] for name in ("key_ledger", "constraints_met", "channel_uses")
    }
    record = {
        "scheme": scheme,
        "decision": DECISIONS[int(verdict.decisions)] if verdict else "clear",
        "identity": names[int(verdict.named)] if verdict else None,
        "best_match": verdict and {"identity": names[int(verdict.identities)], "score": float(verdict.scores)},
        "captions": {
            party: [delivery.captions[party][0] for delivery in deliveries] for party in deliveries[0].captions
        },
        "devices": devices,
        "key_channel": key_channel(conditions.channel),
        "idealized_keys": conditions.idealizes_keys and any(map(_has_channel_key, deliveries)),
        "key_ledger": shared["key_ledger"],
        "constraints": {"limits": vars(conditions.constraints), "met": shared["constraints_met"]},
        "channel_uses": {
            name: sum(uses[name] for uses in shared["channel_uses"]) for name in shared["channel_uses"][0]
        },
        "masks": mask_source(photos, toolkit),
        "models": schemes.models(),
        "revisions": model_revisions(schemes.models() | segmenter_used(photos, toolkit)),
    }
    return Outcome(record, [_stages(seen, delivery) for seen, delivery in zip(shots, deliveries, strict=True)])
