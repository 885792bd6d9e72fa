"""Other ways to fill the server's hole, which show what the database and the caption are each worth."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from models.crops import Window, dilate
from models.likeness import CANVAS, Likenesses, arrange
from models.recovery import FRINGE_PIXELS, Recoverer
from sim.data.database import Database, likenesses_in
from sim.protocol.exchange import Scheme
from sim.protocol.frame import Delivery
from sim.protocol.receiver import paint
from sim.protocol.verdict import NOBODY


def _mean_colour(pictures: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    return (pictures * weights).sum((-2, -1), keepdim=True) / weights.sum((-2, -1), keepdim=True).clamp(min=1e-6)


@dataclass(frozen=True)
class Collage:
    """A `Recoverer` that draws nothing. With no identity, it fills a hole with the mean of the rest.

    Otherwise it takes the mean colour of the reference whose outline fits best and, if it `pastes`, that reference too.
    """

    gallery: Likenesses
    pastes: bool = False

    def recover(
        self,
        images: torch.Tensor,
        masks: torch.Tensor,
        captions: Sequence[str],
        identities: torch.Tensor | None,
        generator: torch.Generator,
    ) -> torch.Tensor:
        """See `Recoverer.recover`. It uses neither the captions nor the generator."""
        holes = dilate(masks, FRINGE_PIXELS)[:, None]
        filled = torch.where(holes, _mean_colour(images, ~holes), images)
        for index, identity in enumerate([] if identities is None else identities.tolist()):
            window = Window.around(masks[index])
            outline = window.cut(masks[index, None].float(), CANVAS)
            colours, coverage = arrange(self.gallery(identity)[None].to(images), outline[None])[0, 0].split([3, 1])
            mean = colours.sum((1, 2), keepdim=True) / coverage.sum()
            patch = colours + (1 - coverage) * mean if self.pastes else mean.expand_as(colours)
            placed = (window.place(patch, *masks.shape[1:]) / 2 + 0.5).clamp(0, 1)
            filled[index] = torch.where(masks[index], placed, filled[index])
        return filled


def baseline_pictures(
    scheme: Scheme, delivery: Delivery, database: Database, generator: torch.Generator
) -> dict[str, torch.Tensor]:
    """Pictures [scenes, 3, height, width] by the name of each other way of painting.

    All start from the server's decoded pictures, holes and decisions. A scheme that paints nothing gives none.
    """
    server = scheme.receiver.recoverer
    public = scheme.eve.receiver.recoverer
    if delivery.verdict is None or server is None or public is None:
        return {}
    gallery = likenesses_in(database)
    named = delivery.verdict.named
    read = delivery.captions["server"]
    ways: dict[str, tuple[Recoverer, Sequence[str], torch.Tensor | None]] = {
        "mean_fill": (Collage(gallery), read, None),
        "reference_colour": (Collage(gallery), read, named),
        "pasted_reference": (Collage(gallery, pastes=True), read, named),
        "public_true_caption": (public, delivery.captions["device"], None),
    }
    if len(database) > 1:
        ways["wrong_identity"] = (server, read, named.where(named == NOBODY, (named + 1) % len(database)))
    received = delivery.server.received
    hole = delivery.server.hole
    return {name: paint(painter, received, hole, texts, who, generator) for name, (painter, texts, who) in ways.items()}
