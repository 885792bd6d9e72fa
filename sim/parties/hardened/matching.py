"""Matching reports against the database, and how high a score must be to count."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from scipy import special

from models.descriptor import descriptor_features
from models.identifier import Identifier
from sim.database import Database, padded
from sim.parties.hardened.packets import Report
from sim.perception import CachedDescriber

_CAPTION_WEIGHT = 0.1
_MISSED, _UNNAMED = 0.002, 0.02  # The shares of private scenes expected below each threshold.
_LEAST_SPREAD = 0.035  # References taken in one sitting agree better than later views will.
_USUAL_SCORE = 0.6  # Of two photos of one object. It stands in where no identity has a second reference.


@torch.no_grad()
def report_features(reports: Sequence[Report], identifier: Identifier) -> torch.Tensor:
    """Unit vectors whose products are mostly of looks, and partly of captions."""
    words = identifier([report.caption for report in reports]).cpu() * _CAPTION_WEIGHT**0.5
    looks = descriptor_features([report.descriptor for report in reports]) * (1 - _CAPTION_WEIGHT) ** 0.5
    return torch.cat([words, looks], 1)


@dataclass(frozen=True)
class Gallery:
    """The references' features [identities, views, width], and the two thresholds that they imply."""

    features: torch.Tensor
    clear_below: float
    protect_from: float

    @classmethod
    def of(cls, database: Database, identifier: Identifier, describer: CachedDescriber) -> "Gallery":
        """The thresholds are Student's prediction bounds on how each reference scores against its identity's others.

        So photographs in changing light, or a database too small to judge from, get lower ones.
        """
        views = [view for entry in database for view in entry.views]
        descriptors = describer.describe([view.image for view in views], [view.mask for view in views])
        captions = [caption for entry in database for caption in entry.captions]
        reports = [Report.unpack(Report(*pair).pack()) for pair in zip(captions, descriptors, strict=True)]
        features = report_features(reports, identifier)
        groups = [part for part in features.split([len(entry.views) for entry in database]) if len(part) > 1]
        if not groups:
            return cls(padded(features, database), -torch.inf, _USUAL_SCORE)
        # A copy of a photo says nothing of how a new one will score, so near-perfect scores are left out.
        products = [part @ part.T for part in groups]
        scores = torch.cat([table.masked_fill(table > 0.985, -1).amax(1) for table in products])
        if len(scores := scores[scores > -1]) < 2:
            return cls(padded(features, database), -torch.inf, _USUAL_SCORE)
        freedom, spread = len(scores) / 2, max(float(scores.std()), _LEAST_SPREAD)
        low, high = (
            float(scores.mean()) + special.stdtrit(freedom, share) * spread * (1 + 1 / freedom) ** 0.5
            for share in (_MISSED, _UNNAMED)
        )
        low = min(low, float(scores.min()) - _LEAST_SPREAD)
        return cls(padded(features, database), low, max(high, low, _USUAL_SCORE - 0.1))
