"""Attacks that decode what they hear, and compare it with other photos of the candidates."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F

from models.crops import Window, dilate
from models.descriptor import Describer, descriptor_features
from models.identifier import match_scores
from models.masking import cut_out
from sim.attacks.knowledge import Attack, Knowledge
from sim.blocks.perception import CachedDescriber
from sim.data.database import by_identity, captions_in, views_in
from sim.protocol.intercept import Intercept

_OUTLINE_SIDE = 24
_BORDER = 1
_BATCH = 16


class Surrogate:
    """The paper's attack (eq. 10): read the caption, and match it with the gallery's."""

    def learn(self, knowledge: Knowledge) -> None:
        """Embed the gallery's captions."""
        self._knowledge = knowledge
        captions = captions_in(knowledge.gallery)
        self._known = by_identity(self._features(captions), knowledge.gallery)

    def guess(self, intercept: Intercept) -> torch.Tensor:
        """Cosines [scenes, candidates] between the caption that Eve reads and each candidate's nearest."""
        return match_scores(self._features(self._knowledge.eve.read(intercept))[:, None], self._known)

    def _features(self, captions: Sequence[str]) -> torch.Tensor:
        return F.normalize(self._knowledge.prompts(captions).sum(1))


class Descriptor:
    """Read the report's visual descriptor, where the scheme sends one, and match it with the gallery's."""

    def learn(self, knowledge: Knowledge) -> None:
        """Describe the gallery's photos."""
        self._eve = knowledge.eve
        views = views_in(knowledge.gallery)
        known = knowledge.describer.describe([view.image for view in views], [view.mask for view in views])
        self._known = by_identity(descriptor_features(known), knowledge.gallery)

    def guess(self, intercept: Intercept) -> torch.Tensor:
        """Cosines [scenes, candidates] between the descriptor that Eve reads and each candidate's nearest."""
        return match_scores(descriptor_features(self._eve.descriptors(intercept))[:, None], self._known)


def _outlines(masks: Sequence[torch.Tensor]) -> torch.Tensor:
    shapes = torch.stack([Window.around(mask).cut(mask[None].float(), _OUTLINE_SIDE)[0].cpu() for mask in masks])
    return F.normalize(shapes - 0.5, dim=(1, 2))  # type: ignore[arg-type]


class Silhouette:
    """Find the hole in the decoded picture, and match its outline, or its mirror image, with the gallery's masks."""

    def learn(self, knowledge: Knowledge) -> None:
        """Scale the gallery's masks, and their mirror images, to one size."""
        self._eve = knowledge.eve
        masks = [view.mask for view in views_in(knowledge.gallery)]
        known = by_identity(_outlines(masks), knowledge.gallery)
        self._known = torch.cat([known, known.flip(-1)], 1).flatten(2)

    def guess(self, intercept: Intercept) -> torch.Tensor:
        """Cosines [scenes, candidates] between the hole's outline and each candidate's nearest."""
        _, holes = self._eve.receiver.look(self._eve.picture(intercept), intercept.size)
        return match_scores(_outlines(list(holes)).flatten(1)[:, None], self._known)


def _focus(hole: torch.Tensor) -> torch.Tensor:
    """Where to look for the object: at its hole and what borders it, or else in the middle of the picture."""
    if hole.any():
        return dilate(hole[None], _BORDER)[0]
    down, across = (torch.linspace(-1, 1, side, device=hole.device).square() for side in hole.shape)
    return down[:, None] + across < 0.5


def _looks(
    describer: Describer | CachedDescriber, pictures: Sequence[torch.Tensor], holes: Sequence[torch.Tensor]
) -> torch.Tensor:
    masks = [_focus(hole) for hole in holes]
    parts = (slice(n, n + _BATCH) for n in range(0, len(holes), _BATCH))
    return descriptor_features([item for part in parts for item in describer.describe(pictures[part], masks[part])])


class Reidentification:
    """Describe the decoded picture as a device would, and match it with the gallery's photos, whole and with a hole."""

    def learn(self, knowledge: Knowledge) -> None:
        """Describe each of the gallery's photos, whole and with its object cut out."""
        self._knowledge = knowledge
        views = views_in(knowledge.gallery)
        holed = [cut_out(view.image[None], view.mask[None])[0] for view in views]
        masks = [view.mask for view in views]
        no_holes = [torch.zeros_like(mask) for mask in masks]
        whole_looks = _looks(knowledge.describer, [view.image for view in views], no_holes)
        holed_looks = _looks(knowledge.describer, holed, masks)
        self._known = torch.cat([by_identity(looks, knowledge.gallery) for looks in (whole_looks, holed_looks)], 1)

    def guess(self, intercept: Intercept) -> torch.Tensor:
        """Cosines [scenes, candidates] between the decoded picture's descriptor and each candidate's nearest."""
        eve = self._knowledge.eve
        pictures, holes = eve.receiver.look(eve.picture(intercept), intercept.size)
        return match_scores(_looks(self._knowledge.describer.inner, list(pictures), list(holes))[:, None], self._known)


GALLERY_ATTACKS: dict[str, type[Attack]] = {
    "surrogate": Surrogate,
    "descriptor": Descriptor,
    "silhouette": Silhouette,
    "reidentification": Reidentification,
}
