"""Matching reports against the database, and how high a score must be to count."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from scipy import special

from models.descriptor import CUE_WIDTHS, descriptor_features
from models.identifier import Identifier, match_scores
from sim.blocks.perception import CachedDescriber
from sim.data.database import Database, by_identity, captions_in, views_in
from sim.schemes.hardened.packets import Report

_CAPTION_WEIGHT = 0.01  # A captioner words one object differently from view to view, so captions only break ties.
_MISSED = 0.005  # The share of private scenes expected below `clear_below`.
_UNNAMED = 0.02  # And below `protect_from`.
_LEAST_SPREAD = 0.035  # References taken in one sitting agree better than later views will.
_COPY = 0.985
_USUAL_SCORE = 0.6  # Of two photos of one object. It stands in where no identity has a second reference.


@torch.no_grad()
def report_features(reports: Sequence[Report], identifier: Identifier) -> torch.Tensor:
    """Unit vectors [reports, width], whose products are mostly of looks and partly of captions."""
    words = identifier([report.caption for report in reports]).cpu() * _CAPTION_WEIGHT**0.5
    looks = descriptor_features([report.descriptor for report in reports]) * (1 - _CAPTION_WEIGHT) ** 0.5
    return torch.cat([words, looks], 1)


def _cues(features: torch.Tensor) -> list[torch.Tensor]:
    return list(features.split([features.shape[-1] - sum(CUE_WIDTHS), *CUE_WIDTHS], -1))


def _agreement(features: torch.Tensor) -> torch.Tensor:
    """How well each of one identity's references matches its others. A copy of a photo says nothing, and is skipped."""
    products = torch.stack([cue @ cue.T for cue in _cues(features)])
    scores = products.masked_fill(products.sum(0) > _COPY, -torch.inf).amax(2).sum(0)
    return scores[scores.isfinite()]


def _thresholds(agreements: Sequence[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    """Student's prediction bounds on a true match's score, lowered for an identity whose references agree worse."""
    scores = torch.cat(list(agreements))
    if len(scores) < 2:
        return torch.full((len(agreements),), -torch.inf), torch.full((len(agreements),), _USUAL_SCORE)
    freedom = len(scores) / 2  # Each score comes from a pair of photos.
    spread = max(float(scores.std()), _LEAST_SPREAD) * (1 + 1 / freedom) ** 0.5
    mean = float(scores.mean())
    low = mean + special.stdtrit(freedom, _MISSED) * spread
    high = mean + special.stdtrit(freedom, _UNNAMED) * spread
    worst = torch.stack([(agreement if len(agreement) else scores).min() for agreement in agreements])
    return (worst - _LEAST_SPREAD).clamp(max=low), worst.clamp(max=high).clamp(min=_USUAL_SCORE - 0.1)


@dataclass(frozen=True)
class Gallery:
    """The references' features [identities, views, width], and each identity's two thresholds.

    These follow from the database: photos in changing light, or too few to judge from, get lower ones.
    """

    features: torch.Tensor
    clear_below: torch.Tensor
    protect_from: torch.Tensor

    @classmethod
    def of(cls, database: Database, identifier: Identifier, describer: CachedDescriber) -> "Gallery":
        """Describe and embed every reference as a report of it would arrive, and set the thresholds [identities]."""
        views = views_in(database)
        descriptors = describer.describe([view.image for view in views], [view.mask for view in views])
        captions = captions_in(database)
        reports = [Report.unpack(Report(*pair).pack()) for pair in zip(captions, descriptors, strict=True)]
        features = report_features(reports, identifier)
        agreements = [_agreement(part) for part in features.split([len(entry.views) for entry in database])]
        return cls(by_identity(features, database), *_thresholds(agreements))

    def scores(self, features: torch.Tensor) -> torch.Tensor:
        """Scores [reports, identities] of at most 1, from the `report_features` [reports, width].

        Each cue takes its best reference separately, as one may share the pose and another the light.
        """
        pairs = zip(_cues(features[:, None]), _cues(self.features), strict=True)
        return torch.stack([match_scores(*pair) for pair in pairs]).sum(0)
